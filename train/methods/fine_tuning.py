"""What the methods that train on after pretraining share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from ..data.training_set import Batch
from ..engine.representation import Representation
from ..engine.runner import Run, Stage
from ..networks.head import Head
from .pretraining import AutoencoderMethod

FEWEST_STEPS = 30


@dataclass(repr=False, eq=False, kw_only=True)
class FineTuningMethod(AutoencoderMethod):
    epochs: NonNegativeInt = 100
    learning_rate: PositiveFloat = 1e-4

    def _stage(
        self,
        trained: Iterable[nn.Module | nn.Parameter],
        step: Callable[[Batch], Tensor],
        refresh: Callable[[int], bool] = lambda epoch: False,
        **state: Tensor,
    ) -> Stage:
        """`state` is what `step` and `refresh` change in place."""
        parts = (one if isinstance(one, nn.Module) else nn.ParameterList([one]) for one in trained)
        sizes = self.epochs, self.batch_size, self.learning_rate
        settings = {"method": self.method, **self.recorded_settings()}
        return Stage("fine-tuning", nn.ModuleList(parts), step, *sizes, settings, refresh, state)

    def later_epochs(self, run: Run) -> float:
        return self.epochs / 2  # most stop early, or train only the encoder


def as_for_sums(found: Representation, run: Run) -> float:
    """The weight that gives mean squared errors of codes and of inputs their sums' ratio."""
    return found.points.shape[1] / run.data.views[0][0].numel()


def ending_at(centroids: Sequence[Tensor], found: Representation, run: Run) -> Representation:
    """The trained networks' codes, and for each view a Student-t head on these centroids."""
    heads = [Head.of(own.detach()) for own in centroids]
    return found.encoded_again(run.everything).with_heads(heads)


def long_enough(stage: Stage, run: Run) -> Stage:
    """In a short epoch nothing moves, so a small set would meet the tolerance at once."""
    if len(run.data) < FEWEST_STEPS * stage.batch_size:
        stage.steps = FEWEST_STEPS
    return stage


def has_settled(assigned: Tensor, now: Tensor, tolerance: float) -> bool:
    """Whether fewer than that share of labels have changed. `assigned` takes the new ones."""
    changed = float((assigned != now).float().mean())
    assigned.copy_(now)
    return changed < tolerance
