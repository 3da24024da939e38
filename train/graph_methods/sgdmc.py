"""Self-supervised Graph attention for Deep weighted Multi-view Clustering (Huang et al., 2023).

A reconstruction from an outline of the paper: the formulas and values are this project's.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from ..clustering.linear import Axes
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import EdgeUse, Views
from ..methods.multi_view import codes_of, evened, pretrained_views
from ..methods.multi_view_rounds import joint_assignments, matching
from ..networks.soft_assignments import divergences, sharpened, soft_assignments
from .graph_method import GraphMethod, ends_of, neighbour_edges, on_features, weighted_sums

TEMPERATURE = 0.5


@dataclass(repr=False, eq=False, kw_only=True)
class SGDMC(GraphMethod):
    """Each view attends to its neighbours, and learns a target that all views have made."""

    method: ClassVar[str] = "sgdmc"
    views: ClassVar[Views] = "any"
    needs_every_view: ClassVar[bool] = True
    edges: ClassVar[EdgeUse] = "if given"

    convolution: bool = True
    batch_size: PositiveInt = 64
    pretrain_epochs: PositiveInt = 30
    epochs: NonNegativeInt = 6  # rounds
    steps: PositiveInt = 100  # a round
    learning_rate: PositiveFloat = 1e-3
    neighbours: PositiveInt = 10  # where no graph is given
    gamma: NonNegativeFloat = 0.1
    distort: bool = True  # images, in the rounds

    def represent(self, run: Run) -> Representation:
        return super().represent(run) if run.links else pretrained_views(self, run)

    def partition(self, run: Run, found: Representation) -> Groups:
        """On a graph, each set of edges is a view of the one autoencoder's codes."""
        run = on_features(run) if run.links else run
        networks = found.autoencoders or [self.pretrain(run)]

        def renewed(target: Tensor, turn: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
            """The target; and by view, the neighbours' part, the mixed code and its attention."""
            codes = codes_of(networks, run)
            sets = [ends_of(one, run.data.device) for one in self._edges(run, codes)]
            codes *= len(sets) // len(codes)
            shares = [attention(*one, target) for one in zip(codes, sets, strict=True)]
            theirs = torch.stack(list(map(weighted_sums, codes, sets, shares)))
            mixed = (torch.stack(codes) + theirs) / 2
            fresh = sharpened(
                joint_assignments(balanced([*mixed], run), self.k, run.seed_for(turn))
            )
            got = list(map(received, sets, shares))
            return fresh[:, matching(fresh, target)], theirs, mixed, torch.stack(got)

        def weights_of(mixed: Tensor, got: Tensor) -> Tensor:
            apart = [
                divergences(target, soft_assignments(*one))
                for one in zip(mixed, centroids, strict=True)
            ]
            weights = got * (-torch.stack(apart).detach()).exp()
            return weights / weights.mean(1, keepdim=True)

        codes = balanced(codes_of(networks, run), run)
        first = sharpened(joint_assignments(codes, self.k, run.seed_for("k-means")))
        target, theirs, mixed, got = renewed(first, 0)
        members = functional.one_hot(target.argmax(1), self.k).float()
        centroids = nn.Parameter(members.T @ mixed / members.sum(0).clamp(min=1)[:, None])
        weights = weights_of(mixed, got)

        def step(batch: Batch) -> Tensor:
            rows, outputs = batch.rows, []
            for network, inputs in zip(networks, batch.views, strict=True):
                inputs = self._augmented(run, inputs, anyway=self.distort)
                with run.autocast():
                    outputs.append(network.codes_and_errors(inputs))
            codes, errors = map(torch.stack, zip(*outputs, strict=True))
            assignments = map(soft_assignments, (codes + theirs[:, rows]) / 2, centroids)
            apart = torch.stack([divergences(target[rows], one) for one in assignments])
            return errors.mean(1).sum() + self.gamma * (weights[:, rows] * apart).mean(1).sum()

        def refresh(epoch: int) -> bool:
            news = renewed(target, epoch + 1)
            for kept, fresh in zip((target, theirs, mixed, got), news, strict=True):
                kept.copy_(fresh)
            weights.copy_(weights_of(mixed, got))
            return False

        state = {"target": target, "theirs": theirs, "mixed": mixed, "weights": weights}
        stage = self._stage([*networks, centroids], step, refresh, **state)
        stage.steps = self.steps
        run.train(stage)
        return self.groups_of(target.argmax(1))

    def _edges(self, run: Run, codes: list[Tensor]) -> list[sparse.csr_array]:
        """The given sets that are not set aside, or else the neighbours in all views together."""
        if run.links and (names := run.links.spreading.preparation.used_edges):
            return [run.links.sets[name] for name in names]
        return [neighbour_edges(torch.cat(balanced(codes, run), 1), self.neighbours)] * len(codes)


def balanced(codes: list[Tensor], run: Run) -> list[Tensor]:
    """Only those of images are whitened: the faint axes of a vector's code are noise."""
    if not all(map(run.data.is_images, range(len(run.data.views)))):
        return evened(codes)
    arrays = (one.cpu().numpy() for one in codes)
    return [torch.from_numpy(Axes(one).whitened(one)).to(codes[0]) for one in arrays]


def attention(codes: Tensor, ends: Tensor, target: Tensor) -> Tensor:
    """(E,), summing to 1 over each node's edges: by how alike the codes and the targets are."""
    both = torch.cat([functional.normalize(codes), functional.normalize(target)], 1)
    likeness = torch.cat([(both[near] * both[far]).sum(1) for near, far in ends.split(2**18, 1)])
    shares = (likeness / TEMPERATURE).exp()
    return shares / torch.zeros_like(target[:, 0]).index_add(0, ends[0], shares)[ends[0]]


def received(ends: Tensor, shares: Tensor) -> Tensor:
    """(N,) the attention that each node gets."""
    return shares.new_zeros(int(ends[0, -1]) + 1).index_add(0, ends[1], shares)
