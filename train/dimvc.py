"""Deep Incomplete Multi-View Clustering (Xu et al., 2022). Nothing is imputed."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from .centroids import k_means
from .rounds import RoundsMethod, columns_to_unit_range
from .student import sharpened, soft_assignments


@dataclass(repr=False, eq=False, kw_only=True)
class DIMVC(RoundsMethod):
    """As SDMVC, but a view counts for more when its centroids lie far apart."""

    method: ClassVar[str] = "dimvc"

    gamma: NonNegativeFloat = 1.0  # its cross-entropy has the gradient of the divergence

    def _target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        weighted = zip(view_weights(centroids), codes, strict=True)
        joined = torch.cat([weight * one for weight, one in weighted], 1)
        assignments = soft_assignments(joined, k_means(joined, self._k, seed))
        return sharpened(assignments, by_frequency=False)


def view_weights(centroids: list[Tensor]) -> Tensor:
    spreads = torch.stack([columns_to_unit_range(one).var(correction=0) for one in centroids])
    return 1 + torch.log2(1 + spreads / spreads.sum().clamp(min=1e-12))
