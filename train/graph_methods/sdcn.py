"""Structural Deep Clustering Network (Bo et al., 2020)."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ...core.errors import InputError
from ..clustering.centroids import k_means, nearest
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import EdgeUse
from ..networks.autoencoder import Autoencoder
from ..networks.losses import mean_squared_error
from ..networks.soft_assignments import divergence, sharpened, soft_assignments
from .graph_method import (
    MOST_NODES,
    GraphMethod,
    ends_of,
    neighbour_edges,
    on_features,
    weighted_sums,
)

GRAPH_PRETRAIN_EPOCHS = 20
LEAST_AGREEMENT = 0.7


@dataclass(repr=False, eq=False, kw_only=True)
class SDCN(GraphMethod):
    """An autoencoder and a graph network learn one target. The second gives the clusters."""

    method: ClassVar[str] = "sdcn"
    edges: ClassVar[EdgeUse] = "if given"

    max_images: PositiveInt | None = MOST_NODES
    # Steps, each on all samples: 50 on a given graph, and else 200.
    epochs: NonNegativeInt | None = None  # type: ignore[assignment]
    learning_rate: PositiveFloat = 1e-3
    neighbours: PositiveInt = 3  # where no graph is given
    start_hops: NonNegativeInt = 16  # of the codes, before k-means; the authors take none
    alpha: NonNegativeFloat = 0.1
    beta: NonNegativeFloat = 0.01

    def represent(self, run: Run) -> Representation:
        if self.convolution:
            raise InputError("sdcn joins two dense networks layer by layer. Leave convolution out.")
        return super().represent(run)

    def partition(self, run: Run, found: Representation) -> Groups:
        run = on_features(run) if run.links else run
        (network,) = found.autoencoders or [self._pretrained_on_graph(run)]
        inputs = run.data.inputs(0, found.rows)
        ends = self._edges(run, inputs)
        shares = 1 / ends[0].bincount()[ends[0]]
        centroids = nn.Parameter(self._start(network.encode(run.data), ends, shares, run))
        sizes = [inputs[0].numel(), *self.hidden_sizes, self.code_size, self.k]
        layers = run.build(lambda: nn.ModuleList(_xavier(*pair) for pair in pairwise(sizes)))
        encoder = [one for one in network.encoder.modules() if isinstance(one, nn.Linear)]

        def convolved(layer: nn.Module, values: Tensor) -> Tensor:
            return weighted_sums(layer(values), ends, shares)

        def codes_and_scores() -> tuple[Tensor, Tensor]:
            own = mixed = inputs.flatten(1)
            for theirs, ours in zip(encoder, layers, strict=False):
                own = theirs(own) if theirs is encoder[-1] else theirs(own).relu()
                mixed = (convolved(ours, mixed).relu() + own) / 2
            return own, convolved(layers[-1], mixed).softmax(1).clamp(min=1e-30)

        def step(batch: Batch) -> Tensor:
            codes, scores = codes_and_scores()
            assignments = soft_assignments(codes, centroids)
            target = sharpened(assignments.detach())
            own, theirs = divergence(target, assignments), divergence(target, scores)
            rebuilding = mean_squared_error(network.decoder(codes), inputs).mean()
            return rebuilding + self.alpha * own + self.beta * theirs

        stage = self._stage([network, layers, centroids], step)
        stage.epochs, stage.batch_size = self._steps(run), len(inputs)
        run.settled["epochs"] = stage.epochs
        run.train(stage)
        with torch.no_grad():
            codes, scores = codes_and_scores()
        return self.groups_of(self._clusters(scores, nearest(codes, centroids.detach()), run))

    def _clusters(self, scores: Tensor, theirs: Tensor, run: Run) -> Tensor:
        """The graph network's, unless it has not yet learned those of the autoencoder."""
        agreement = float(((own := scores.argmax(1)) == theirs).float().mean())
        if agreement >= LEAST_AGREEMENT and len(own.unique()) == self.k:
            return own
        run.remark(
            f"The graph network gives only {agreement:.0%} of the samples the autoencoder's "
            "cluster, so the autoencoder's are kept. Give more --epochs.",
            is_warning=True,
        )
        return theirs

    def later_epochs(self, run: Run) -> float:
        return 2 * self._steps(run)

    def _pretrained_on_graph(self, run: Run) -> Autoencoder:
        """Briefly: a longer one learns each node's words by heart, and its clusters blur."""
        epochs = run.settled["pretrain_epochs"] = self.pretrain_epochs or GRAPH_PRETRAIN_EPOCHS
        return replace(self, pretrain_epochs=epochs).pretrain(run)

    def _steps(self, run: Run) -> int:
        return (50 if run.links else 200) if self.epochs is None else self.epochs

    def _start(self, codes: Tensor, ends: Tensor, shares: Tensor, run: Run) -> Tensor:
        """The centroids. From plain codes, k-means ends in another place for each seed."""
        for _ in range(self.start_hops):
            codes = weighted_sums(codes, ends, shares)
        return k_means(codes, self.k, run.seed_for("k-means"))

    def _edges(self, run: Run, inputs: Tensor) -> Tensor:
        """It takes one set: of several, that with the most weight."""
        if not run.links:
            return ends_of(neighbour_edges(inputs, self.neighbours), inputs.device)
        weights = run.links.spreading.preparation.edges
        return ends_of(run.links.sets[max(weights, key=weights.__getitem__)], inputs.device)


def _xavier(inputs: int, outputs: int) -> nn.Linear:
    nn.init.xavier_uniform_((layer := nn.Linear(inputs, outputs, bias=False)).weight)
    return layer
