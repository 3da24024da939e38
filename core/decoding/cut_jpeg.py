"""JPEG files that end early, as cameras leave them when their power fails."""

import re
from typing import IO

import numpy as np
from PIL import Image

from ..errors import ImageError
from .salvage import without_metadata

END = b"\xff\xd9"
MOST_MISSING = 1 / 8  # of the rows
_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]")  # no entropy-coded data holds a marker
_CUT_SHORT = "damaged image: the JPEG is cut short"


def completed(stream: IO[bytes]) -> tuple[bytes, bytes | None] | None:
    """Add the end marker, and give that JPEG and its EXIF. A whole one gives None."""
    stream.seek(-len(END), 2)
    if stream.read() == END:
        return None
    stream.seek(0)
    content, exif = without_metadata(stream.read())  # whose thumbnail has an end of its own
    first = _SCAN.search(content)
    if not first or content.find(END, first.end()) > 0:  # a phone appends its video
        return None
    # A file whose room was reserved first is padded.
    return content.rstrip(b"\0").rstrip(b"\xff") + END, exif


def mend(image: Image.Image, content: bytes) -> None:
    """Repeat the last whole row over those that are missing, unless they are too many."""
    components = len(image.getbands())
    if _begun_coefficients(content) < 64 * components:
        raise ImageError(_CUT_SHORT)
    values = np.array(image)
    # libjpeg leaves a block without data mid-grey. The last column is the first to lose its data.
    is_lost = (np.abs(np.atleast_3d(values)[::-1, -1] - 127.5) < 1).all(1)
    lost = len(is_lost) if is_lost.all() else int(is_lost.argmin())
    if lost > MOST_MISSING * image.height:
        raise ImageError(_CUT_SHORT)
    if lost:
        last = max(0, image.height - lost - 2)  # smoothing of the colours reaches a row further
        values[last:] = values[last]
        image.frombytes(values.tobytes())


def _begun_coefficients(content: bytes) -> int:
    """Count those whose last bit is in a scan that has begun. A progressive file has many scans."""
    count = 0
    for scan in _SCAN.finditer(content):
        header = content[scan.end() : scan.end() + scan[0][-1] - 2]
        if len(header) == scan[0][-1] - 2:
            components, *_, first, last, bits = header
            count += components * (last - first + 1) * (bits & 0xF == 0)
    return count
