"""Random affine distortions of a whole batch in one call."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Distortion:
    """Each amount is drawn for each image, uniformly between minus and plus its limit."""

    degrees: float = 10.0
    shift: float = 0.1  # share of the side
    zoom: float = 0.0  # for each axis on its own
    shear: float = 0.0

    def __call__(self, images: Tensor, generator: torch.Generator) -> Tensor:
        count, _, height, width = images.shape
        draws = torch.rand(6, count, generator=generator) * 2 - 1
        angle = draws[0] * math.radians(self.degrees)
        shift_x, shift_y = draws[1:3] * 2 * self.shift  # the sampling grid spans -1..1
        zoom_x, zoom_y = 1 + draws[3:5] * self.zoom
        shear = draws[5] * self.shear
        cos, sin, aspect = angle.cos(), angle.sin(), height / width
        top = [cos * zoom_x, (shear * cos - sin) * zoom_y * aspect, shift_x]
        bottom = [sin * zoom_x / aspect, (shear * sin + cos) * zoom_y, shift_y]
        matrices = torch.stack(top + bottom, dim=1).view(count, 2, 3)
        matrices = matrices.to(images.device, non_blocking=True)  # or each step waits for the GPU
        grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
        # Zero fill would paint grey borders on images scaled to -1..1.
        moved = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return moved.to(memory_format=torch.channels_last)
