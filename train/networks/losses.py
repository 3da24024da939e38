"""Losses that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional


def mean_squared_error(values: Tensor, targets: Tensor) -> Tensor:
    """(N,) squared differences averaged over each sample's elements: eq. 6 and eq. 7.

    The paper prints sums. With those, the pixels outweigh the code and clustering barely moves.
    """
    return (values - targets).square().flatten(1).mean(1)


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Each of the 2B unit vectors must pick out its partner from all the others."""
    both = torch.cat([first, second])
    logits = (both @ both.T / temperature).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(both), device=both.device).roll(len(first))
    return functional.cross_entropy(logits, partners)
