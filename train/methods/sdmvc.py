"""Self-supervised Discriminative feature learning for Multi-View Clustering (Xu et al., 2022)."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from ..engine.runner import Run
from ..engine.settings import Share
from ..networks.soft_assignments import sharpened
from .multi_view import evened
from .multi_view_rounds import RoundsMethod, joint_assignments

USUAL_ROUNDS = 20  # for the expected time: most sets align within these


@dataclass(repr=False, eq=False, kw_only=True)
class SDMVC(RoundsMethod):
    """The target comes from k-means on all views' codes, side by side."""

    method: ClassVar[str] = "sdmvc"

    epochs: NonNegativeInt = 150
    # Later rounds are on clean images: distortion blurs the details that part close classes.
    distorted_rounds: NonNegativeInt = 20
    aligned: Share = 0.9  # stop once all views give more than this share one label
    patience: PositiveInt | None = None  # rounds running: 3, or 2 with over three views

    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        return sharpened(joint_assignments(evened(codes), self.k, seed))

    def distorts_in(self, turn: int) -> bool:
        return self.distort and turn < self.distorted_rounds

    def is_done(self, labels: Tensor, history: Tensor) -> bool:
        is_aligned = share_agreed(labels) > self.aligned
        return bool(history.add_(1).mul_(is_aligned) >= self._patience(len(labels)))

    def after_rounds(self, run: Run, labels: Tensor, history: Tensor) -> None:
        if history < (patience := self._patience(len(labels))):
            or_else = ", or leave out a view that agrees with no other" if len(labels) > 2 else ""
            run.remark(
                f"The views did not align: in the end they agree on {share_agreed(labels):.1%} of "
                f"the samples, and must stay above {self.aligned:.1%} for patience={patience} "
                f"rounds. Give more --epochs{or_else}.",
                is_warning=True,
            )

    def later_epochs(self, run: Run) -> float:
        return super().later_epochs(run) * USUAL_ROUNDS / max(self.epochs, USUAL_ROUNDS)

    def _patience(self, views: int) -> int:
        return self.patience or (3 if views <= 3 else 2)


def share_agreed(labels: Tensor) -> float:
    """Of the samples, those that all views give one label."""
    return float((labels == labels[0]).all(0).float().mean())
