"""Deep Embedded Multi-View Clustering with collaborative training (Xu et al., 2021)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from .centroids import k_means
from .rounds import RoundsMethod
from .student import sharpened, soft_assignments


@dataclass(repr=False, eq=False, kw_only=True)
class DEMVC(RoundsMethod):
    """The views take turns, in the order given, to teach their own assignments to all."""

    method: ClassVar[str] = "demvc"

    def _first_centroids(self, codes: list[Tensor], seed: int) -> list[Tensor]:
        return [k_means(codes[0], self._k, seed)] * len(codes)

    def _target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        teacher = turn % len(codes)
        return sharpened(soft_assignments(codes[teacher], centroids[teacher]))
