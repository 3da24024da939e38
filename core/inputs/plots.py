"""A vector as a small plot, so that like vectors look alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

MOST_BARS = 40  # a longer vector is a line
LINEAR_UP_TO = 8  # times the median size. Beyond it, one huge column would flatten the others.
INK, AXIS = "#2456c9", "#b9c0ca"


def plot_of(vector: NDArray[np.float32], side: int) -> Image.Image:
    sizes, room = np.abs(vector[vector != 0].astype(np.float64)), 2 * side  # halved, to smooth it
    values: NDArray[Any] = np.arcsinh(
        vector / (LINEAR_UP_TO * np.median(sizes) if len(sizes) else 1)
    )
    has_bars = len(values) <= MOST_BARS
    values = np.r_[values, 0]
    span = values if has_bars else values[:-1]
    *heights, zero = room * (0.92 - 0.84 * (values - span.min()) / (np.ptp(span) or 1))
    lefts, step = np.linspace(0.05 * room, 0.95 * room, len(heights), False, retstep=True)
    pen = ImageDraw.Draw(plot := Image.new("RGB", (room, room), "white"))
    if 0 <= zero <= room:
        pen.line([0, zero, room, zero], AXIS, 2)
    if has_bars:
        for left, height in zip(lefts, heights, strict=True):
            pen.rectangle([left, min(height, zero), left + 0.75 * step, max(height, zero)], INK)
    else:
        pen.line(np.c_[lefts, heights].ravel().tolist(), INK, 3)
    return plot.reduce(2)
