"""Deep Embedded Multi-View Clustering with collaborative training (Xu et al., 2021)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from ..networks.soft_assignments import sharpened, soft_assignments
from .multi_view_rounds import RoundsMethod


@dataclass(repr=False, eq=False, kw_only=True)
class DEMVC(RoundsMethod):
    """The views take turns, in the order given, to teach their own assignments to all."""

    method: ClassVar[str] = "demvc"

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        teacher = (turn - 1) % len(codes)
        return sharpened(soft_assignments(codes[teacher], centroids[teacher]))
