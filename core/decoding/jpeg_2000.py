"""JPEG 2000 at its full depth. Pillow would keep only the high bits of deep colours."""

import re
import struct
from typing import IO, Any

from numpy.typing import NDArray

from .memory import claim
from .raster import check_size

BYTES_A_VALUE = 16  # OpenJPEG's own two copies, and those of scaling
BYTES_A_TILE = 4096  # for each component, however few pixels it has

_SIZE = re.compile(rb"\xff\x4f\xff\x51\x00(?=.{3}(.{34}))", re.DOTALL)  # the markers SOC and SIZ


def read_jpeg_2000(stream: IO[bytes], max_pixels: int) -> NDArray[Any]:
    import imagecodecs

    stream.seek(0)
    content, needed = stream.read(), 0
    for found in _SIZE.finditer(content):  # a container's own boxes may say otherwise
        right, bottom, left, top, across, down, x, y, count = struct.unpack(">8IH", found[1])
        values = (right - left) * (bottom - top) * count
        if values > 0 and across and down and count <= 16384:
            tiles = -((x - right) // across) * -((y - bottom) // down) * count
            check_size(right - left, bottom - top, max_pixels, 2 * values + BYTES_A_TILE * tiles)
            needed = max(needed, BYTES_A_VALUE * values + BYTES_A_TILE * tiles)
    claim(needed)
    decoded: NDArray[Any] = imagecodecs.jpeg2k_decode(content, planar=False, numthreads=1)
    return decoded
