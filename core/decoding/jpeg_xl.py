"""JPEG XL, whose decoder cannot tell an image's size before it has decoded it all."""

from typing import IO, Any, NamedTuple

from numpy.typing import NDArray

from ..errors import ImageError
from .memory import claim_values
from .raster import check_size

HEADER_BYTES = 64

_SIGNATURE = b"\xff\x0a"
_RATIOS = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))  # width to height


class _Header(NamedTuple):
    width: int
    height: int
    channels: int  # at most
    is_animated: bool


def read_jpeg_xl(stream: IO[bytes], max_pixels: int, frame: str | None) -> NDArray[Any]:
    """Decode the first frame, upright."""
    import imagecodecs

    content = stream.read()
    width, height, channels, is_animated = _Bits(_codestream_of(content)).header()
    check_size(width, height, max_pixels, 2 * width * height * channels)
    if is_animated and frame not in (None, "1"):
        raise ImageError("is an animated JPEG XL, of which only frame 1 is read (--frame)")
    claim_values(width * height, channels, 4)  # libjxl works in floats
    values: NDArray[Any] = imagecodecs.jpegxl_decode(content, index=0, numthreads=1)
    return values[0] if values.ndim == 4 else values


def _codestream_of(content: bytes) -> bytes:
    """Give its start. A container holds it in a box `jxlc`, or in parts in boxes `jxlp`."""
    if content.startswith(_SIGNATURE):
        return content[:HEADER_BYTES]
    at, found = 0, b""
    while at + 8 <= len(content) and len(found) < HEADER_BYTES:
        size, kind, start = int.from_bytes(content[at : at + 4]), content[at + 4 : at + 8], at + 8
        if size == 1:
            size, start = int.from_bytes(content[start : start + 8]), start + 8
        at = max(start, at + size) if size else len(content)
        if kind in (b"jxlc", b"jxlp"):
            start += 4 * (kind == b"jxlp")
            found += content[start : min(at, start + HEADER_BYTES)]
    if not found.startswith(_SIGNATURE):
        raise ImageError("damaged image: the JPEG XL file holds no picture")
    return found


class _Bits:
    """Reads the `SizeHeader` and the `ImageMetadata` of ISO/IEC 18181-1."""

    def __init__(self, codestream: bytes) -> None:
        self._bits = int.from_bytes(codestream[len(_SIGNATURE) :], "little")

    def header(self) -> _Header:
        width, height = self._size()
        if self._take(1):  # all is at its default
            return _Header(width, height, 3, False)
        is_animated = bool(self._take(1)) and self._extra_fields()
        is_float = self._take(1)
        self._one_of(0, 0, 0, 6)  # bits a sample
        self._take(4 * is_float + 1)
        form = self._take(2)
        extra_channels = (0, 1, 2, 1)[form] + self._take((0, 0, 4, 12)[form])
        return _Header(width, height, 3 + extra_channels, is_animated)

    def _extra_fields(self) -> bool:
        """Pass over them, and say whether there is an animation."""
        self._take(3)  # the orientation
        if self._take(1):  # a size to show it at
            self._size()
        if self._take(1):  # a preview's size
            counts = (0, 0, 5, 9) if self._take(1) else (6, 8, 10, 12)
            self._one_of(*counts)
            if not self._take(3):
                self._one_of(*counts)
        if is_animated := bool(self._take(1)):
            for timing in ((0, 0, 10, 30), (0, 0, 8, 10), (0, 3, 16, 32)):
                self._one_of(*timing)
            self._take(1)
        return is_animated

    def _size(self) -> tuple[int, int]:
        is_small = self._take(1)

        def side() -> int:
            return 8 * (self._take(5) + 1) if is_small else self._one_of(9, 13, 18, 30) + 1

        height, ratio = side(), _RATIOS[self._take(3)]
        return height * ratio[0] // ratio[1] if ratio else side(), height

    def _one_of(self, *counts: int) -> int:
        """Two bits choose how many follow."""
        return self._take(counts[self._take(2)])

    def _take(self, count: int) -> int:
        self._bits, value = divmod(self._bits, 1 << count)
        return value
