"""An image's own values, with what its file says of them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import ImageError

MAX_PIXELS = 256_000_000  # the largest phone sensors give 200 million
MAX_SIDE = 1_000_000  # resizing takes memory in proportion to the side
BYTES_A_PIXEL = 8  # of the limit, for all bands and frames: what 16-bit RGBA takes


@dataclass(frozen=True)
class Raster:
    values: NDArray[Any]  # (H, W, C)
    # "picture": grey, or RGB in the first three. "bare": nothing says what the channels are.
    holds: Literal["picture", "bands", "bare"]
    alpha: NDArray[Any] | None = None  # (H, W)
    is_premultiplied: bool = False
    is_negative: bool = False  # white is the low end, in a type with no highest value to count from

    @property
    def count(self) -> int:
        return int(self.values.shape[2])


Picture = Image.Image | Raster  # the first is 8-bit L, RGB or RGBA


def as_raster(picture: Picture) -> Raster:
    if isinstance(picture, Raster):
        return picture
    values = np.atleast_3d(np.asarray(picture))
    return Raster(values[..., :3], "picture", values[..., 3] if picture.mode == "RGBA" else None)


def check_size(width: int, height: int, max_pixels: int, all_bytes: int = 0) -> None:
    if width * height > max_pixels:
        raise ImageError(f"larger than the limit of {max_pixels:,} pixels")
    if max(width, height) > MAX_SIDE:
        raise ImageError(f"{width:,} x {height:,} is over the limit of {MAX_SIDE:,} pixels a side")
    if all_bytes > (limit := BYTES_A_PIXEL * max_pixels):
        raise ImageError(f"its bands and frames are larger than the limit of {limit:,} bytes")


def turned(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    """Upright by an EXIF or TIFF orientation. One that is not from 1 to 8 says nothing."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values
