"""Self-supervised Discriminative feature learning for Multi-View Clustering (Xu et al., 2022)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from .centroids import k_means
from .fine_tuning import Share
from .rounds import RoundsMethod, columns_to_unit_range
from .student import sharpened, soft_assignments

SCALED_FROM = 6  # views


@dataclass(repr=False, eq=False, kw_only=True)
class SDMVC(RoundsMethod):
    """The target comes from k-means on all views' codes, side by side."""

    method: ClassVar[str] = "sdmvc"

    aligned: Share = 0.9  # stop once all views give this share of samples one label
    patience: int = 3  # rounds running

    def _target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        joined = torch.cat(codes, 1)
        if len(codes) >= SCALED_FROM:
            joined = columns_to_unit_range(joined)
        return sharpened(soft_assignments(joined, k_means(joined, self._k, seed)))

    def _is_done(self, labels: Tensor, history: Tensor) -> bool:
        is_aligned = float((labels == labels[0]).all(0).float().mean()) > self.aligned
        return bool(history.add_(1).mul_(is_aligned) >= self.patience)
