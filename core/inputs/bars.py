"""Black bars round a picture, as video and resizing tools leave them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

BLACK = 24  # of 255, on average over a line: video's black is 16
SPECKLED = 64  # JPEG leaves brighter specks beside an edge
STRAIGHT = 0.5  # the share of an edge that must be lit
BLUR = 3  # lines, over which resampling spreads an edge
CAPTION = 0.15  # the share of a bar that letters may light
SMALL = 64  # pixels
SMALLEST = 0.1  # of the frame's area

Box = tuple[int, int, int, int]  # left, top, right, bottom


def inside_bars(image: Image.Image | NDArray[np.uint8]) -> Box | None:
    """A bar ends in a straight edge. The dark round a cell or a star does not, and so stays."""
    if isinstance(image, Image.Image):
        right, bottom = image.width - 1, image.height - 1
        corners = [image.getpixel((x, y)) for x in (0, right) for y in (0, bottom)]
        if np.count_nonzero(np.reshape(np.array(corners), (4, -1)).max(1) <= SPECKLED) < 2:
            return None
    # JPEG lets colour bleed into a bar, but hardly any brightness.
    light = np.asarray(image.convert("L")) if isinstance(image, Image.Image) else image.max(2)
    light = _without_captions(light)
    down, across = _lit(light), _lit(light.T)
    inner = light[down, across]
    if inner.size == light.size or inner.size < SMALLEST * light.size:
        return None
    height, width = light.shape
    top, bottom = _if_straight(inner, down, height, width)
    left, right = _if_straight(inner.T, across, width, height)
    return left, top, right, bottom


def _without_captions(light: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A time stamp or a subtitle in a bar is part of that bar."""
    light = light.copy()
    for lines in (light, light[::-1], light.T, light.T[::-1]):  # from each side inwards
        shares = np.mean(lines > BLACK, 1)
        edge = int(np.argmax(shares > STRAIGHT))
        if edge > BLUR and max(shares[edge - BLUR], shares[:edge].mean()) < CAPTION:
            lines[: edge - BLUR + 1] = 0
    return light


def _lit(lines: NDArray[np.uint8]) -> slice:
    lit = np.flatnonzero((lines.mean(1) > BLACK) | (lines.max(1) > SPECKLED))
    return slice(int(lit[0]), int(lit[-1]) + 1) if len(lit) else slice(0, 0)


def _if_straight(inner: NDArray[np.uint8], lit: slice, count: int, length: int) -> tuple[int, int]:
    depth = min(BLUR, 1 + len(inner) // 100)
    edges = [inner[:depth]] * (lit.start > 0) + [inner[-depth:]] * (lit.stop < count)
    # In a small picture any stroke makes a straight edge, so there it must cross the whole frame.
    needed = STRAIGHT * inner.shape[1] if length >= SMALL else 0.9 * length
    is_straight = any(np.count_nonzero(edge.max(0) > BLACK) > needed for edge in edges)
    return (lit.start, lit.stop) if is_straight else (0, count)
