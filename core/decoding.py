"""An image file becomes an upright picture: 8-bit, or an array if it is deeper."""

import io
import os
import re
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from .errors import ImageError, first_line

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "PPM")
MAX_PIXELS = 256_000_000  # the largest phone sensors give 200 million

pillow_heif.register_heif_opener()
Image.init()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit would refuse real photographs
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

Picture = Image.Image | NDArray[Any]
Encoded = bytes | str | os.PathLike[str]

_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")


def decode(file: Encoded, side: int | None = None, max_pixels: int = MAX_PIXELS) -> Picture:
    """Read a file's first frame. A JPEG is decoded at reduced size, but no smaller than `side`."""
    try:
        with _open(file) as image:
            if image.width * image.height > max_pixels:
                raise Image.DecompressionBombError
            if side:
                image.draft(None, (side, side))
            if _has_deep_colour(image):
                return _deep_colour(image, file)
            image.load()
            return upright(image)
    except Image.DecompressionBombError:
        raise ImageError(f"larger than the limit of {max_pixels:,} pixels") from None
    except UnidentifiedImageError:
        empty = not (file if isinstance(file, bytes) else os.path.getsize(file))
        raise ImageError("empty file" if empty else "not an image in a known format") from None
    except Exception as error:  # a damaged file can make a decoder raise nearly anything
        if isinstance(error, OSError) and error.filename:
            raise ImageError(f"cannot open the file: {error.strerror}") from error
        raise ImageError(f"damaged image: {first_line(error)}") from error


def looks_like_image(path: str) -> bool:
    """Whether a file's header is that of an image, whatever its name."""
    try:
        with _open(path):
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:
        return False


def true_extension(path: os.PathLike[str]) -> str:
    """The usual extension of the format that an image file really has."""
    with _open(path) as image:
        name = str(image.format).lower()
    return "." + {"jpeg": "jpg", "mpo": "jpg", "heif": "heic"}.get(name, name)


def upright(image: Image.Image) -> Picture:
    """Apply the EXIF rotation and leave one of the modes L, RGB and RGBA, or an array."""
    image = _rotated(image)
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        # Pillow widens 16-bit PGM and signed TIFF to 32 bits.
        if image.mode.startswith("I") and deep.min() >= 0 and deep.max() <= 0xFFFF:
            return deep.astype(np.uint16)
        return deep
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _open(file: Encoded) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=FORMATS)


def _rotated(image: Image.Image) -> Image.Image:
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return image if orientation == 1 else ImageOps.exif_transpose(image)


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "TIFF") or not image.tile:
        return False
    return all(_DEEP_COLOUR.fullmatch(_raw_mode(tile)) for tile in image.tile)


def _deep_colour(image: ImageFile.ImageFile, file: Encoded) -> NDArray[np.uint16]:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data 16 levels.

    Decoding again with the byte order reversed gives the low byte.
    """
    with _open(file) as again:
        for index, tile in enumerate(again.tile):
            mode = _raw_mode(tile)
            swapped = mode[:-1] + ("L" if mode.endswith("B") else "B")
            args = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
            again.tile[index] = tile._replace(args=args)
        again.load()
        low = np.asarray(_rotated(again), np.uint16)
    image.load()
    return (np.asarray(_rotated(image), np.uint16) << 8 | low).astype(np.uint16)
