"""From codes to k groups: several proposals, and a label-free score that picks one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, Partition, normalised_cut
from .recipe import Recipe


def group(
    codes: Codes, learned: Codes, k: int, seed: int, recipe: Recipe
) -> tuple[Partition, Graph]:
    """The graph is built on `codes`. `learned` is the part of them that the encoder gives."""
    graph = Graph(
        codes, int(np.clip(len(codes) / k / recipe.members_a_neighbour, *recipe.neighbours))
    )
    if not recipe.graph:
        return k_means_labels(learned, k, seed, restarts=10), graph
    _, vectors = graph.spectrum(max(30, min(3 * k, k + 100)), seed)
    pieces = _pieces(vectors, max(k, min(max(50, min(5 * k, k + 500)), len(codes) // 4)), seed)
    proposals = [
        k_means_labels(normalize(graph.averaged(graph.averaged(learned))), k, seed, restarts=10),
        k_means_labels(normalize(vectors[:, :k]), k, seed, restarts=4),
    ]
    for power in (1, 0.5):
        merges = _merges(graph.flows(pieces), power)
        proposals.append(next(one for one in merges if one.max() < k)[pieces])

    proposals = [graph.smoothed(one) for one in proposals]
    flows = [graph.flows(one) for one in proposals]
    cut_share = np.median([1 - one.trace() / one.sum() for one in flows])
    is_blended = cut_share > recipe.blended_above
    space, weight = (
        (learned, recipe.blended_compactness) if is_blended else (codes, recipe.compactness)
    )
    toll = graph.node_weight
    costs = [
        (k - len(flow), normalised_cut(flow, toll) * _scatter(space, proposal) ** weight)
        for proposal, flow in zip(proposals, flows, strict=True)
    ]
    return proposals[costs.index(min(costs))], graph


def estimate_k(codes: Codes, seed: int, recipe: Recipe) -> list[int]:
    """Likely numbers of clusters, best first: those after which one more cut costs far more."""
    largest = min(recipe.largest_estimate, len(codes) // 8)
    if largest < 3:
        return [2]
    graph = Graph(codes, int(np.clip(len(codes) / 150, 8, 30)))
    values, vectors = graph.spectrum(largest + 10, seed)
    pieces = graph.smoothed(_pieces(vectors, min(3 * largest, len(codes) // 4), seed))
    flows = graph.flows(pieces)
    cuts = np.full(len(flows), np.inf)  # for 1, 2, ... parts
    for power in (1, 0.5):
        for owners in _merges(flows, power):
            members = np.eye(owners.max() + 1)[owners]
            cut = normalised_cut(members.T @ flows @ members, graph.node_weight / 2)
            cuts[owners.max()] = min(cuts[owners.max()], cut)

    def jump(costs: NDArray[np.floating], k: int, floor: float) -> float:
        """`costs[i]` is that of going from i + 1 parts to i + 2."""
        after, before = costs[k - 1 : k + 1].mean(), costs[max(0, k - 3) : k - 1].mean()
        return float((max(after, 0) + floor) / (max(before, 0) + floor))

    def evidence(k: int) -> float:
        return jump(np.diff(cuts), k, 0.02) * jump(values[1:], k, 0.005)

    return sorted(range(2, min(largest, len(cuts) - 1) + 1), key=evidence, reverse=True) or [2]


def _pieces(vectors: Codes, count: int, seed: int) -> Partition:
    return k_means_labels(normalize(vectors), count, seed, restarts=1)


def _merges(flows: NDArray[np.float64], power: float) -> Iterator[Partition]:
    """Each piece's owner, after each joining of the two parts with most edges for their sizes."""
    owners, flows = np.arange(len(flows)), flows.copy()
    yield owners
    while len(flows) > 1:
        sizes = flows.sum(1) ** power
        affinity = (flows + 1e-3) / np.outer(sizes, sizes)  # with no edge left, small parts join
        np.fill_diagonal(affinity, -1)
        kept, gone = sorted(np.unravel_index(affinity.argmax(), affinity.shape))
        flows[kept] += flows[gone]
        flows[:, kept] += flows[:, gone]
        flows = np.delete(np.delete(flows, gone, 0), gone, 1)
        owners = np.where(owners == gone, kept, owners - (owners > gone))
        yield owners


def _scatter(codes: Codes, partition: Partition) -> float:
    """The mean squared distance from a code to its part's mean."""
    parts = (codes[partition == part] for part in range(partition.max() + 1))
    return sum(float(part.var(0).sum()) * len(part) for part in parts) / len(codes)
