"""Self-supervised Discriminative feature learning for Multi-View Clustering (Xu et al., 2022)."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor

from ..networks.soft_assignments import sharpened
from .fine_tuning import Share
from .multi_view import evened
from .multi_view_rounds import RoundsMethod, joint_assignments


@dataclass(repr=False, eq=False, kw_only=True)
class SDMVC(RoundsMethod):
    """The target comes from k-means on all views' codes, side by side."""

    method: ClassVar[str] = "sdmvc"

    aligned: Share = 0.95  # stop once all views give this share of samples one label
    patience: PositiveInt = 3  # rounds running

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        return sharpened(joint_assignments(evened(codes), self.k, seed))

    def is_done(self, labels: Tensor, history: Tensor) -> bool:
        is_aligned = float((labels == labels[0]).all(0).float().mean()) > self.aligned
        return bool(history.add_(1).mul_(is_aligned) >= self.patience)
