"""An image's darkest and brightest values, without stuck pixels and marks for "no data"."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ImageError

LOOKED_AT = 128 * 128  # pixels
FAR = 2  # times the span of an image's other values
MOST_STUCK = 0.05  # of the pixels: enough for a dead column in a small image
LOW_MARKS = -999  # and below: such values may stand for "no data"
SPECKS = 0.001  # of the pixels may be stuck in clumps

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Extremes:
    low: Values  # (C,)
    high: Values
    sample: Values  # (pixels, C), within those

    @classmethod
    def of(cls, image: NDArray[Any]) -> "Extremes":
        """From (H, W, C)."""
        step = 1 + isqrt(image.shape[0] * image.shape[1] // LOOKED_AT)
        planes = np.ascontiguousarray(image.transpose(2, 0, 1))
        low, high = planes.min((1, 2)).astype(np.float64), planes.max((1, 2)).astype(np.float64)
        if not np.isfinite(high - low).all():
            raise ImageError("holds NaN or infinite values")
        for band in np.flatnonzero((low <= LOW_MARKS) | (high == 0xFFFF) | (high > 1e30)):
            planes = planes.copy() if np.shares_memory(planes, image) else planes
            low[band], high[band] = _fill_gaps(planes[band], low[band], high[band])

        dark, bright = _of_patches(planes, step)
        reach = FAR * np.maximum(bright - dark, 0)
        dark, bright = np.minimum(dark, bright) - reach, np.maximum(dark, bright) + reach
        for band in np.flatnonzero((low < dark) | (high > bright)):
            plane = planes[band]
            others = plane[(plane >= dark[band]) & (plane <= bright[band])]
            # Where every patch is alike, thin lines are all that the image shows.
            most = max(1, MOST_STUCK * plane.size) if reach[band] else 1
            if others.size and plane.size - others.size <= most:
                low[band], high[band] = others.min(), others.max()
        return cls(low, high, planes[:, ::step, ::step].reshape(len(planes), -1).T.clip(low, high))


def _of_patches(planes: NDArray[Any], step: int) -> tuple[Values, Values]:
    """How dark and how bright a whole patch of 2 x 2 gets. A stuck pixel stands alone."""
    if min(planes.shape[1:]) < 2:
        planes = planes.repeat(2, 1).repeat(2, 2)
    halves = slice(None, -1, step), slice(1, None, step)
    corners = np.stack([planes[:, y, x] for y in halves for x in halves]).reshape(
        4, len(planes), -1
    )
    rank = int(SPECKS * corners.shape[2])
    dark = np.partition(corners.max(0), rank)[:, rank]
    bright = np.partition(corners.min(0), -1 - rank)[:, -1 - rank]
    return dark.astype(np.float64), bright.astype(np.float64)


def _fill_gaps(plane: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    """Marks such as -9999 lie far from all real values, over any area. They get the nearest."""
    inner = plane[(plane > low) & (plane < high)]
    if not inner.size or not (span := float(inner.max()) - float(inner.min())):
        return low, high
    if low <= LOW_MARKS and float(inner.min()) - low > FAR * span:
        low = float(np.maximum(plane, inner.min(), out=plane).min())
    if (high == 0xFFFF or high > 1e30) and high - float(inner.max()) > FAR * span:
        high = float(np.minimum(plane, inner.max(), out=plane).max())
    return low, high
