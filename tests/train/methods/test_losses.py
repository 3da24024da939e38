"""Each loss, and each rule that moves a centroid, against a calculation done by hand."""

from functools import partial
from math import e, log, log2
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import tensor

from dcspc.train import DEC, DEMVC, DIMVC, IDEC, SDMVC
from dcspc.train.clustering.density_peaks import density_peaks
from dcspc.train.methods.dcn import follow
from dcspc.train.methods.dcspc import admit
from dcspc.train.methods.dimvc import view_weights
from dcspc.train.methods.dkm import soft_k_means
from dcspc.train.methods.mflvc import label_loss
from dcspc.train.methods.multi_view_rounds import matching
from dcspc.train.methods.sdec import pair_loss
from dcspc.train.networks.head import Head
from dcspc.train.networks.soft_assignments import divergence, sharpened, soft_assignments


def near(values):
    return pytest.approx(np.array(values), abs=1e-5)


def test_soft_assignments():
    # Distances of 1 and 2 give kernels of 1/2 and 1/5.
    assert soft_assignments(tensor([[1.0]]), tensor([[0.0], [3]])).numpy() == near([[5 / 7, 2 / 7]])


def test_the_sharpened_target():
    q = tensor([[0.75, 0.25], [0.75, 0.25], [0.5, 0.5]])  # soft sizes 2 and 1
    assert sharpened(q)[1:].numpy() == near([[9 / 11, 2 / 11], [1 / 3, 2 / 3]])
    assert sharpened(q, by_frequency=False)[1:].numpy() == near([[0.9, 0.1], [0.5, 0.5]])


def test_the_divergence_sums_clusters_and_averages_samples():
    target, q = tensor([[1.0, 0], [0.5, 0.5]]), tensor([[0.25, 0.75], [0.5, 0.5]])
    assert float(divergence(target, q)) == near(log(4) / 2)


@pytest.mark.parametrize(("method", "wanted"), [(DEC, log(7 / 5)), (IDEC, 4 + 0.1 * log(7 / 5))])
def test_the_losses_of_dec_and_idec(method, wanted):
    network = SimpleNamespace(encoder=torch.clone, codes_and_errors=lambda x: (x, tensor([4.0])))
    loss = method().loss(SimpleNamespace(autocast=torch.no_grad), network, tensor([[0.0], [3]]))
    assert float(loss(tensor([[1.0]]), tensor([[1.0, 0]]))) == near(wanted)


def test_dcn_moves_a_centroid_as_one_code_at_a_time_would():
    centroids, counts = tensor([[0.0], [9]]), tensor([1.0, 5])
    follow(centroids, counts, tensor([[2.0], [7]]), tensor([0, 0]))
    # 0 + (2 - 0) / 2 is 1, and then 1 + (7 - 1) / 3 is 3.
    assert (centroids.tolist(), counts.tolist()) == ([[3], [9]], [3, 5])


def test_the_soft_k_means_loss():
    codes, centroids = tensor([[0.0, 0]]), tensor([[1.0, 0], [1, 1]])  # at 1 and 2, squared
    assert float(soft_k_means(codes, centroids, log(3))) == near((3 / 4 * 1 + 1 / 4 * 2) / 2)
    assert float(soft_k_means(codes + 50, centroids, 1000)) == near(49**2)


def test_the_pair_loss_stops_at_the_margin():
    first, second = torch.zeros(3, 1, requires_grad=True), tensor([[2.0], [1], [9]])
    loss = pair_loss(first, second, tensor([True, False, False]), margin=4)
    assert loss.item() == near((0.5**2 + 0.75**2 + 0) / 3)
    loss.backward()
    assert first.grad.sign().flatten().tolist() == [-1, 1, 0]


def test_the_label_loss():
    assert float(label_loss(torch.eye(2), torch.eye(2))) == near(log(1 + 2 / e))
    # Both columns point the same way, and each view pays for its shares of 3/4 and 1/4.
    uneven, unevenness = tensor([[0.75, 0.25]]), log(2) + 0.75 * log(0.75) + 0.25 * log(0.25)
    assert float(label_loss(uneven, uneven)) == near(log(3) + 2 * unevenness)


def test_view_weights():
    # Scaled to 0..1, the variances are 1/4 and 1/8.
    weights = view_weights([tensor([[0.0], [0], [8], [8]]), tensor([[0.0], [1], [1], [2]])])
    assert weights.numpy() == near([1 + log2(5 / 3), 1 + log2(4 / 3)])


def test_the_targets_of_the_multi_view_methods():
    codes = [tensor([[0.0], [1]]), tensor([[0.0], [2]])]

    def top(method, turn=0):
        return float(method(2).target(codes, codes, turn, 0).max())

    assert [top(DEMVC, turn) for turn in (1, 2, 3)] == near([4 / 5, 25 / 26, 4 / 5])
    assert top(partial(DEMVC, joint_start=False), 1) == near(25 / 26)
    assert top(SDMVC) == near(81 / 82)  # with both views as wide, the squared distance is 4 + 4
    far = 1 + 8 * (1 + log2(1.5)) ** 2
    assert top(DIMVC) == near(far**2 / (far**2 + 1))


def test_matching_undoes_a_renumbering():
    scores = torch.rand(50, 4, generator=torch.Generator().manual_seed(0))
    shuffled = scores[:, [2, 0, 3, 1]]
    assert shuffled[:, matching(shuffled, scores)].equal(scores)


def test_a_linear_layer_becomes_centroids_with_the_same_scores():
    generator = torch.Generator().manual_seed(0)
    weight, bias, codes = (torch.randn(n, generator=generator) for n in ((4, 6), (4,), (200, 6)))
    scores = Head.of_layer(weight, bias, codes + 3)(codes + 3).scores
    assert scores.numpy() == near(((codes + 3) @ weight.T + bias).softmax(1).numpy())


@pytest.mark.parametrize(("k", "sizes"), [(None, [300, 300, 400]), (2, [400, 600])])
def test_density_peaks_join_a_long_cluster_and_keep_others_apart(k, sizes):
    random = np.random.default_rng(0)
    line = np.c_[np.linspace(0, 6, 400), np.full(400, 30)] + random.normal(0, 0.1, (400, 2))
    blobs = random.normal(0, 0.7, (600, 2)) + np.repeat([[0, 0], [12, 0]], 300, 0)
    assert sorted(np.bincount(density_peaks(np.r_[line, blobs], 0.1, k))) == sizes
    assert density_peaks(blobs, 0.1, 5).max() == 4


def test_the_pace_rises_from_the_mean_by_one_deviation():
    losses = torch.tensor([0.0, 1, 3, 4])  # mean 2, deviation 1.58
    assert admit(losses, 0).tolist() == [True, True, False, False]
    assert admit(losses, 1).tolist() == [True, True, True, False]
