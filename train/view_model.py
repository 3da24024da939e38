"""What every method ends in, for each view: a preparation, an encoder and a head."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..core.preparation import Pixels, Preparation
from .data import to_signed
from .encoder import Encoder
from .head import Head, Outputs


class ViewModel(nn.Module):
    def __init__(self, preparation: Preparation, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.preparation, self.encoder, self.head = preparation, encoder, head
        self.eval()

    def forward(self, pixels: Tensor) -> Outputs:
        """From uint8 (N, H, W, C)."""
        outputs: Outputs = self.head(self.encoder(to_signed(pixels)))
        return outputs

    @property
    def check_size(self) -> int:
        """How many images an export is compared with torch on: 8 photographs, or 1,024 digits."""
        return max(8, self.preparation.batch_size**2 // 4)

    def head_outputs(self, codes: Tensor) -> dict[str, NDArray[Any]]:
        return as_arrays([self.head(part) for part in codes.split(8192)])

    @torch.no_grad()
    def outputs(self, pixels: Pixels) -> dict[str, NDArray[Any]]:
        """What the exported graph must give for these pixels."""
        device = self.head.centroids.device
        batches = np.array_split(pixels, max(1, -(-len(pixels) // self.preparation.batch_size)))
        return as_arrays([self(torch.tensor(batch, device=device)) for batch in batches])


def as_arrays(batches: list[Outputs]) -> dict[str, NDArray[Any]]:
    columns = zip(Outputs._fields, zip(*batches, strict=True), strict=True)
    return {name: torch.cat(parts).cpu().numpy() for name, parts in columns}


@dataclass
class TrainedModel:
    """All that goes into a model folder."""

    views: list[ViewModel]
    method: str
    settings: dict[str, Any]
    seed: int
    cluster_sizes: list[int]
    names: list[str]
    outlier_threshold: float = 1.0
