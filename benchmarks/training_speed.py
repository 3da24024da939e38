"""Training images a second, beside a plain PyTorch loop with a DataLoader over the same network."""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import torch
from common import TINY, arguments, load, print_table
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from dcspc.train import CAE
from dcspc.train.data.training_set import TrainingSet
from dcspc.train.devices import choose_device, has_fast_bfloat16
from dcspc.train.engine.context import Context
from dcspc.train.engine.runner import Run
from dcspc.train.networks.conv_autoencoder import ConvAutoencoder

IMAGES, ROUNDS = 6144, 1 if TINY else 5


def plain(images, device):
    network = ConvAutoencoder(*images.shape[1:], 1, 10).to(device)
    network.decoder.layers[-1] = network.decoder.layers[-1].deconv
    optimizer = torch.optim.Adam(network.parameters())
    dataset = TensorDataset(torch.from_numpy(images)[:, None] / 127.5 - 1)
    for (batch,) in DataLoader(dataset, batch_size=256, shuffle=True):
        batch = batch.to(device)
        loss = functional.mse_loss(network(batch)[1], batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    loss.item()


def ours(images, device):
    context = Context(0, device, has_fast_bfloat16(device))
    run = Run(TrainingSet([images[..., None]], device), context)
    CAE(pretrain_epochs=1).pretrain(run)


def rate(loop, images, device):
    started = time.perf_counter()
    loop(images, device)
    return len(images) / (time.perf_counter() - started)


def main():
    data, (device, _), rows = arguments(__doc__).data, choose_device("auto"), []
    # Each loop has a process of its own, so that neither warms the allocator for the other.
    apart = (
        ThreadPoolExecutor
        if TINY
        else partial(ProcessPoolExecutor, mp_context=get_context("spawn"))
    )
    pools = {loop: apart(1) for loop in (plain, ours)}
    for name in ("usps", "mnist_test"):
        images = load(data, name)[0][:IMAGES]
        rates = np.array(
            [
                [pool.submit(rate, loop, images, device).result() for loop, pool in pools.items()]
                for _ in range(ROUNDS)
            ]
        )
        rows.append([name, *np.median(rates, 0).astype(int), np.median(rates[:, 1] / rates[:, 0])])
    print_table([f"Set, on {device.type}", "Plain loop", "dcspc", "Ratio"], rows)


if __name__ == "__main__":
    main()
