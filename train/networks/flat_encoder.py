"""The encoder that leaves the values as they are."""

from torch import Tensor

from .encoder import Encoder


class FlatEncoder(Encoder):
    kind = "flat"

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.flatten(1)
