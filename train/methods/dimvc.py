"""Deep Incomplete Multi-View Clustering (Xu et al., 2022). Nothing is imputed."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..networks.soft_assignments import sharpened
from .multi_view import evened
from .multi_view_rounds import RoundsMethod, columns_to_unit_range, joint_assignments


@dataclass(repr=False, eq=False, kw_only=True)
class DIMVC(RoundsMethod):
    """As SDMVC, but a view counts for more when its centroids lie far apart."""

    method: ClassVar[str] = "dimvc"

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        weighted = zip(view_weights(centroids), evened(codes), strict=True)
        assignments = joint_assignments([weight * one for weight, one in weighted], self.k, seed)
        return sharpened(assignments, by_frequency=False)


def view_weights(centroids: list[Tensor]) -> Tensor:
    spreads = torch.stack([columns_to_unit_range(one).var(correction=0) for one in centroids])
    return 1 + torch.log2(1 + spreads / spreads.sum().clamp(min=1e-12))
