"""What every method ends in, for each view: a preparation, an encoder and a head."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...core.inputs.intake import AnyPreparation, Intake
from ...core.inputs.spreading import Spreading
from ...core.model.fusion import Arrays, fuse
from ...core.model.tree import Tree
from ..data.scaling import scaling_for
from ..devices import computing
from .encoder import Encoder
from .head import Head, Outputs


class ViewModel(nn.Module):
    def __init__(
        self, name: str, preparation: AnyPreparation, encoder: Encoder, head: Head
    ) -> None:
        super().__init__()
        self.name, self.preparation, self.encoder, self.head = name, preparation, encoder, head
        self.scaling = scaling_for(preparation.shape).to(head.centroids.device)
        self.eval()

    def forward(self, prepared: Tensor) -> Outputs:
        """From uint8 (N, H, W, C), or float32 (N, D)."""
        outputs: Outputs = self.head(self.encoder(self.scaling(prepared)))
        return outputs

    @computing()
    def head_outputs(self, codes: Tensor) -> Arrays:
        return as_arrays([self.head(part) for part in codes.split(8192)])

    @torch.no_grad()
    @computing()
    def outputs(self, prepared: NDArray[Any]) -> Arrays:
        """What the exported graph must give for this input."""
        device, size = self.head.centroids.device, self.preparation.batch_size
        if not len(prepared):  # transformers cannot reshape an empty batch
            return self.head_outputs(self.head.centroids[:0])
        batches = np.array_split(prepared, -(-len(prepared) // size))
        return as_arrays([self(torch.tensor(batch, device=device)) for batch in batches])


def check_size(preparation: AnyPreparation) -> int:
    """How many images an export is compared with torch on: 4 photographs, or 1,024 digits."""
    return max(4, preparation.batch_size**2 // 4)


def as_arrays(batches: list[Outputs]) -> Arrays:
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
    spreading: Spreading | None = None  # of a graph's features
    tree: Tree | None = None

    @property
    def intake(self) -> Intake:
        return Intake({view.name: view.preparation for view in self.views})

    def head_outputs(self, codes: list[Tensor], present: NDArray[np.bool_]) -> Arrays:
        return fuse(list(map(ViewModel.head_outputs, self.views, codes)), present)
