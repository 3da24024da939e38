import numpy as np
import pytest
import torch
from scipy import linalg

from dcspc.train.clustering import neighbours
from dcspc.train.clustering.centroids import assign_leaving_none_empty
from dcspc.train.clustering.graph import Graph, normalised_cut


def test_an_empty_cluster_is_refilled():
    codes, centroids = torch.tensor([[0.0], [1], [5]]), torch.tensor([[0.0], [99]])
    assert assign_leaving_none_empty(codes, centroids).tolist() == [0, 0, 1]


def test_approximate_neighbours_are_nearly_the_exact_ones(blobs, monkeypatch):
    codes, _ = blobs([1000] * 6)
    exact = neighbours.nearest_neighbours(codes, 5)
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 0)
    assert np.mean(neighbours.nearest_neighbours(codes, 5) == exact) > 0.99


def test_equal_codes_are_not_their_own_neighbours():
    found = neighbours.nearest_neighbours(np.zeros((9, 2), "f4"), 3)
    assert not np.any(found == np.arange(9)[:, None])


def test_the_spectrum_equals_a_dense_solvers(blobs):
    graph = Graph(blobs([200] * 4)[0], 8)
    scale = graph.edges.sum(1) ** -0.5
    dense = 1 - linalg.eigvalsh(scale[:, None] * graph.edges.toarray() * scale)[::-1]
    np.testing.assert_allclose(graph.spectrum(10, seed=0)[0], dense[:10], atol=2e-3)


def test_normalised_cut_by_hand():
    assert normalised_cut(np.array([[8.0, 2], [2, 2]]), toll=1) == pytest.approx(3 / 10 + 3 / 4)
