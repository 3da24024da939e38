"""How many clusters a pile has, if the user does not say."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..clustering import merging
from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, at_unit_length, modularity, normalised_cut
from ..clustering.steady import SteadyDirections
from .recipe import Recipe

FIRST_REACH = 60  # of k. It doubles as needed, since each k costs an eigenvector.
SMALLEST_MEAN_SIZE = 5
APART = 3e-4  # an eigenvalue below it stands for a part with next to no edges to the rest
PLATEAU_POWER = 120  # so that a modularity within 1% of the highest counts
DRAWS = 3  # of the pieces; one alone has gaps by chance


class _Evidence(NamedTuple):
    gaps: dict[int, float]  # by k. At a wide one, the next cut costs far more than the last did.
    modularities: dict[int, float]
    islands: int


def estimate_k(codes: Codes, seed: int, recipe: Recipe) -> list[int]:
    """Likely numbers of clusters, best first."""
    largest = min(recipe.largest_estimate, len(codes) // SMALLEST_MEAN_SIZE)
    if largest < 3:
        return [2]
    reach, steady = min(FIRST_REACH, largest), SteadyDirections(codes)(codes)
    while True:
        gaps, modularities, islands = _evidence_in(codes, reach, seed)
        if max(modularities, key=modularities.__getitem__) < 0.8 * reach or reach == largest:
            break
        reach = min(2 * reach, largest)
    if not gaps:
        return [2]
    steady_gaps, highest = _evidence_in(steady, reach, seed).gaps, max(modularities.values())

    def evidence(k: int) -> float:
        gap = max(gaps[k], steady_gaps.get(k, 0))
        fit = (modularities[k] / highest) ** recipe.modularity_power
        return float(max(gap * fit, min(gap, recipe.island_gap) if k <= islands else 0))

    ranked = sorted(gaps, key=lambda k: (evidence(k), k), reverse=True)
    if evidence(ranked[0]) > recipe.chance_gap:
        return ranked
    # Modularity is nearly level at its top, and the more the parts blend, the more it overcounts.
    plateau = [(modularities[k] / highest) ** PLATEAU_POWER + 1e-300 for k in gaps]
    middle = np.exp(np.average(np.log(list(gaps)), weights=plateau))
    return list(dict.fromkeys([max(2, round(middle * highest)), *ranked]))


def _evidence_in(codes: Codes, reach: int, seed: int) -> _Evidence:
    graph = Graph(codes, int(np.clip(len(codes) / reach / 2.5, 8, 30)))
    values, vectors = graph.spectrum(reach + 10, seed)
    count = min(3 * reach, len(codes) // 3)
    draws = []
    for draw in range(DRAWS):
        pieces = graph.smoothed(k_means_labels(at_unit_length(vectors), count, seed + draw, 1))
        draws.append(_best_merges(graph.flows(pieces), graph.node_weight / 2))
    fewest = min(map(len, draws))
    cuts, modularities = np.mean([one[:fewest] for one in draws], 0).T
    ks = range(2, min(reach, fewest - 1) + 1)
    gaps = {k: _jump(np.diff(cuts), k, 0.02) * _jump(values[1:], k, 0.005) for k in ks}
    return _Evidence(gaps, dict(enumerate(modularities.tolist(), 1)), int(np.sum(values < APART)))


def _best_merges(flows: NDArray[np.float64], toll: float) -> NDArray[np.float64]:
    """(P, 2): the lowest normalised cut and the highest modularity, of 1, 2, ... parts."""
    best = np.tile([np.inf, 1e-3], (len(flows), 1))
    for power in (1, 0.5):
        for _, (joined,) in merging.by_edges(flows, power):
            row = best[len(joined) - 1]
            row[:] = min(row[0], normalised_cut(joined, toll)), max(row[1], modularity(joined))
    return best


def _jump(costs: NDArray[np.floating], k: int, floor: float) -> float:
    """The next two splits' cost over the last two's. `costs[i]` leads from i + 1 parts to i + 2."""
    after, before = costs[k - 1 : k + 1].mean(), costs[max(0, k - 3) : k - 1].mean()
    return float((max(after, 0) + floor) / (max(before, 0) + floor))
