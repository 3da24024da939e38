"""DEC's self-training: soft assignments Q, the sharper target P, and the divergence of the two."""

import torch
from torch import Tensor

from .head import squared_distances


def soft_assignments(codes: Tensor, centroids: Tensor) -> Tensor:
    """Q, (N, K): a Student-t kernel, with each row summing to 1."""
    return _rows_to_one(1 / (1 + squared_distances(codes.float(), centroids)))


def sharpened(assignments: Tensor, by_frequency: bool = True) -> Tensor:
    """P. Dividing by a cluster's soft size keeps the large ones from taking everything."""
    return _rows_to_one(assignments.square() / (assignments.sum(0) if by_frequency else 1))


def divergence(target: Tensor, assignments: Tensor) -> Tensor:
    """KL(P || Q), summed over clusters and averaged over samples."""
    return divergences(target, assignments).mean()


def divergences(target: Tensor, assignments: Tensor) -> Tensor:
    """(N,)."""
    return (torch.xlogy(target, target) - target * assignments.log()).sum(1)


def _rows_to_one(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True)
