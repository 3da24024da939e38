"""Dual Label-guided Graph Refinement for multi-view graph clustering (Ling et al., 2023)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run, Stage
from ..engine.settings import Share
from ..methods.pretraining import Sizes
from ..networks.soft_assignments import divergence, sharpened, soft_assignments
from .dense_graph import (
    DenseGraph,
    feature_decoder,
    hidden_size,
    k_means_clusters,
    means_of,
    view_weights,
)
from .graph_method import GraphMethod

MOST_HOPS, WEIGHT_POWER, WEIGHT_DECAY = 8, 3, 5e-6


@dataclass(repr=False, eq=False, kw_only=True)
class DuaLGR(GraphMethod):
    """Soft labels add edges between like nodes, and hard ones say how far each set is followed."""

    method: ClassVar[str] = "dualgr"

    hidden_sizes: Sizes = (256,)
    code_size: PositiveInt = 128
    pretrain_epochs: PositiveInt = 10
    epochs: NonNegativeInt = 8
    steps: PositiveInt = 30  # an epoch
    learning_rate: PositiveFloat = 1e-3
    alike_from: Share = 0.8  # the cosine of two soft labels
    epsilon: Share = 0.3  # a set with less of its edges within clusters is not followed
    alpha: NonNegativeFloat = 5.0  # of the given edges, beside the soft labels'
    gain: PositiveFloat = 2.0  # of the spread features, beside a node's own

    def partition(self, run: Run, found: Representation) -> Groups:
        graph, seed = DenseGraph.of(run), run.seed_for("k-means")
        inputs, trust = graph.inputs, graph.trust**2
        soft = self._soft_labels(run, graph)
        alike = (soft @ soft.T > self.alike_from).float().fill_diagonal_(1)
        from_alike = functional.normalize(alike, p=1) @ inputs
        from_edges = [mean_hops(edges, inputs) for edges in graph.sets]
        clusters, weights = k_means_clusters(soft, self.k, seed), trust.clone()
        network = run.build(lambda: _Pair(graph, hidden_size(self.hidden_sizes), self.code_size))
        spread = inputs.new_empty(len(graph.sets) + 1, *inputs.shape)  # the consensus last

        def refine_graphs() -> None:
            for view, (edges, hops) in enumerate(zip(graph.sets, from_edges, strict=True)):
                followed = functional.normalize(hops[hop_count(edges, clusters, self.epsilon)])
                refined = (from_alike + self.alpha * followed) / (1 + self.alpha)
                spread[view] = inputs + self.gain * refined
            spread[-1] = torch.tensordot(weights / weights.sum(), spread[:-1], 1)

        def encoded() -> Tensor:
            return functional.normalize(network.encoder(spread).detach(), dim=2)

        refine_graphs()
        centroids = nn.Parameter(means_of(encoded(), k_means_clusters(encoded()[-1], self.k, seed)))

        def step(batch: Batch) -> Tensor:
            codes = functional.normalize(network.encoder(spread[:, batch.rows]), dim=2)
            assignments = list(map(soft_assignments, codes, centroids))
            target = sharpened(assignments[-1].detach())
            clustering = sum(divergence(target, one) for one in assignments)
            return network.rebuilding(codes[-1], graph, batch.rows) + clustering

        def refresh(epoch: int) -> bool:
            *codes, joint = encoded()
            clusters.copy_(k_means_clusters(joint, self.k, seed))
            weights.copy_(trust * view_weights(codes, clusters, seed, WEIGHT_POWER))
            refine_graphs()
            return False

        stage = self._stage([network, centroids], step, refresh, spread=spread)
        stage.steps, stage.weight_decay = self.steps, WEIGHT_DECAY
        run.train(stage)
        return self.groups_of(k_means_clusters(encoded()[-1], self.k, seed, restarts=20))

    def _soft_labels(self, run: Run, graph: DenseGraph) -> Tensor:
        """The unit codes of an autoencoder with k numbers in its middle."""
        network = run.build(lambda: _Pair(graph, hidden_size(self.hidden_sizes), self.k))

        def step(batch: Batch) -> Tensor:
            return network.rebuilding(network.encoder(graph.inputs[batch.rows]), graph, batch.rows)

        sizes = self.pretrain_epochs, self.batch_size, self.pretrain_learning_rate
        settings = {"k": self.k, "hidden": hidden_size(self.hidden_sizes), "steps": self.steps}
        stage = Stage("pretraining", network, step, *sizes, settings)
        stage.steps, stage.weight_decay = self.steps, WEIGHT_DECAY
        run.train(stage)
        return functional.normalize(network.encoder(graph.inputs).detach())


class _Pair(nn.Module):
    def __init__(self, graph: DenseGraph, hidden: int, code_size: int) -> None:
        super().__init__()
        first = nn.Linear(graph.inputs.shape[1], hidden)
        self.encoder = nn.Sequential(first, nn.Tanh(), nn.Linear(hidden, code_size))
        self.decoder = feature_decoder(code_size, hidden, nn.Tanh(), graph.targets)

    def rebuilding(self, codes: Tensor, graph: DenseGraph, rows: Tensor) -> Tensor:
        """The loss on the features, and on each set's edges among these rows."""
        loss = cross_entropy(self.decoder(functional.normalize(codes)), graph.targets[rows])
        links = codes @ codes.T
        return loss + sum(cross_entropy(links, edges[rows][:, rows]) for edges in graph.sets)


def hop_count(edges: Tensor, clusters: Tensor, epsilon: float) -> int:
    """The more of a set's edges stay within a cluster, the more hops. `edges` has loops."""
    members = functional.one_hot(clusters).float()
    within = (members * (edges @ members)).double().sum() - len(edges)
    share = float(within / (edges.sum(1).double().sum() - len(edges)).clamp(min=1))
    return 0 if share <= epsilon else int(1 / max(1 - share, 1 / MOST_HOPS))


def mean_hops(edges: Tensor, inputs: Tensor) -> list[Tensor]:
    """The inputs, and then for each order the mean of that many hops."""
    walk, hops = functional.normalize(edges, p=1), [inputs]
    for _ in range(MOST_HOPS):
        hops.append(walk @ hops[-1])
    return [inputs, *(torch.stack(hops[1:stop]).mean(0) for stop in range(2, MOST_HOPS + 2))]
