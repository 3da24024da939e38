"""Telling an 8-bit mask, whose values are classes, from a picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..decoding.formats import LOSSY_FORMATS
from ..decoding.raster import Picture, Raster
from .levels import DIM

VOID = 255  # in a mask, for pixels of no class


def could_be_mask(picture: Picture) -> bool:
    """Say whether low values could be a mask's. In a JPEG, they are a photograph of the dark."""
    if isinstance(picture, Raster):
        return picture.alpha is None or bool(picture.alpha.min() == picture.alpha.max())
    is_opaque = picture.mode != "RGBA" or picture.getchannel("A").getextrema() == (255, 255)
    return is_opaque and picture.format not in LOSSY_FORMATS


def peak_of(values: NDArray[np.uint8]) -> int:
    """Give the highest value. A void does not count, where it is smaller than a mask's classes."""
    peak = int(values.max())
    if peak == VOID and 0 < (below := int(values.max(where=values < VOID, initial=0))) <= DIM:
        voids = np.count_nonzero(values == VOID)
        return below if np.count_nonzero(values) - voids > voids else peak
    return peak


def least_peak(images: Image.Image | NDArray[np.uint8]) -> int:
    """Bound from below, and quickly, the peak of one picture or of each in a batch.

    A black picture stays black on any scale, and so counts as 255.
    """
    if isinstance(images, np.ndarray):
        peaks = (images + np.uint8(1)).max((-3, -2, -1))  # the void wraps round to 0
        return int(np.min(peaks, where=peaks > 1, initial=255)) - 1
    if images.mode == "L":
        counts = images.histogram()
        return next((value for value in range(VOID - 1, 0, -1) if counts[value]), 255)
    extremes: Any = images.getextrema()
    return int(max(high for _, high in extremes[:3])) or 255
