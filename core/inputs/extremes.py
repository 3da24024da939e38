"""An image's darkest and brightest values, without stuck pixels and marks for "no data"."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError

LOOKED_AT = 128 * 128  # pixels
FAR = 2  # times the span of an image's other values
MOST_STUCK = 0.05  # of the pixels: enough for a dead column in a small image
FLATTENS = 9  # spans away, a value leaves the others a tenth of the range
SMOOTH = 0.9  # neighbours in noise differ by 1.13 deviations
SPECKS = 0.001  # of the pixels may be stuck in clumps
MOST_MISSING = 0.5  # of a band's pixels

Values = NDArray[np.float64]


def without_nan(image: NDArray[Any]) -> NDArray[Any]:
    """Give NaN, the usual mark for "no data" among floats, its band's lowest value."""
    if image.dtype.kind != "f" or not (is_missing := np.isnan(image)).any():
        return image
    if is_missing.mean((0, 1)).max() > MOST_MISSING:
        raise ImageError("holds NaN in over half of its pixels")
    return np.where(is_missing, np.nanmin(image, (0, 1)), image)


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
            raise ImageError("holds infinite values")
        for band in _with_gaps(planes[:, ::step, ::step], low, high):
            planes = planes.copy() if np.shares_memory(planes, image) else planes
            low[band], high[band] = _fill_marks(planes[band], low[band], high[band])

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


def _with_gaps(planes: NDArray[Any], low: Values, high: Values) -> NDArray[np.intp]:
    """The bands whose lowest or highest value lies far from all the others."""
    values = planes.reshape(len(planes), -1).astype(np.float64)
    is_inner = (values > low[:, None]) & (values < high[:, None])
    spans = values.max(1, initial=-np.inf, where=is_inner) - values.min(
        1, initial=np.inf, where=is_inner
    )
    return np.flatnonzero((spans > 0) & (high - low > (1 + FAR) * spans))


def _fill_marks(plane: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    """One value far from all others, over any area, marks dead lines or "no data".

    It gets the nearest real one. But a plain shape on a ground of mere noise is the picture itself.
    """
    is_inner = (plane > low) & (plane < high)
    inner = plane[is_inner].astype(np.float64)
    least, most = float(inner.min()), float(inner.max())
    shows_something = np.abs(np.diff(inner)).mean() < SMOOTH * inner.std()

    def is_mark(value: float, gap: float) -> bool:
        if value <= -999 or value in (9999, 0x7FFF, 0xFFFF) or value > 1e30:
            return gap > FAR * (most - least)
        return bool(
            gap > FLATTENS * (most - least)
            and shows_something
            and is_inner.mean() > 0.1
            and np.mean(plane == value) < 0.5
        )

    if is_mark(low, least - low):
        np.maximum(plane, plane.dtype.type(low := least), out=plane)
    if is_mark(high, high - most):
        np.minimum(plane, plane.dtype.type(high := most), out=plane)
    return low, high
