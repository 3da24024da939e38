"""Changes to an input that should leave its code alone."""

import torch
from torch import Tensor

from .recipe import Recipe


def distorted(inputs: Tensor, generator: torch.Generator, recipe: Recipe) -> Tensor:
    """Images are warped. In vectors, some features come from another sample."""
    if inputs.ndim == 4:
        return recipe.distortion(inputs, generator)
    share = min(recipe.most_swapped, inputs.shape[1] / recipe.features_to_swap_all)
    swapped = torch.rand(inputs.shape, generator=generator).to(inputs.device) < share
    return torch.where(swapped, inputs.roll(1, 0), inputs)
