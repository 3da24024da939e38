"""Which formats are read, and how a file's own is told from its first bytes."""

import io
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO

from PIL import Image, ImageFile, UnidentifiedImageError

from .raster import MAX_PIXELS

Encoded = bytes | str | os.PathLike[str]

EXTENSIONS = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "webp", "bmp", "gif"}
    | {"heic", "heif", "avif", "pgm", "ppm", "pbm", "jxl", "jp2", "j2k", "qoi", "tga", "pcx"}
)
# TGA has no signature, so it comes last.
PILLOWS_FORMATS = (
    "PNG",
    "JPEG",
    "WEBP",
    "BMP",
    "GIF",
    "AVIF",
    "PPM",
    "JPEG2000",
    "QOI",
    "PCX",
    "TGA",
)
LOSSY_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_HEADER = b"\xff\xd8\xff"
JPEG_XL_HEADERS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
HEADER_BYTES = 8
TOO_LARGE = (Image.DecompressionBombError, Image.DecompressionBombWarning)

_BY_HEADER = (
    (TIFF_HEADERS, ".tiff"),
    (b"\x89PNG", ".png"),
    (JPEG_HEADER, ".jpg"),
    (JPEG_XL_HEADERS, ".jxl"),
)
_BY_FORMAT = {"HEIF": ".heic", "JPEG2000": ".jp2"}
_OWN_EXTENSION = re.compile(r"\.(?=\d*[a-z])[a-z\d]{2,6}", re.IGNORECASE)
_lifting = threading.Lock()


def opened(file: Encoded) -> IO[bytes]:
    """Give decoders only a stream, so that a path and its bytes cannot be read in two ways."""
    return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")


def open_with_pillow(stream: IO[bytes]) -> ImageFile.ImageFile:
    """Read the header alone. HEIF stays unregistered, or the whole program would open it."""
    try:
        return past_pillows_limit(lambda: Image.open(stream, formats=PILLOWS_FORMATS))
    except UnidentifiedImageError:
        import pillow_heif

        stream.seek(0)
        if not pillow_heif.is_supported(stream.read(12)):
            raise
        stream.seek(0)
        heif: ImageFile.ImageFile = pillow_heif.HeifImageFile(stream)
        return heif


def past_pillows_limit[Result](call: Callable[[], Result]) -> Result:
    """Repeat a call under dcspc's own limit on pixels, if Pillow's has refused it.

    Pillow's is the whole program's, and below what phones take. So it is lifted only for this call.
    """
    try:
        return call()
    except TOO_LARGE:
        with _lifting:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            try:
                return call()
            finally:
                Image.MAX_IMAGE_PIXELS = limit


def looks_like_image(path: str) -> bool:
    """Say whether a file's header is that of an image, whatever its name."""
    try:
        true_extension(path)
    except TOO_LARGE:
        return True
    except Exception:
        return False
    return True


def true_extension(path: str | os.PathLike[str]) -> str:
    """Give the usual extension of the format that an image file really has.

    Cameras' raw files and microscopes' slides are TIFF inside, and keep the one that names them.
    """
    with opened(path) as stream:
        header, own = stream.read(HEADER_BYTES), Path(path).suffix
        is_special = _OWN_EXTENSION.fullmatch(own) and own[1:].lower() not in EXTENSIONS
        if header.startswith(TIFF_HEADERS) and is_special:
            return own
        for start, extension in _BY_HEADER:
            if header.startswith(start):
                return extension
        name = str(open_with_pillow(stream).format)
    return _BY_FORMAT.get(name, f".{name.lower()}")


def is_stored_in_grey(item: object) -> bool:
    """Say whether the header alone shows that an image has no colour."""
    if not isinstance(item, bytes | str | os.PathLike):
        return False
    try:
        with opened(item) as stream:
            return open_with_pillow(stream).mode in ("1", "L", "LA", "I", "I;16", "F")
    except Exception:  # a TIFF, or a damaged file
        return False
