"""Mends groups in which a large kind was cut up while small ones had to share.

The graph sees only that the pieces have no edges between them. A pretrained encoder's features say
more: before any centring, those of unrelated pictures are at right angles.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, Partition, indicators
from .recipe import Recipe

SMALLEST_HALF = 4


def rejoined(
    groups: Partition, features: Codes, graph: Graph, seed: int, recipe: Recipe
) -> Partition:
    """The two most alike join and another splits, for as long as its halves are far less alike."""

    @cache
    def halved(members: tuple[int, ...]) -> tuple[float, NDArray[np.int64]]:
        """The likeness of the halves, if there are two clean ones, and one of them."""
        rows = np.array(members)
        if len(rows) < 2 * SMALLEST_HALF:
            return np.inf, rows
        edges = graph.edges[rows]
        inner, weights = edges[:, rows], edges.sum(1)
        side = k_means_labels(features[rows], 2, seed, restarts=3) == 1
        side = inner @ side > inner @ ~side  # each follows its neighbours
        if min(side.sum(), (~side).sum()) < SMALLEST_HALF:
            return np.inf, rows
        across = (inner @ side)[~side].sum() / min(weights[side].sum(), weights[~side].sum())
        likeness = features[rows[side]].mean(0) @ features[rows[~side]].mean(0)
        return float(likeness) if across < recipe.clean_split else np.inf, rows[side]

    groups, k = groups.copy(), int(groups.max()) + 1
    for _ in range(k if k > 2 else 0):
        means = indicators(groups).T @ features / np.bincount(groups)[:, None]
        likeness = means @ means.T
        np.fill_diagonal(likeness, -np.inf)
        splits = [halved(tuple(np.flatnonzero(groups == one))) for one in range(k)]
        split = min(range(k), key=lambda one: splits[one][0])
        likeness[split] = likeness[:, split] = -np.inf
        (kept, freed), (least, half) = divmod(int(likeness.argmax()), k), splits[split]
        if likeness[kept, freed] <= recipe.rejoin_from * max(least, 0):
            break
        groups[groups == freed] = kept
        groups[half] = freed
    return groups
