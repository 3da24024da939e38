"""JPEG XL, whose decoder cannot tell an image's size before it has decoded it all."""

from typing import IO, Any

from numpy.typing import NDArray

from ..errors import ImageError
from .memory import claim_values
from .raster import check_size

_CODESTREAM = b"\xff\x0a"
_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))  # width to height


def read_jpeg_xl(stream: IO[bytes], max_pixels: int) -> NDArray[Any]:
    """Decode the first frame, upright."""
    import imagecodecs

    content = stream.read()
    width, height = _size_in(_start_of_codestream(content))
    check_size(width, height, max_pixels)
    claim_values(width * height, 4, 4)  # libjxl works in floats
    values: NDArray[Any] = imagecodecs.jpegxl_decode(content, index=0, numthreads=1)
    return values[0] if values.ndim == 4 else values


def _start_of_codestream(content: bytes) -> bytes:
    """A container holds it whole in a box `jxlc`, or in numbered parts in boxes `jxlp`."""
    at = 0
    while not content.startswith(_CODESTREAM, at):
        size, kind = int.from_bytes(content[at : at + 4]), content[at + 4 : at + 8]
        header = 16 if size == 1 else 8
        size = int.from_bytes(content[at + 8 : at + 16]) if size == 1 else size
        if kind in (b"jxlc", b"jxlp"):
            at += header + 4 * (kind == b"jxlp")
            break
        if size < header:
            raise ImageError("damaged image: the JPEG XL file holds no picture")
        at += size
    return content[at : at + 16]


def _size_in(codestream: bytes) -> tuple[int, int]:
    """Read the width and height from the `SizeHeader` of ISO/IEC 18181-1."""
    bits = int.from_bytes(codestream[len(_CODESTREAM) :], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 2**count)
        return int(value)

    is_small = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = side(), _RATIOS[take(3)]
    return height * ratio[0] // ratio[1] if ratio else side(), height
