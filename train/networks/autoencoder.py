"""An encoder with the decoder that trains it."""

from torch import Tensor, nn

from .encoder import Encoder
from .losses import mean_squared_error


class Autoencoder(nn.Module):
    encoder: Encoder
    decoder: nn.Module

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The codes and the rebuilt inputs, in full precision."""
        codes = self.encoder(inputs)
        return codes.float(), self.decoder(codes).float()

    def codes_and_errors(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(N, d), and each sample's reconstruction error."""
        codes, rebuilt = self(inputs)
        return codes, mean_squared_error(rebuilt, inputs)
