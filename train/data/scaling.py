"""From prepared input to what a network sees. Export traces it, so it travels in the graph."""

import numpy as np
import torch
from torch import Tensor, nn

FIT_ON = 20_000
WILD_SHARE = 0.002  # at each end of a column, so that one corrupt row cannot squash the rest
FARTHEST = 4.0  # scaled values stop here, or one corrupt row would earn a cluster of its own


def to_signed(pixels: Tensor) -> Tensor:
    """uint8 (N, H, W, C) to the networks' input: (N, C, H, W) in -1..1, channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


class PixelScaling(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return to_signed(pixels)


class FeatureScaling(nn.Module):
    """Each column gets a mean of 0 and, like a pixel, a range of 2. A constant one is ignored."""

    centre: Tensor
    factor: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("factor", torch.ones(size))

    def learn(self, features: Tensor) -> None:
        sample = features[:: 1 + len(features) // FIT_ON].cpu().numpy().astype(np.float64)
        low = np.quantile(sample, WILD_SHARE, 0, method="higher")
        high = np.quantile(sample, 1 - WILD_SHARE, 0, method="lower")
        is_rare = high <= low  # all that such a column says is in its few other values
        low, high = np.where(is_rare, sample.min(0), low), np.where(is_rare, sample.max(0), high)
        # A range that float32 rounding alone could give is no range.
        varies = high - low > np.maximum(2e-7 * np.abs(high), 1e-30)
        self.centre.copy_(torch.from_numpy(sample.clip(low, high).mean(0)))
        self.factor.copy_(torch.from_numpy(2 / np.where(varies, high - low, np.inf)))

    def forward(self, features: Tensor) -> Tensor:
        halfway = features / 2 - self.centre / 2  # the whole difference could overflow
        return (halfway * (2 * self.factor)).clamp(-FARTHEST, FARTHEST)


def scaling_for(shape: tuple[int, ...]) -> PixelScaling | FeatureScaling:
    """`shape` is that of one prepared input."""
    return FeatureScaling(shape[0]) if len(shape) == 1 else PixelScaling()
