"""The neighbour graph of a set of codes, and what it costs to cut."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .neighbours import distances_to, nearest_neighbours

Codes = NDArray[np.float32]
Partition = NDArray[np.int64]  # each node's part, numbered from 0 with none empty

MEMBERS_A_NEIGHBOUR = 8  # of a mean cluster, so that edges stay inside small ones
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 4, 30
ISLAND_GAP = 1.5  # the next neighbour is this many times as far
DENSE_UP_TO = 600
FILTER_ROUNDS, FILTER_DEGREE, SPARE_VECTORS = 5, 12, 8


class Graph:
    """An edge to each of a node's nearest neighbours, weighted 1 / rank, and one back.

    None crosses a wide gap, so a small group that stands apart is not tied to the rest.
    """

    def __init__(self, codes: Codes, neighbours: int) -> None:
        found = nearest_neighbours(codes, neighbours)
        nodes, count = found.shape
        distances = distances_to(codes, found)
        is_beyond = np.zeros(found.shape, bool)
        first = FEWEST_NEIGHBOURS
        is_beyond[:, first:] = distances[:, first:] > ISLAND_GAP * distances[:, first - 1 : -1]
        weights = (~is_beyond).cumprod(1, np.float32) / np.arange(1, count + 1, dtype=np.float32)
        starts = np.arange(0, found.size + 1, count)
        directed = sparse.csr_array((weights.ravel(), found.ravel(), starts), (nodes, nodes))
        self.edges = directed + directed.T

    @classmethod
    def for_clusters(cls, codes: Codes, k: int) -> Self:
        wanted = len(codes) / k / MEMBERS_A_NEIGHBOUR
        return cls(codes, int(np.clip(wanted, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)))

    def __len__(self) -> int:
        return int(self.edges.shape[0])

    @cached_property
    def node_weight(self) -> float:
        """The mean weight of one node's edges."""
        return float(self.edges.sum()) / len(self)

    @cached_property
    def walk(self) -> sparse.csr_array:
        """The edges, each over the root of its two nodes' total weights."""
        scale = sparse.diags_array(self.edges.sum(1) ** -0.5)
        return (scale @ self.edges @ scale).astype(np.float32).tocsr()

    def flows(self, partition: Partition) -> NDArray[np.float64]:
        """(P, P): the weight of the edges between each two parts."""
        members = _members(partition)
        flows: NDArray[np.float64] = (members.T @ self.edges @ members).toarray()
        return flows

    def averaged(self, codes: Codes) -> Codes:
        """Each node's code replaced by the mean of its neighbours'."""
        means: Codes = self.edges @ codes / self.edges.sum(1)[:, None]
        return means

    def votes(self, partition: Partition) -> NDArray[np.float64]:
        """(N, P): the share of each node's edges that lead into each part."""
        weights: NDArray[np.float64] = (self.edges @ _members(partition)).toarray()
        return weights / weights.sum(1, keepdims=True)

    def sureness(self, partition: Partition) -> NDArray[np.float64]:
        """(N,) the share of each node's edges that stay in its own part."""
        return self.votes(partition)[np.arange(len(self)), partition]

    def smoothed(self, partition: Partition, rounds: int = 3) -> Partition:
        """Each node joins the part that most of its edges lead to, unless that empties a part."""
        for _ in range(rounds):
            moved: Partition = self.votes(partition).argmax(1)
            survives = np.isin(partition, moved)
            moved = np.where(survives, moved, partition)
            if len(np.unique(moved)) > partition.max():
                partition = moved
        return partition

    def spectrum(self, count: int, seed: int) -> tuple[NDArray[np.float32], Codes]:
        """The normalised Laplacian's smallest eigenvalues, and their vectors as columns.

        Chebyshev-filtered subspace iteration. Lanczos solvers miss copies of a repeated
        eigenvalue, and a graph has one copy of 0 for each of its separate pieces.
        """
        walk = self.walk
        if len(self) <= max(DENSE_UP_TO, count + SPARE_VECTORS):
            values, vectors = np.linalg.eigh(walk.toarray())
        else:
            shape = len(self), count + SPARE_VECTORS
            vectors = np.random.default_rng(seed).standard_normal(shape, np.float32)
            damp_below = 0.5
            for _ in range(FILTER_ROUNDS):
                centre, radius = (damp_below - 1) / 2, (damp_below + 1) / 2
                before, vectors = vectors, (walk @ vectors - centre * vectors) / radius
                for _ in range(FILTER_DEGREE - 1):
                    stepped = (walk @ vectors - centre * vectors) * (2 / radius)
                    before, vectors = vectors, stepped - before
                basis = np.linalg.qr(vectors)[0]
                values, rotation = np.linalg.eigh(basis.T @ (walk @ basis))
                vectors, damp_below = basis @ rotation, max(0.5, float(values[0]))
        return 1 - values[::-1][:count], vectors[:, ::-1][:, :count]


def normalised_cut(flows: NDArray[np.float64], toll: float) -> float:
    """The share of each part's edges that leave it, summed over the parts.

    Every part pays a `toll` as if it leaked that much more. Without it, a handful of near copies
    with no edge to the rest would be the cheapest cluster of all.
    """
    volumes = flows.sum(1)
    return float(np.sum((volumes - flows.diagonal() + toll) / volumes))


def modularity(flows: NDArray[np.float64]) -> float:
    """The share of all edges that stay inside a part, less the share that chance would give."""
    shares = flows / flows.sum()
    return float(shares.trace() - np.square(shares.sum(1)).sum())


def overlaps(partition: Partition, other: Partition, count: int) -> NDArray[np.float64]:
    """For each of `count` parts: 1 if the other partition has it too, and less as it is mixed."""
    both = sparse.coo_array((np.ones(len(other)), (partition, other)), (count, other.max() + 1))
    shared = both.toarray()
    found: NDArray[np.float64] = np.square(shared) @ (1 / shared.sum(0).clip(1))
    return found / shared.sum(1).clip(1)  # type: ignore[no-any-return]


def indicators(partition: Partition) -> Codes:
    """(N, P): 1 in the column of each node's part."""
    return np.eye(partition.max() + 1, dtype=np.float32)[partition]


def at_unit_length(codes: Codes) -> Codes:
    scaled: Codes = codes / np.linalg.norm(codes, axis=1, keepdims=True).clip(1e-12)
    return scaled


def _members(partition: Partition) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(partition)), partition, np.arange(len(partition) + 1)))
