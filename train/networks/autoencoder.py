"""An encoder with the decoder that trains it."""

from typing import Any, ClassVar

from torch import Tensor, nn

from ..data.training_set import TrainingSet
from .encoder import Encoder
from .losses import mean_squared_error


class Autoencoder(nn.Module):
    kind: ClassVar[str]
    encoder: Encoder
    decoder: nn.Module

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.config = {"kind": self.kind, **arguments}

    def encode(self, data: TrainingSet, view: int = 0) -> Tensor:
        return self.encoder.encode(data, view)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The codes and the rebuilt inputs, in full precision."""
        codes = self.encoder(inputs)
        return codes.float(), self.decoder(codes).float()

    def codes_and_errors(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(N, d), and each sample's reconstruction error."""
        codes, rebuilt = self(inputs)
        return codes, mean_squared_error(rebuilt, inputs)
