"""Deep Embedded Multi-View Clustering with collaborative training (Xu et al., 2021)."""

from dataclasses import dataclass, replace
from typing import ClassVar

from torch import Tensor

from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.soft_assignments import sharpened, soft_assignments
from .multi_view_rounds import RoundsMethod


@dataclass(repr=False, eq=False, kw_only=True)
class DEMVC(RoundsMethod):
    """The views take turns, in the order given, to teach their own assignments to all."""

    method: ClassVar[str] = "demvc"

    def represent(self, run: Run) -> Representation:
        """k-means sees the first view alone."""
        found = super().represent(run)
        return replace(found, points=found.views[0].codes[found.members(0)[1]])

    def first_round(
        self, run: Run, found: Representation, groups: Groups
    ) -> tuple[Tensor, list[Tensor]]:
        """The first view teaches, and every view starts from its centroids."""
        target = sharpened(soft_assignments(found.points, groups.start()))
        return target, [groups.start() for _ in found.views]

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        teacher = turn % len(codes)
        return sharpened(soft_assignments(codes[teacher], centroids[teacher]))
