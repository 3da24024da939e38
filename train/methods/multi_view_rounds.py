"""What DEMVC, SDMVC and DIMVC share: in each round, every view learns one common target."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn import functional

from ..clustering.centroids import k_means
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.soft_assignments import divergence, sharpened, soft_assignments
from .fine_tuning import ending_at
from .multi_view import MultiViewMethod, codes_of


@dataclass(repr=False, eq=False, kw_only=True)
class RoundsMethod(MultiViewMethod):
    """Each view has centroids of its own."""

    convolution: bool = True
    batch_size: PositiveInt = 64
    pretrain_epochs: PositiveInt = 30
    epochs: NonNegativeInt = 20  # rounds
    steps: PositiveInt = 100  # a round
    learning_rate: PositiveFloat = 1e-3
    gamma: NonNegativeFloat = 0.1
    distort: bool = True  # in the rounds; or else each view learns the others' mistakes by heart

    @abstractmethod
    def target(self, codes: list[Tensor], centroids: list[Tensor], turn: int, seed: int) -> Tensor:
        """P for round `turn`, from 1, with its clusters in any order."""

    def is_done(self, labels: Tensor, history: Tensor) -> bool:
        """From each view's labels, (V, N). `history` is one number, kept between rounds."""
        return False

    def distorts_in(self, turn: int) -> bool:
        """Whether images are rotated and shifted in that round, from 0, without `augment`."""
        return self.distort

    def first_round(
        self, run: Run, found: Representation, groups: Groups
    ) -> tuple[Tensor, list[Tensor]]:
        """Its target, and each view's centroids. One k-means gives all, so their clusters agree."""
        target = sharpened(soft_assignments(found.points, groups.start()))
        members = functional.one_hot(target.argmax(1), self.k).to(target)
        sizes = members.sum(0).clamp(min=1)[:, None]
        return target, [members.T @ one / sizes for one in codes_of(found.autoencoders, run)]

    def after_rounds(self, run: Run, labels: Tensor, history: Tensor) -> None:
        """Say what there is to say of how they ended."""

    def partition(self, run: Run, found: Representation) -> Groups:
        return Groups.by_k_means(found.points, self.k, run.seed_for("target", 0))

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        networks = found.autoencoders
        target, starts = self.first_round(run, found, groups)
        centroids = list(map(nn.Parameter, starts))
        history = torch.zeros(())

        def step(batch: Batch) -> Tensor:
            losses, turn = [], len(run.curves[stage.name])
            for network, own, inputs in zip(networks, centroids, batch.views, strict=True):
                inputs = self._augmented(run, inputs, anyway=self.distorts_in(turn))
                with run.autocast():
                    codes, rebuilding = network.codes_and_errors(inputs)
                clustering = divergence(target[batch.rows], soft_assignments(codes, own))
                losses.append(rebuilding.mean() + self.gamma * clustering)
            return torch.stack(losses).sum()

        def refresh(epoch: int) -> bool:
            codes = codes_of(networks, run)
            if self.is_done(labels_of(codes, centroids), history) or epoch + 1 == self.epochs:
                return True
            fresh = self.target(codes, [*centroids], epoch + 1, run.seed_for("target", epoch + 1))
            target.copy_(fresh[:, matching(fresh, target)])
            return False

        stage = self._stage([*networks, *centroids], step, refresh, target=target, history=history)
        stage.steps, stage.settings["start"] = self.steps, float(torch.cat(starts).sum())
        run.train(stage)
        ended = ending_at(centroids, found, run)
        last_codes = [one.codes[ended.members(view)[1]] for view, one in enumerate(ended.views)]
        self.after_rounds(run, labels_of(last_codes, centroids), history)
        return ended

    def later_epochs(self, run: Run) -> float:
        return self.epochs * self.steps * self.batch_size / len(run.data) * len(run.data.views)


def labels_of(codes: list[Tensor], centroids: list[nn.Parameter]) -> Tensor:
    """Each view's own, as (V, N)."""
    return torch.stack(list(map(soft_assignments, codes, centroids))).argmax(2)


def joint_assignments(codes: list[Tensor], k: int, seed: int) -> Tensor:
    """To the centroids that k-means finds in the views' codes, side by side."""
    joined = torch.cat(codes, 1)
    return soft_assignments(joined, k_means(joined, k, seed))


def matching(scores: Tensor, reference: Tensor) -> Tensor:
    """The order of the columns of `scores` in which their labels agree most with the reference's.

    k-means numbers its clusters anyhow, and the views would have to learn each new numbering.
    """
    count = scores.shape[1]
    pairs = reference.argmax(1) * count + scores.argmax(1)
    overlap = pairs.bincount(minlength=count * count).view(count, count)
    order = linear_sum_assignment(overlap.cpu().numpy(), maximize=True)[1]
    return torch.from_numpy(order).to(scores.device)


def columns_to_unit_range(values: Tensor) -> Tensor:
    low, high = values.aminmax(dim=0)
    return (values - low) / (high - low).clamp(min=1e-12)
