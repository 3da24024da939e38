"""Placing centroids and assigning codes to them."""

import warnings

import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from torch import Tensor

from .head import squared_distances


def k_means(codes: Tensor, count: int, seed: int, restarts: int = 20) -> Tensor:
    # Threads add their sums in the order that they finish, which would unseat the seed.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # empty clusters are handled by callers
        fitted = KMeans(count, n_init=restarts, random_state=seed).fit(codes.cpu().numpy())
    return torch.from_numpy(fitted.cluster_centers_).to(codes)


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
