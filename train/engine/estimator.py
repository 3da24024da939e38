"""A fit, step by step. A method supplies the steps."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from ...core.sources.reader import Data, open_data
from ..data.inspection import Seen, own_preparation
from ..devices import computing, sharing_cores
from ..networks.head import Head
from .context import Context
from .fit import assemble
from .groups import Groups
from .predictor import Predictor
from .representation import Representation
from .runner import Run
from .samples import ViewPlan, load
from .saved_steps import SavedSteps

Start = Sequence[Head | None]


@dataclass(repr=False, eq=False)
class Clusterer(Predictor):
    @computing()
    @sharing_cores()
    def fit(self, X: Data, y: None = None) -> Self:  # noqa: N803
        """Learn from data in any form that `Labeler` takes. `y` is never read."""
        context = self.start()
        samples = load(open_data(X), self, self.plan, context)
        names = samples.intake.names
        run = Run(samples.data, context, names, samples.guidance, samples.frozen, samples.links)
        steps = SavedSteps(run, self.method, self.recorded_settings(), self.saves_steps)
        represent = partial(self.represent, run)
        found = steps.result("representation", Representation, represent, {"n_clusters", "epochs"})
        run.narrow(found.rows)
        groups = steps.result("groups", Groups, partial(self.partition, run, found), {"epochs"})
        if found.can_learn:
            refine = partial(self.refine, run, found, groups)
            found = steps.result("refinement", Representation, refine, set())
        heads = self.fit_head(found, groups, run.seed, found.heads)
        self.fit_ = assemble(self, samples, run, found, groups, heads)
        return self

    def plan(self, seen: dict[str, Seen], context: Context) -> dict[str, ViewPlan]:
        """How each view is prepared, and whether a frozen encoder reads it."""
        return {n: ViewPlan(own_preparation(one, self.size, self.crop)) for n, one in seen.items()}

    @abstractmethod
    def represent(self, run: Run) -> Representation:
        """Codes for the samples. It never reads k."""

    @abstractmethod
    def partition(self, run: Run, found: Representation) -> Groups:
        """Groups among the representation's points."""

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        """Train the networks on, towards the groups."""
        return found

    @abstractmethod
    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        """One for each view. Those in `start` are finished, and the others placed anew."""
