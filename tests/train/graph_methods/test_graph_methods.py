import numpy as np
import pytest
import torch
from torch.nn import functional

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.serve import Labeler
from dcspc.train import METHODS
from dcspc.train.graph_methods.dualgr import hop_count
from dcspc.train.graph_methods.graph_method import weighted_sums
from dcspc.train.graph_methods.samgc import attended, polynomial
from dcspc.train.graph_methods.sgdmc import attention

WITH_EDGES = [name for name, one in METHODS.items() if one.edges != "never"]


@pytest.mark.parametrize("method", WITH_EDGES)
def test_each_finds_the_classes_and_exports(method, quick, graph, fitted_on_graph, graph_models):
    labels = fitted_on_graph[method].labels_
    assert score(graph[1], labels).acc > 0.85
    if method != "auto":  # with other edges, the method itself must learn something else
        curves = fitted_on_graph[method].curves_
        other = quick(method, epochs=1).fit(graph[0] | {"edges0": graph[0]["edges0"][::2]})
        assert other.curves_["fine-tuning"][0] != curves["fine-tuning"][0]
    np.testing.assert_array_equal(Labeler(graph_models[method]).label(graph[0]).cluster, labels)


@pytest.mark.parametrize("method", ["samgc", "dualgr", "sdcn"])
def test_an_interrupted_fit_ends_as_an_unbroken_one(
    method, quick, graph, fitted_on_graph, tmp_path, stop_in, capsys
):
    with stop_in("fine-tuning"):
        quick(method, run_dir=tmp_path).fit(graph[0])
    resumed = quick(method, run_dir=tmp_path, verbose=True).fit(graph[0])
    assert "Resuming fine-tuning" in capsys.readouterr().err
    assert resumed.curves_ == fitted_on_graph[method].curves_


def test_other_edges_are_not_resumed_even_if_set_aside(quick, graph, tmp_path, capsys):
    for edges in (graph[0]["edges1"], graph[0]["edges1"][1:]):
        quick("samgc", epochs=1, run_dir=tmp_path, verbose=True).fit(graph[0] | {"edges1": edges})
    assert "starts afresh" in capsys.readouterr().err


def test_a_graph_that_is_too_large_is_refused_at_once(quick):
    with pytest.raises(InputError, match="up to 10,000 nodes"):
        quick("dualgr").fit({"features": np.zeros((10_001, 2)), "edges0": [(0, 1)]})


def test_samgcs_short_cuts_give_the_published_values():
    queries, keys, values = torch.randn(3, 6, 4, generator=torch.Generator().manual_seed(0))
    whole = functional.elu(functional.normalize(queries @ keys.T) @ values)
    torch.testing.assert_close(attended(queries, keys, values), whole)
    # T_3 = (I + 5 A) (I + 3 A) 2 A
    assert polynomial(torch.tensor([2.0, 3, 5])).tolist() == [2, 16, 30]


@pytest.mark.parametrize(("clusters", "hops"), [([0, 0, 0, 1], 2), ([0, 1, 0, 1], 0), ([0] * 4, 8)])
def test_dualgr_follows_edges_as_far_as_they_agree(clusters, hops):
    path = torch.ones(4, 4).tril(1).triu(-1)
    assert hop_count(path, torch.tensor(clusters), epsilon=0.3) == hops


def test_sgdmc_attends_to_like_neighbours():
    codes, ends = torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([[0, 0, 1], [0, 1, 1]])
    shares = attention(codes, ends, target=torch.ones(2, 2))
    own = float(torch.tensor([4.0, 2]).softmax(0)[0])
    torch.testing.assert_close(
        weighted_sums(codes, ends, shares), torch.tensor([[own, 1 - own], [0, 1]])
    )


@pytest.mark.parametrize("method", WITH_EDGES)
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_training_on_a_graph(method, quick, graph):
    assert score(graph[1], quick(method, device="cuda").fit(graph[0]).labels_).acc > 0.85
