"""Shared-Attribute Multi-Graph Clustering with global self-attention (Chen et al., 2022)."""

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
from ..engine.runner import Run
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

WEIGHT_POWER, WEIGHT_DECAY = 0.05, 5e-3
INPUT_LENGTH = 0.08  # near that of the authors' rows, which sum to 1


@dataclass(repr=False, eq=False, kw_only=True)
class SAMGC(GraphMethod):
    """Each set of edges is a view, with a network of its own. Nothing is pretrained."""

    method: ClassVar[str] = "samgc"

    hidden_sizes: Sizes = (256,)
    code_size: PositiveInt = 64
    epochs: NonNegativeInt = 10
    steps: PositiveInt = 30  # an epoch
    learning_rate: PositiveFloat = 1e-3
    order: PositiveInt = 16
    gamma: NonNegativeFloat = 10.0  # of the clustering loss, and of the views' disagreement

    def partition(self, run: Run, found: Representation) -> Groups:
        graph, seed = DenseGraph.of(run), run.seed_for("k-means")
        inputs, weights = INPUT_LENGTH * graph.inputs, graph.trust.clone()
        powers = [_powers(edges, inputs, self.order) for edges in graph.sets]
        sizes = hidden_size(self.hidden_sizes), self.code_size, self.order
        views = run.build(lambda: nn.ModuleList(_View(graph, *sizes) for _ in graph.sets))

        def encoded(rows: Tensor = found.rows) -> tuple[list[Tensor], list[Tensor]]:
            """Each view's code as it is; and at unit length, with the joint code after them."""
            raw = [view(own, inputs, rows) for view, own in zip(views, powers, strict=True)]
            codes = list(map(functional.normalize, raw))
            return raw, [*codes, torch.cat(list(map(torch.mul, weights, codes)), 1)]

        start = [codes.detach() for codes in encoded()[1]]
        clusters = k_means_clusters(start[-1], self.k, seed)
        centroids = [nn.Parameter(means_of(codes, clusters)) for codes in start]

        def step(batch: Batch) -> Tensor:
            raw, codes = encoded(rows := batch.rows)
            assignments = list(map(soft_assignments, codes, centroids))
            target = sharpened(assignments[-1].detach())
            common = functional.normalize(torch.stack(codes[:-1]).mean(0).detach().square(), p=1)
            losses = [self.gamma * divergence(target, one) for one in assignments]
            for view, own, code, edges in zip(views, raw, codes, graph.sets, strict=False):
                losses.append(cross_entropy(code @ code.T, edges[rows][:, rows]))
                losses.append(
                    cross_entropy(view.get_submodule("decoder")(own), graph.targets[rows])
                )
                losses.append(self.gamma * functional.mse_loss(code, common))
            return torch.stack(losses).sum()

        def refresh(epoch: int) -> bool:
            *codes, joint = encoded()[1]
            clusters = k_means_clusters(joint, self.k, seed)
            weights.copy_(graph.trust * view_weights(codes, clusters, seed, WEIGHT_POWER))
            return False

        stage = self._stage([views, *centroids], step, refresh, weights=weights)
        stage.steps, stage.weight_decay = self.steps, WEIGHT_DECAY
        run.train(stage)
        return self.groups_of(
            k_means_clusters(encoded()[1][-1].detach(), self.k, seed, restarts=20)
        )


class _View(nn.Module):
    def __init__(self, graph: DenseGraph, hidden: int, code_size: int, order: int) -> None:
        super().__init__()
        size = graph.inputs.shape[1]
        self.hop_weights = nn.Parameter(torch.ones(order))
        self.query, self.key = (nn.Linear(size, hidden, bias=False) for _ in range(2))
        self.encoder = nn.Sequential(
            nn.Linear(2 * size, hidden), nn.ELU(), nn.Linear(hidden, code_size), nn.ELU()
        )
        self.decoder = feature_decoder(code_size, hidden, nn.ELU(), graph.targets)

    def forward(self, powers: Tensor, inputs: Tensor, rows: Tensor) -> Tensor:
        spread = torch.tensordot(polynomial(self.hop_weights), powers[:, rows], 1) / len(powers)
        queries, keys = functional.elu(self.query(inputs[rows])), functional.elu(self.key(inputs))
        codes: Tensor = self.encoder(torch.cat([spread, attended(queries, keys, inputs)], 1))
        return codes


def polynomial(weights: Tensor) -> Tensor:
    """The share of A, A^2, ... in T, where T_1 = l_1 A and T_(k+1) = T_k + l_(k+1) A T_k."""
    shares = functional.pad(weights[:1], (0, len(weights) - 1))
    for weight in weights[1:]:
        shares = shares + weight * shares.detach().roll(1)
    return shares


def attended(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """ELU(M X), for M = Q K' with rows of unit length. There is no softmax, so M is never made."""
    lengths = ((queries @ (keys.T @ keys)) * queries).sum(1, keepdim=True).clamp(min=1e-24).sqrt()
    return functional.elu(queries / lengths @ (keys.T @ values))


def _powers(edges: Tensor, inputs: Tensor, order: int) -> Tensor:
    """(order, N, D): A X, A^2 X and so on, with A normalised on both sides."""
    scale, powers = edges.sum(1).rsqrt(), inputs.new_empty(order, *inputs.shape)
    normalised = scale[:, None] * edges * scale
    for hop in range(order):
        inputs = powers[hop] = normalised @ inputs
    return powers
