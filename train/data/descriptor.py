"""A fixed description of small images or vectors, good enough to find near neighbours."""

import math
from dataclasses import dataclass

import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn import functional

from .training_set import TrainingSet

SIDE = 28
ORIENTATIONS = 8
CELLS = 7
MOST_PLANES = 16  # of more bands, neighbours are averaged
FIT_ON = 4000
EXACT_UP_TO = 1024  # columns


@dataclass(frozen=True)
class Descriptor:
    """The summary of every method uses these values, and so does `auto`'s recipe."""

    size: int = 64  # principal components: the later ones are mostly noise
    gradients: bool = True  # their histograms tell shapes apart better than pixels do
    as_is_weight: float = 0.5  # beside the straightened copy, which loses slant and size
    # Of a vector's usual length. One more, constant coordinate keeps a cluster at the centre
    # from being spread over the sphere.
    lift: float = 0.5

    def of_view(self, data: TrainingSet, view: int, among: Tensor | None = None) -> Tensor:
        """Unit vectors, for the samples that have the view. The rows `among` decide the axes."""
        rows = data.rows_with(view) if among is None else among
        rows = rows[:: -(-len(rows) // FIT_ON)]
        if data.is_images(view):
            return self.of_images(data.values(view), view in data.of_bands, data.views[view][rows])
        mean, axes = principal_axes(data.inputs(view, rows), self.size)
        reduced = data.map(lambda features: (features - mean) @ axes, view)
        lift = self.lift * float(reduced.norm(dim=1).median()) or 1.0
        return functional.normalize(functional.pad(reduced, (0, 1), value=lift))

    def of_images(
        self, pixels: Tensor, are_bands: bool = False, sample: Tensor | None = None
    ) -> Tensor:
        """uint8 (N, H, W, C) to (N, size): the main components of gradient histograms."""

        def features(part: Tensor) -> Tensor:
            if not self.gradients:
                return part.flatten(1).float()
            return _features(part, are_bands, self.as_is_weight)

        sample = pixels[:: -(-len(pixels) // FIT_ON)] if sample is None else sample
        mean, axes = principal_axes(torch.cat(list(map(features, sample.split(256)))), self.size)
        reduced = torch.cat([(features(part) - mean) @ axes for part in pixels.split(256)])
        return functional.normalize(reduced)


def principal_axes(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean, (D,), and the `count` directions of most variance, (D, count)."""
    mean = rows.mean(0)
    if rows.shape[1] > EXACT_UP_TO:
        axes = randomized_svd((rows - mean).cpu().numpy(), count, random_state=0)[2]
        return mean, torch.from_numpy(axes.T).to(rows)
    centred = (rows - mean).double()
    return mean, torch.linalg.eigh(centred.T @ centred)[1][:, -count:].flip(1).float()


def _features(pixels: Tensor, are_bands: bool, as_is_weight: float) -> Tensor:
    images = pixels.permute(0, 3, 1, 2).float() / 255
    # Colours show one shape, and bands may each show their own.
    count = min(images.shape[1], MOST_PLANES) if are_bands else 1
    parts = []
    for bands in images.tensor_split(count, 1):
        grey = functional.interpolate(
            bands.mean(1, True), (SIDE, SIDE), mode="bilinear", antialias=True
        )
        shapes = (
            _gradient_histograms(_straightened(grey)),
            as_is_weight * _gradient_histograms(grey),
        )
        parts += [one / math.sqrt(count) for one in shapes]
    if images.shape[1] > 1:  # gradients of brightness say nothing of colour
        tint = functional.adaptive_avg_pool2d(images - images.mean(1, True), 4)
        parts.append(tint.flatten(1) / 2)
    return torch.cat(parts, 1)


def _straightened(grey: Tensor) -> Tensor:
    """Centre the ink, undo its slant, and bring it to one size, all by its moments."""
    edges = [grey[..., 0, :], grey[..., -1, :], grey[..., 0], grey[..., -1]]
    paper = torch.cat(edges, 2).quantile(0.5, dim=2)[..., None, None]
    ink = (grey - paper).abs()[:, 0] + 1e-6
    ink = ink / ink.sum((1, 2), keepdim=True)
    axis = (torch.arange(SIDE, device=grey.device) + 0.5) * 2 / SIDE - 1

    def mean(values: Tensor) -> Tensor:
        return (ink * values).sum((1, 2), keepdim=True)

    centre_x, centre_y = mean(axis), mean(axis[:, None])
    x, y = axis - centre_x, axis[:, None] - centre_y
    height = mean(y * y) + 1e-3
    slant = (mean(x * y) / height).clamp(-1, 1)
    width = mean((x - slant * y) ** 2) + 1e-3
    tall = 2.4 * torch.maximum(height, width).sqrt()
    wide = (2.4 * width.sqrt() * tall).sqrt()  # halfway: a thin stroke must stay thin
    grid_y = (centre_y + tall * axis[:, None]).expand(-1, SIDE, SIDE)
    grid_x = centre_x + wide * axis + slant * tall * axis[:, None]
    grid = torch.stack([grid_x, grid_y], 3)
    return functional.grid_sample(grey - paper, grid, align_corners=False)


def _gradient_histograms(grey: Tensor) -> Tensor:
    sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]], device=grey.device)
    padded = functional.pad(grey, (1, 1, 1, 1), "replicate")
    across, down = functional.conv2d(padded, torch.stack([sobel, sobel.T])[:, None]).unbind(1)
    strength = torch.hypot(across, down)[:, None]
    place = (torch.atan2(down, across)[:, None] / math.tau + 1) * ORIENTATIONS
    below, share = place.long(), place.frac()
    planes = grey.new_zeros(len(grey), ORIENTATIONS, SIDE, SIDE)
    planes.scatter_(1, below % ORIENTATIONS, strength * (1 - share))
    planes.scatter_(1, (below + 1) % ORIENTATIONS, strength * share)
    cell = SIDE / CELLS
    pixel_at = torch.arange(SIDE, device=grey.device) + 0.5
    cell_at = (torch.arange(CELLS, device=grey.device) + 0.5) * cell
    window = torch.exp(-2 * ((pixel_at[:, None] - cell_at) / cell) ** 2)  # Gaussian, half a cell
    return functional.normalize((window.T @ (planes @ window)).sqrt().flatten(1))
