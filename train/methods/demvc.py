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

    # The authors start from the first view alone. On this schedule, that loses on every set tried.
    joint_start: bool = True

    def represent(self, run: Run) -> Representation:
        found = super().represent(run)
        if self.joint_start:
            return found
        return replace(found, points=found.views[0].codes[found.members(0)[1]])

    def first_round(
        self, run: Run, found: Representation, groups: Groups
    ) -> tuple[Tensor, list[Tensor]]:
        if self.joint_start:
            return super().first_round(run, found, groups)
        target = sharpened(soft_assignments(found.points, groups.start()))
        return target, [groups.start() for _ in found.views]

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        teacher = (turn - self.joint_start) % len(codes)  # a joint round 0 is no view's turn
        return sharpened(soft_assignments(codes[teacher], centroids[teacher]))
