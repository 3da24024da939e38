import math

import numpy as np
import pytest
import torch
from scipy import linalg

from dcspc.train import neighbours
from dcspc.train.augmentation import Distortion
from dcspc.train.centroids import assign_leaving_none_empty
from dcspc.train.contrastive import info_nce
from dcspc.train.conv_autoencoder import ConvAutoencoder, SubpixelDeconv
from dcspc.train.dcspc import admit
from dcspc.train.graph import Graph, normalised_cut
from dcspc.train.grouping import estimate_k, group
from dcspc.train.head import Head
from dcspc.train.hidden_linear import HiddenLinear
from dcspc.train.losses import mean_squared_error


def blobs(sizes, seed=0):
    random = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    centres = 4 * np.eye(len(sizes), 16)
    return (centres[classes] + 0.6 * random.normal(size=(len(classes), 16))).astype("f4"), classes


def test_mean_squared_error_by_hand():
    assert mean_squared_error(torch.tensor([[1.0, 3], [0, 0]]), torch.zeros(2, 2)).tolist() == [
        5,
        0,
    ]


def test_info_nce_by_hand():
    # Each vector scores 1 / 0.5 with its partner, and 0 with the other two.
    assert info_nce(torch.eye(2), torch.eye(2), 0.5) == pytest.approx(math.log(1 + 2 / math.e**2))


def test_the_pace_rises_from_the_mean_by_one_deviation():
    losses = torch.tensor([0.0, 1, 3, 4])  # mean 2, deviation 1.58
    assert admit(losses, 0).tolist() == [True, True, False, False]
    assert admit(losses, 1).tolist() == [True, True, True, False]


def test_a_cluster_scores_as_its_best_centroid():
    head = Head.of(torch.tensor([[0.0], [10], [3]]), torch.tensor([0, 0, 1]))
    outputs = head(torch.tensor([[1.0], [9]]))
    assert outputs.cluster.tolist() == [0, 0]
    assert outputs.confidence[0] == pytest.approx((1 / 2) / (1 / 2 + 1 / 5))


def test_an_empty_cluster_is_refilled():
    codes, centroids = torch.tensor([[0.0], [1], [5]]), torch.tensor([[0.0], [99]])
    assert assign_leaving_none_empty(codes, centroids).tolist() == [0, 0, 1]


@pytest.mark.parametrize(("side", "weights"), [(16, 262_539), (28, 275_979), (32, 294_795)])
def test_the_autoencoder_has_the_papers_size(side, weights):
    assert sum(one.numel() for one in ConvAutoencoder(side, side, 1, 10).parameters()) == weights


@pytest.mark.parametrize("shape", [(1, 4, 4), (3, 9, 30), (1, 1, 13), (3, 22, 17)])
def test_the_autoencoder_rebuilds_any_shape(shape):
    network = ConvAutoencoder(*shape[1:], shape[0], 10)
    assert network(torch.zeros(2, *shape))[1].shape == (2, *shape)


def test_the_subpixel_layer_equals_a_transposed_convolution():
    layer, maps = SubpixelDeconv(4, 3), torch.randn(2, 4, 5, 6)
    torch.testing.assert_close(layer(maps), layer.deconv(maps))


def test_skipping_idle_units_leaves_the_gradients_as_they_are():
    layer, inputs = HiddenLinear(500, 2000), torch.rand(8, 500, requires_grad=True)

    def gradients():
        loss = layer(inputs).relu_().square().sum()
        return torch.autograd.grad(loss, [inputs, *layer.parameters()])

    skipping = gradients()
    layer.eval()
    torch.testing.assert_close(skipping, gradients())
    assert (skipping[2] == 0).float().mean() > 0.1


def test_distortion_moves_each_image_its_own_way_and_paints_no_border():
    images = -torch.ones(2, 1, 16, 16)
    images[..., 6:10, 6:10] = 1
    moved = Distortion()(images, torch.Generator().manual_seed(0))
    assert not torch.allclose(moved[0], moved[1])
    torch.testing.assert_close(moved[..., 0], images[..., 0])


def test_approximate_neighbours_are_nearly_the_exact_ones(monkeypatch):
    codes, _ = blobs([1000] * 6)
    exact = neighbours.nearest_neighbours(codes, 5)
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 0)
    assert np.mean(neighbours.nearest_neighbours(codes, 5) == exact) > 0.99


def test_equal_codes_are_not_their_own_neighbours():
    found = neighbours.nearest_neighbours(np.zeros((9, 2), "f4"), 3)
    assert not np.any(found == np.arange(9)[:, None])


def test_the_spectrum_equals_a_dense_solvers():
    graph = Graph(blobs([200] * 4)[0], 8)
    scale = graph.edges.sum(1) ** -0.5
    dense = 1 - linalg.eigvalsh(scale[:, None] * graph.edges.toarray() * scale)[::-1]
    np.testing.assert_allclose(graph.spectrum(10, seed=0)[0], dense[:10], atol=2e-3)


def test_normalised_cut_by_hand():
    assert normalised_cut(np.array([[8.0, 2], [2, 2]]), toll=1) == pytest.approx(3 / 10 + 3 / 4)


@pytest.mark.parametrize("sizes", [[150] * 3, [100] * 7, [600, 200, 60, 60]])
def test_blobs_are_counted_and_grouped(sizes):
    codes, classes = blobs(sizes)
    assert estimate_k(codes, seed=0)[0] == len(sizes)
    groups, _ = group(codes, codes, len(sizes), seed=0)
    assert sorted(np.bincount(groups)) == pytest.approx(sorted(sizes), abs=2)
    assert all(
        np.bincount(groups[classes == one]).max() > 0.97 * size for one, size in enumerate(sizes)
    )


def test_rings_are_followed():
    angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    codes = np.r_[ring, ring + np.array([0, 0, 1.0])].astype("f4")
    groups, _ = group(codes, codes, 2, seed=0)
    assert len(set(groups[:100])) == len(set(groups[100:])) == 1
