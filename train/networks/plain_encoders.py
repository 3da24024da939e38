"""The encoders that have no weights."""

from torch import Tensor
from torch.nn import functional

from .encoder import Encoder


class FlatEncoder(Encoder):
    kind = "flat"

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1)


class DirectionEncoder(Encoder):
    """Of a graph's nodes. The more neighbours a spread row is the mean of, the shorter it is."""

    kind = "direction"

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.normalize(inputs)
