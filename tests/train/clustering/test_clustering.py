import numpy as np
import pytest
import torch
from scipy import linalg
from sklearn import linear_model
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from dcspc.train import Recipe
from dcspc.train.clustering import neighbours
from dcspc.train.clustering.centroids import assign_leaving_none_empty
from dcspc.train.clustering.graph import Graph, indicators, modularity, normalised_cut, overlaps
from dcspc.train.clustering.head_fitting import place_centroids, sharpen
from dcspc.train.clustering.linear import PENALTY, Ridge
from dcspc.train.clustering.near_copies import first_near_copies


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


def test_modularity_and_overlaps_by_hand():
    assert modularity(np.array([[4.0, 1], [1, 4]])) == pytest.approx(0.8 - 0.5)
    found = overlaps(np.array([0, 0, 1, 1, 1, 1]), np.array([2, 2, 0, 0, 0, 2]), 2)
    np.testing.assert_allclose(found, [4 / 3 / 2, (9 / 3 + 1 / 3) / 4])


def test_no_edge_leaves_an_island(blobs):
    codes, classes = blobs([200, 6])
    codes[classes == 1] += 10
    assert Graph(codes, 20).flows(classes)[0, 1] == 0


def test_a_prediction_is_that_of_a_ridge_fitted_without_the_row(blobs):
    codes, classes = blobs([20, 20, 20])
    targets, penalty = indicators(classes), PENALTY * codes.var(0).sum() * len(codes)
    refitted = cross_val_predict(linear_model.Ridge(penalty), codes, targets, cv=LeaveOneOut())
    predicted = Ridge(codes).predicted(targets) + targets.mean(0)
    np.testing.assert_allclose(predicted, refitted, atol=1e-4)


@pytest.mark.parametrize("spread", [0.1, 1])
def test_bursts_are_near_copies_and_a_rare_kind_is_not(blobs, spread):
    codes, classes = blobs([400, 10])
    codes[classes == 1] = spread * codes[classes == 1] + 10
    burst = codes[7] + np.random.default_rng(0).normal(0, 0.05, (9, 16)).astype("f4")
    assert first_near_copies(np.r_[codes, burst]).tolist() == [*range(410), *[7] * 9]


def test_sharpened_centroids_give_groups_that_differ_faintly():
    groups = torch.arange(120) % 3
    nuisance = torch.randn(120, 12, generator=torch.Generator().manual_seed(0)) / 4
    codes = torch.cat([0.2 * torch.eye(3)[groups], nuisance], 1)
    head = place_centroids(codes, groups, 3, 0, Recipe.head)
    assert (head(codes).cluster != groups).sum() > 10
    sharpen(head, codes, groups, Recipe.tether)
    assert (head(codes).cluster != groups).sum() <= 2
