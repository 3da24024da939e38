"""Contrastive Multi-view Hyperbolic Hierarchical Clustering (Lin et al., 2022).

A reconstruction from the paper's outline. The tree's loss is HypHC's (Chami et al., 2020).
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.cluster import hierarchy
from torch import Tensor, nn
from torch.nn import functional

from ..clustering.neighbours import nearest_neighbours
from ..clustering.tree_growing import main_branches
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import Views
from ..methods.multi_view import codes_of, pretrained_views
from ..methods.pretraining import Sizes
from ..networks.losses import info_nce
from .refitting import RefittedMethod

FEATURE_SIZE, ALIGNMENT_TEMPERATURE = 128, 0.5
DIFFUSION, MINED, MARGIN = 0.99, 50, 0.5
SPARED = 0.1  # of the samples, the nearest on the manifold, are never a negative
RADIUS, TREE_TEMPERATURE, TREE_LEARNING_RATE = 0.9, 0.1, 1e-4
STEPS = 50  # an epoch, of the metric and of the tree


@dataclass(repr=False, eq=False, kw_only=True)
class CMHHC(RefittedMethod):
    method: ClassVar[str] = "cmhhc"
    views: ClassVar[Views] = "any"
    needs_every_view: ClassVar[bool] = True
    has_tree: ClassVar[bool] = True

    max_images: PositiveInt | None = 10_000  # it holds all their similarities
    code_size: PositiveInt = 64
    hidden_sizes: Sizes = (512,)
    epochs: NonNegativeInt = 10  # of each later stage
    learning_rate: PositiveFloat = 1e-3
    neighbours: PositiveInt = 5

    def represent(self, run: Run) -> Representation:
        found = pretrained_views(self, run)
        features = self._aligned(run, found)
        # The metric alone breaks up a class whose neighbours fall into several pieces.
        both = functional.normalize(torch.cat([features, self._metric(run, features)], 1))
        return replace(found, points=self._in_the_ball(run, both))

    def partition(self, run: Run, found: Representation) -> Groups:
        """At one radius, the smaller the angle of two leaves, the deeper their common ancestor."""
        linkage = hierarchy.linkage(points := found.points.cpu().numpy(), "average", "cosine")
        clusters = torch.from_numpy(main_branches(linkage, points, self.k)).to(found.rows)
        return replace(self.groups_of(clusters), linkage=torch.from_numpy(linkage))

    def _aligned(self, run: Run, found: Representation) -> Tensor:
        """A unit vector a sample. Each of its views must pick out the others from a batch."""
        networks = found.autoencoders
        if len(networks) == 1:
            return functional.normalize(found.points - found.points.mean(0))
        project = run.build(lambda: nn.Linear(self.code_size, FEATURE_SIZE))

        def step(batch: Batch) -> Tensor:
            inputs = [self._augmented(run, one) for one in batch.views]
            with run.autocast():
                outputs = [one.codes_and_errors(x) for one, x in zip(networks, inputs, strict=True)]
            features = [functional.normalize(project(codes)) for codes, _ in outputs]
            losses = [rebuilding.mean() for _, rebuilding in outputs]
            losses += [info_nce(*pair, ALIGNMENT_TEMPERATURE) for pair in combinations(features, 2)]
            return torch.stack(losses).sum()

        run.train(replace(self._stage([*networks, project], step), name="alignment"))
        each = [functional.normalize(project(codes).detach()) for codes in codes_of(networks, run)]
        return functional.normalize(torch.cat(each, 1))

    def _metric(self, run: Run, features: Tensor) -> Tensor:
        """Neighbours on the manifold are drawn nearer than those that are only close by."""
        likeness = manifold_similarity(features, self.neighbours)
        weights, positives = likeness.topk(min(MINED, len(features) - 1))
        is_far = likeness <= likeness.kthvalue(int((1 - SPARED) * len(features)), keepdim=True)[0]
        close = torch.from_numpy(nearest_neighbours(features.cpu().numpy(), 2 * MINED)).to(
            positives
        )
        network = run.build(lambda: _Correction(features.shape[1]))

        def step(batch: Batch) -> Tensor:
            rows = batch.rows
            picked = torch.multinomial(weights[rows].cpu().clamp(min=0), 1, generator=run.generator)
            hard = close[rows, torch.randint(close.shape[1], rows.shape, generator=run.generator)]
            others = torch.cat([hard, rows])
            anchors, partners = (
                network(features[rows]),
                network(features[positives[rows, picked[:, 0]]]),
            )
            gaps = anchors @ network(features[others]).T - (anchors * partners).sum(1, keepdim=True)
            is_negative = is_far[rows][:, others] & (rows[:, None] != others)
            losses = functional.relu(MARGIN + 2 * gaps) * is_negative
            return losses.sum() / losses.count_nonzero().clamp(min=1)

        run.train(replace(self._stage([network], step), steps=STEPS))
        return network.forward(features).detach()

    def _in_the_ball(self, run: Run, points: Tensor) -> Tensor:
        """Each leaf's direction. In a triple, the most alike pair should part last."""
        leaves = nn.Parameter(points.clone())

        def step(batch: Batch) -> Tensor:
            own, directions = points[batch.rows], functional.normalize(leaves[batch.rows])
            depths = ancestor_depth(directions @ directions.T, RADIUS)
            return tree_cost((1 + own @ own.T) / 2, depths, run.generator)

        stage = replace(self._stage([leaves], step), name="tree", steps=STEPS)
        run.train(replace(stage, learning_rate=TREE_LEARNING_RATE))
        return functional.normalize(leaves.detach())


class _Correction(nn.Module):
    """It starts by changing nothing."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, 256), nn.ReLU(), nn.Linear(256, size))
        for values in self.layers[-1].parameters():
            nn.init.zeros_(values)

    def forward(self, features: Tensor) -> Tensor:
        return functional.normalize(features + self.layers(features))


def manifold_similarity(features: Tensor, neighbours: int) -> Tensor:
    """(N, N), by diffusion along the edges between mutual neighbours, and to each one's nearest."""
    found = torch.from_numpy(nearest_neighbours(features.cpu().numpy(), neighbours)).to(
        features.device
    )
    edges = features.new_zeros(len(features), len(features)).scatter_(1, found, 1)
    edges = edges * edges.T
    edges.scatter_(1, found[:, :1], 1)
    edges = torch.maximum(edges, edges.T)
    scale = edges.sum(1).rsqrt()
    edges.mul_(scale).mul_(-DIFFUSION * scale[:, None]).fill_diagonal_(1)
    return torch.cholesky_inverse(torch.linalg.cholesky(edges)).fill_diagonal_(0)


def ancestor_depth(cosines: Tensor, radius: float) -> Tensor:
    """The hyperbolic distance from the origin to the geodesic between two leaves."""
    return torch.atanh(2 * radius / (1 + radius**2) * ((1 + cosines) / 2).clamp(1e-6, 1).sqrt())


def tree_cost(similarities: Tensor, depths: Tensor, generator: torch.Generator) -> Tensor:
    """Dasgupta's cost, relaxed: over each pair of a batch, with a random third."""
    third = torch.randint(len(depths), depths.shape, generator=generator).to(depths.device)

    def of_triples(values: Tensor) -> Tensor:
        return torch.stack([values, values.gather(1, third), values.gather(0, third)])

    alike = of_triples(similarities)
    return (
        alike.sum(0) - (alike * (of_triples(depths) / TREE_TEMPERATURE).softmax(0)).sum(0)
    ).mean()
