"""Placing centroids and assigning codes to them."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from ..networks.head import squared_distances
from .threads import one_thread

SAMPLE = 20_000


def k_means(codes: Tensor, count: int, seed: int, restarts: int = 20) -> Tensor:
    fitted = _fit(codes.cpu().numpy(), count, seed, restarts)
    return torch.from_numpy(fitted.cluster_centers_).to(codes)


def k_means_from(codes: Tensor, centroids: Tensor) -> Tensor:
    """One run, from these centroids and in their order."""
    fitted = _fit(codes.cpu().numpy(), len(centroids), 0, 1, centroids.cpu().numpy())
    return torch.from_numpy(fitted.cluster_centers_).to(codes)


def k_means_labels(
    codes: NDArray[np.float32], count: int, seed: int, restarts: int
) -> NDArray[np.int64]:
    """Numbered without gaps. There are fewer than `count` if the codes are too few or repeat."""
    return renumbered(_fit(codes, count, seed, restarts).labels_)


def some_of(total: int, most: int = SAMPLE) -> NDArray[np.int64]:
    """Ascending rows. Even steps could meet only some of the kinds, where those take turns."""
    return np.sort(np.random.default_rng(0).choice(total, min(total, most), replace=False))


def k_means_of_sample(
    codes: NDArray[np.float32], count: int, seed: int, restarts: int
) -> NDArray[np.int64]:
    """As `k_means_labels`, with the centroids placed among a bounded sample."""
    fitted = _fit(codes[some_of(len(codes), max(SAMPLE, 4 * count))], count, seed, restarts)
    with one_thread("openmp"):
        return renumbered(fitted.predict(codes))


def _fit(
    codes: NDArray[np.float32], count: int, seed: int, restarts: int, start: object = "k-means++"
) -> KMeans:
    # Threads add their sums in the order that they finish, which would unseat the seed.
    with one_thread("openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # empty clusters are handled by callers
        return KMeans(count, init=start, n_init=restarts, random_state=seed % 2**32).fit(codes)


def nearest(codes: Tensor, centroids: Tensor) -> Tensor:
    return torch.cat([squared_distances(part, centroids).argmin(1) for part in codes.split(8192)])


def assign_leaving_none_empty(codes: Tensor, centroids: Tensor) -> Tensor:
    """Each code's nearest centroid. One that nothing is near moves onto the worst-served code."""
    for _ in range(len(centroids)):
        assigned = nearest(codes, centroids)
        sizes = assigned.bincount(minlength=len(centroids))
        if sizes.all():
            break
        centroids[sizes.argmin()] = codes[(codes - centroids[assigned]).norm(dim=1).argmax()]
    return assigned


def renumbered(labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """Number the groups from 0, with none empty."""
    return np.unique(labels, return_inverse=True)[1]
