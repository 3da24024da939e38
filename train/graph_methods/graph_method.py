"""What the published methods for graphs share."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from ...core.errors import InputError
from ..clustering.neighbours import nearest_neighbours
from ..data.training_set import TrainingSet
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import EdgeUse
from ..networks.plain_encoders import DirectionEncoder
from .refitting import RefittedMethod

MOST_NODES = 10_000


@dataclass(repr=False, eq=False, kw_only=True)
class GraphMethod(RefittedMethod):
    """On a graph, its networks read the features as given, and the model reads spread ones."""

    edges: ClassVar[EdgeUse] = "always"

    def node_width(self, k: int, is_noisy: bool) -> int:
        return max(128, 2 * k)  # room to follow the network's borders

    def check_graph(self, nodes: int) -> None:
        if nodes > MOST_NODES:
            raise InputError(
                f"{self.method} trains on a whole graph at once, of up to {MOST_NODES:,} nodes, "
                f"and this one has {nodes:,}. Use --method auto."
            )

    def represent(self, run: Run) -> Representation:
        if run.links:
            return Representation.of_one(DirectionEncoder(), run.data)
        return super().represent(run)


def on_features(run: Run) -> Run:
    """The run, with the nodes' own features as its data. Counts are tf-idf, at their own length."""
    assert run.links
    projection = run.links.spreading.projection
    features = projection.scaled(run.links.features)
    if projection.are_counts:
        features *= np.sqrt(np.count_nonzero(features) / len(features), dtype=np.float32)
    return run.on(TrainingSet([features], run.data.device).unscaled())


def neighbour_edges(codes: Tensor, count: int) -> sparse.csr_array:
    """An edge wherever either end has the other among its nearest."""
    found = nearest_neighbours(codes.flatten(1).cpu().numpy(), count)
    starts = range(0, found.size + 1, found.shape[1])
    one_way = sparse.csr_array(([True] * found.size, found.ravel(), starts), [len(found)] * 2)
    return (one_way + one_way.T).astype("f4")


def ends_of(edges: sparse.csr_array, device: torch.device) -> Tensor:
    """(2, E), with a loop at each node."""
    ends = (edges + sparse.eye_array(edges.shape[0])).nonzero()
    return torch.stack([torch.from_numpy(one).long() for one in ends]).to(device)


def weighted_sums(values: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
    """For each node, of the rows at the far ends of its edges, which `ends` has in order."""
    starts = torch.searchsorted(ends[0], torch.arange(len(values), device=ends.device))
    return functional.embedding_bag(ends[1], values, starts, mode="sum", per_sample_weights=weights)
