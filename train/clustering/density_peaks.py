"""DDC's clustering of a two-dimensional map, in memory that grows linearly."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

Points = NDArray[np.float64]

BLOCK = 512


def density_peaks(points: Points, ratio: float, k: int | None) -> NDArray[np.int64]:
    """Each point's cluster. Their number is found, unless `k` is given."""
    cutoff = ratio * sum(block.sum() for block in _distances(points)) / len(points) ** 2  # d_c
    density = np.concatenate(
        [np.exp(-((block / cutoff) ** 2)).sum(1) - 1 for block in _distances(points)]
    )
    order = np.argsort(-density, kind="stable")
    points, density = points[order], density[order]  # from here, denser points come first
    parent, gap = _nearest_denser(points)
    is_peak = (density > density.mean()) & (gap > cutoff)
    is_peak[0] = True
    if k and is_peak.sum() < k:
        is_peak[np.argsort(np.where(is_peak, -np.inf, -density * gap))[:k]] = True

    local = is_peak.cumsum() - 1
    for row in np.flatnonzero(~is_peak):
        local[row] = local[parent[row]]
    is_core = is_peak | (density > (np.bincount(local, density) / np.bincount(local))[local])
    cores = [points[is_core & (local == one)] for one in range(is_peak.sum())]
    clusters: NDArray[np.int64] = _merged(cores, cutoff, k)[local][order.argsort()]
    return clusters


def _distances(points: Points) -> Iterator[Points]:
    return (cdist(points[at : at + BLOCK], points) for at in range(0, len(points), BLOCK))


def _nearest_denser(points: Points) -> tuple[NDArray[np.int64], Points]:
    parents, gaps = [], []
    for index, block in enumerate(_distances(points)):
        block[~np.tri(len(block), len(points), index * BLOCK - 1, dtype=bool)] = np.inf
        parents.append(block.argmin(1))
        gaps.append(block.min(1))
    return np.concatenate(parents), np.concatenate(gaps)


def _merged(cores: list[Points], cutoff: float, k: int | None) -> NDArray[np.int64]:
    """Clusters whose core points lie within the cutoff join, or the nearest until k are left."""
    if len(cores) == (k or 1):
        return np.arange(len(cores))
    trees = enumerate(map(KDTree, cores))
    gaps = [tree.query(other)[0].min() for index, tree in trees for other in cores[index + 1 :]]
    joins = linkage(gaps, "single")
    owners: NDArray[np.int64] = cut_tree(joins, k or 1 + int(np.sum(joins[:, 2] >= cutoff)))[:, 0]
    return owners
