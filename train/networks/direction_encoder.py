"""The encoder of a graph's nodes, whose spreading has done the rest."""

from torch import Tensor
from torch.nn import functional

from .encoder import Encoder


class DirectionEncoder(Encoder):
    """The more neighbours a row is the mean of, the shorter it is, so only its direction counts."""

    kind = "direction"

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.normalize(inputs)
