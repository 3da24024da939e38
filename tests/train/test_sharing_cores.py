import copy
import os
import threading

import pytest
import torch
from torch import nn

from dcspc.train.devices import sharing_cores
from dcspc.train.engine.adam import Adam
from dcspc.train.networks.compact_encoder import CompactEncoder
from dcspc.train.networks.conv_autoencoder import ConvAutoencoder
from dcspc.train.sharding import sharding


@pytest.fixture(autouse=True)
def _three_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(usual)


def gradients(network, loss):
    return torch.autograd.grad(loss, list(network.parameters()))


@pytest.mark.parametrize("count", [1, 9, 100])
def test_shards_give_the_whole_batchs_gradients(count):
    network, images = ConvAutoencoder(12, 12, 1, 4), torch.randn(count, 1, 12, 12)

    def loss():
        return (network.decoder(network.encoder(images)) - images).square().mean()

    threads = set()
    wanted = gradients(network, loss())
    network.encoder.layers[0].register_forward_hook(lambda *_: threads.add(threading.get_ident()))
    with sharding(network):
        torch.testing.assert_close(gradients(network, loss()), wanted)
    assert (len(threads), torch.get_num_threads()) == (min(3, max(1, count // 4)), 3)


def test_batch_norm_has_each_shards_statistics_and_keeps_the_firsts():
    network, images = CompactEncoder(8, 8, 1, 4), torch.randn(96, 1, 8, 8)
    alone = [copy.deepcopy(network) for _ in range(3)]
    with sharding(network):
        codes = network.direction(images)
    for number, one in enumerate(alone):
        torch.testing.assert_close(codes[number::3], one.direction(images[number::3]))
    torch.testing.assert_close(network.state_dict(), alone[0].state_dict())


def test_shards_follow_autocast():
    network = ConvAutoencoder(8, 8, 1, 4).encoder
    with sharding(network), torch.autocast("cpu", torch.bfloat16):
        codes = network(torch.randn(64, 1, 8, 8))
        first, *_ = gradients(network, codes.sum())
    assert (codes.dtype, first.dtype) == (
        torch.bfloat16,
        torch.float32,
    )


def test_a_fit_on_several_threads_repeats_and_leaves_none_behind(quick, images):
    before = threading.active_count()
    first, second = (quick(pretrain_epochs=1, epochs=1).fit_transform(images[:99]) for _ in "12")
    assert (first == second).all()
    seen = []
    with sharing_cores(), sharding(CompactEncoder(8, 8, 1, 4)):
        (later := threading.Thread(target=lambda: seen.append(torch.get_num_threads()))).start()
        later.join()
    assert (seen, threading.active_count() <= before) == ([3], True)


def test_adam_takes_torchs_steps():
    ours = nn.ModuleList([nn.Linear(3, 2), nn.Linear(3, 2)])
    theirs, inputs = copy.deepcopy(ours), torch.randn(5, 3)
    for network, optimizer in (
        (ours, Adam(ours.parameters(), 0.1, 0.01)),
        (theirs, torch.optim.Adam(theirs.parameters(), 0.1, weight_decay=0.01, fused=True)),
    ):
        for step in range(5):
            optimizer.zero_grad()
            network[step % 2](inputs).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)


def test_openmp_has_more_threads_than_cores_during_a_fit():
    """That is when GNU OpenMP stops spinning."""
    before = set(os.listdir("/proc/self/task"))
    with sharing_cores():
        assert len(set(os.listdir("/proc/self/task")) - before) > len(os.sched_getaffinity(0))
