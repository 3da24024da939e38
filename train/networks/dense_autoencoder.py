"""The fully connected autoencoder of DEC and its relatives, for vectors or flattened images."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

from torch import Tensor, nn

from .autoencoder import Autoencoder
from .encoder import Encoder


class DenseEncoder(Encoder):
    kind = "dense"

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__(sizes=list(sizes))
        self.layers = nn.Sequential(nn.Flatten(), *_layers(sizes))

    def forward(self, inputs: Tensor) -> Tensor:
        codes: Tensor = self.layers(inputs)
        return codes


class DenseAutoencoder(Autoencoder):
    kind = "dense-autoencoder"

    def __init__(self, shape: Sequence[int], hidden_sizes: Sequence[int], code_size: int) -> None:
        """`shape` is (D,) or (C, H, W)."""
        super().__init__(shape=list(shape), hidden_sizes=list(hidden_sizes), code_size=code_size)
        sizes = [prod(shape), *hidden_sizes, code_size]
        self.encoder = DenseEncoder(sizes)
        self.decoder = nn.Sequential(*_layers(sizes[::-1]), nn.Unflatten(1, tuple(shape)))


def _layers(sizes: Sequence[int]) -> Sequence[nn.Module]:
    pairs = ((nn.Linear(a, b), nn.ReLU(inplace=True)) for a, b in pairwise(sizes[:-1]))
    return [*(layer for pair in pairs for layer in pair), nn.Linear(sizes[-2], sizes[-1])]
