import numpy as np
import pytest

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.core.inputs.spreading import adjacency
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.spread_source import for_model
from dcspc.train.graphs.measures import assortativity, support


def test_the_edges_help_and_noise_is_set_aside(quick, graph, fitted_on_graph):
    arrays, classes = graph
    estimator = fitted_on_graph["auto"]
    assert score(classes, estimator.labels_).acc > 0.97
    assert score(classes, quick("kmeans").fit(arrays["features"]).labels_).acc < 0.94
    weights = estimator.fit_.model.spreading.preparation.edges
    assert (weights["edges0"] > 0.6, weights["edges1"]) == (True, 0)
    assert estimator.n_features_in_ == arrays["features"].shape[1]


def test_communities_that_the_features_know_nothing_of_are_set_aside(quick, digits):
    features, classes = digits[0].reshape(-1, 64), digits[1]
    cliques = np.random.default_rng(0).integers(3, size=len(classes))
    data = {"features": features, "edges0": np.argwhere(cliques[:, None] == cliques)}
    assert score(classes, quick().fit(data).labels_).acc > 0.97


def test_few_edges_that_mostly_cross_clear_clusters_are_set_aside(quick, digits):
    features, classes = digits[0].reshape(-1, 64), digits[1]
    ends = np.random.default_rng(0).integers(len(classes), size=(1200, 2))
    ends = ends[(classes[ends[:, 0]] == classes[ends[:, 1]]) | (np.arange(1200) % 2 == 0)]
    assert 0.2 < assortativity(adjacency(ends, classes >= 0), classes) < 0.28
    spreading = quick().fit({"features": features, "edges0": ends}).fit_.model.spreading
    assert spreading.preparation.edges == {"edges0": 0}


@pytest.mark.parametrize("noise", [np.random.default_rng(0).normal(size=(300, 32)), np.eye(300)])
def test_features_that_say_nothing_leave_it_to_the_edges(quick, graph, noise):
    classes = graph[1]
    ends = np.argwhere(np.random.default_rng(0).random([len(classes)] * 2) < 0.1)
    data = {"features": noise, "edges0": ends[classes[ends[:, 0]] == classes[ends[:, 1]]]}
    assert score(classes, quick().fit(data).labels_).acc > 0.95


def test_new_nodes_are_labelled_within_the_graph(quick, graph):
    (arrays, classes), known = graph, 240
    part = {name: one[(one < known).all(1)] for name, one in arrays.items() if name != "features"}
    estimator = quick().fit(part | {"features": arrays["features"][:known]})
    assert score(classes[known:], estimator.predict(arrays)[known:]).acc > 0.95


def test_a_sample_is_fitted_with_the_whole_graphs_edges(quick, graph):
    assert score(graph[1], quick(max_images=100).fit_predict(graph[0])).acc > 0.95


def test_an_unreadable_node_is_as_if_it_had_no_edges(graph, fitted_on_graph):
    arrays, spreading = graph[0], fitted_on_graph["auto"].fit_.model.spreading
    damaged = arrays | {"features": np.float32(arrays["features"])}
    damaged["features"][0, 0] = np.nan
    cut_off = arrays | {"edges0": arrays["edges0"][arrays["edges0"].all(1)]}
    found, wanted = (
        for_model(open_data(one), spreading).take(range(300)) for one in (damaged, cut_off)
    )
    assert "NaN" in found[0].error
    np.testing.assert_array_equal([n.spread for n in found[1:]], [n.spread for n in wanted[1:]])


def test_a_method_that_leaves_the_edges_out_says_so(quick, graph, caplog):
    quick("kmeans").fit(graph[0])
    assert "kmeans leaves the data's edges out" in caplog.text
    with pytest.raises(InputError, match="samgc needs a graph"):
        quick("samgc").fit(graph[0]["features"])


def test_the_measures_are_near_zero_by_chance():
    random = np.random.default_rng(0)
    edges = adjacency(random.integers(500, size=(2000, 2)), np.ones(500, bool))
    found = [support(edges, random.normal(size=(500, 4))) for _ in range(100)]
    assert abs(np.mean(found)) < 0.4
    assert 0.8 < np.std(found) < 1.2
    assert abs(assortativity(edges, random.integers(3, size=500))) < 0.05
    pairs = adjacency(np.array([[0, 1], [2, 3]]), np.ones(4, bool))
    assert assortativity(pairs, np.array([0, 0, 1, 1])) == 1
