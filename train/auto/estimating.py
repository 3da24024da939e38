"""How many clusters a pile has, if the user does not say."""

import numpy as np
from numpy.typing import NDArray

from ..clustering import merging
from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, at_unit_length, modularity, normalised_cut
from ..clustering.steady import SteadyDirections
from .recipe import Recipe

FIRST_REACH = 60  # of k. It doubles as needed, since each k costs an eigenvector.
SMALLEST_MEAN_SIZE = 5


def estimate_k(codes: Codes, seed: int, recipe: Recipe) -> list[int]:
    """Likely numbers of clusters, best first."""
    largest = min(recipe.largest_estimate, len(codes) // SMALLEST_MEAN_SIZE)
    if largest < 3:
        return [2]
    reach, steady = min(FIRST_REACH, largest), SteadyDirections(codes)(codes)
    while True:
        gaps, modularities = _gaps_and_modularities(codes, reach, seed)
        last = round(recipe.beyond_communities * max(modularities, key=modularities.__getitem__))
        if last < reach or reach == largest:
            break
        reach = min(2 * reach, largest)
    steady_gaps = _gaps_and_modularities(steady, reach, seed)[0]

    def evidence(k: int) -> float:
        gap = max(gaps[k], steady_gaps.get(k, 0))
        return float(gap * modularities[k] ** recipe.modularity_power * k**recipe.lean_to_more)

    return sorted((k for k in gaps if k <= last), key=evidence, reverse=True) or [2]


def _gaps_and_modularities(
    codes: Codes, reach: int, seed: int
) -> tuple[dict[int, float], dict[int, float]]:
    """By k. At a wide gap, one more cut costs far more than the last one did."""
    graph = Graph(codes, int(np.clip(len(codes) / reach / 2.5, 8, 30)))
    values, vectors = graph.spectrum(reach + 10, seed)
    count = min(3 * reach, len(codes) // 3)
    pieces = graph.smoothed(k_means_labels(at_unit_length(vectors), count, seed, restarts=1))
    flows = graph.flows(pieces)
    cuts = np.full(len(flows), np.inf)  # of 1, 2, ... parts
    modularities = dict.fromkeys(range(1, len(flows) + 1), 1e-3)
    for power in (1, 0.5):
        for _, (joined,) in merging.by_edges(flows, power):
            k = len(joined)
            cuts[k - 1] = min(cuts[k - 1], normalised_cut(joined, graph.node_weight / 2))
            modularities[k] = max(modularities[k], modularity(joined))
    ks = range(2, min(reach, len(cuts) - 1) + 1)
    return {
        k: _jump(np.diff(cuts), k, 0.02) * _jump(values[1:], k, 0.005) for k in ks
    }, modularities


def _jump(costs: NDArray[np.floating], k: int, floor: float) -> float:
    """The next two splits' cost over the last two's. `costs[i]` leads from i + 1 parts to i + 2."""
    after, before = costs[k - 1 : k + 1].mean(), costs[max(0, k - 3) : k - 1].mean()
    return float((max(after, 0) + floor) / (max(before, 0) + floor))
