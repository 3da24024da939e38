import math

import pytest
import torch

from dcspc.train.networks.conv_autoencoder import ConvAutoencoder, SubpixelDeconv
from dcspc.train.networks.head import Head
from dcspc.train.networks.losses import info_nce, mean_squared_error


def test_mean_squared_error_by_hand():
    assert mean_squared_error(torch.tensor([[1.0, 3], [0, 0]]), torch.zeros(2, 2)).tolist() == [
        5,
        0,
    ]


def test_info_nce_by_hand():
    # Each vector scores 1 / 0.5 with its partner, and 0 with the other two.
    assert info_nce(torch.eye(2), torch.eye(2), 0.5) == pytest.approx(math.log(1 + 2 / math.e**2))


def test_a_cluster_scores_as_its_best_centroid():
    head = Head.of(torch.tensor([[0.0], [10], [3]]), torch.tensor([0, 0, 1]))
    outputs = head(torch.tensor([[1.0], [9]]))
    assert outputs.cluster.tolist() == [0, 0]
    assert outputs.confidence[0] == pytest.approx((1 / 2) / (1 / 2 + 1 / 5))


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
