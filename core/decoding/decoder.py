"""An image file, a PIL image or an array becomes an upright picture."""

import io
import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageSequence, UnidentifiedImageError

from ..errors import ImageError, first_line
from .arrays import as_array, as_image
from .frames import choices_for, reduced
from .memory import claim, claim_values
from .raster import MAX_PIXELS, Picture, Raster, check_size, turned
from .salvage import can_be_salvaged, without_metadata

PILLOWS_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "PPM")
ANIMATED_FORMATS = ("PNG", "WEBP", "GIF", "AVIF")
TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

pillow_heif.register_heif_opener()
Image.init()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit would refuse real photographs
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# In one block, a large picture is mapped by itself, and so its memory is truly freed after it.
Image.core.set_block_size(2**30)  # type: ignore[attr-defined]
# Pillow's parser of EXIF warns of damage that makes no difference to the picture.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # failures are raised as well

Encoded = bytes | str | os.PathLike[str]

_UPRIGHT_BY: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Decoder:
    side: int | None = None  # a JPEG is decoded at reduced size, but no smaller than this
    max_pixels: int = MAX_PIXELS
    frame: str | None = None
    as_released: bool = False  # for formats 1 and 2: a TIFF is its first page

    def __call__(self, item: object) -> Picture:
        if isinstance(item, ImageError):  # from a data set that could not give this item
            raise item
        if isinstance(item, Image.Image):
            item = file_of_unread_tiff(item) or item
        elif hasattr(item, "__array__") and not isinstance(item, bytes | str):
            values = as_image(as_array(item))
            check_size(values.shape[1], values.shape[0], max(self.max_pixels, values.size))
            claim_values(values.shape[0] * values.shape[1], values.shape[2], values.itemsize)
            return Raster(values, "bare")
        try:
            if isinstance(item, bytes | str | os.PathLike):
                with _opened(item) as stream:
                    return self._read(stream)
            if isinstance(item, Image.Image):
                _claim_for(item)
                item.load()
                return _upright(item, _orientation(item))
        except ImageError:
            raise
        except Image.DecompressionBombError:
            raise ImageError(f"larger than the limit of {self.max_pixels:,} pixels") from None
        except UnidentifiedImageError:
            raise ImageError("not an image in a known format") from None
        except Exception as error:  # a damaged file can make a decoder raise nearly anything
            if isinstance(error, OSError) and error.filename:
                raise ImageError(f"cannot open the file: {error.strerror}") from error
            raise ImageError(f"damaged image: {first_line(error)}") from error
        raise ImageError(f"a {type(item).__name__} is not an array, a path, bytes or a PIL image")

    def _read(self, stream: IO[bytes]) -> Picture:
        if not (header := stream.read(8)):
            raise ImageError("empty file")
        stream.seek(0)
        if header.startswith(TIFF_HEADERS):
            from .tiff import read_tiff

            first_page = self.as_released and not self.frame
            picture = read_tiff(stream, self.max_pixels, self.frame, first_page)
            return _upright(picture, 1) if isinstance(picture, Image.Image) else picture
        try:
            return self._read_with_pillow(stream)
        except (ImageError, Image.DecompressionBombError):
            raise
        except Exception:
            if not can_be_salvaged(header):
                raise
            stream.seek(0)
            bare, exif = without_metadata(stream.read())
            return self._read_with_pillow(io.BytesIO(bare), exif)

    def _read_with_pillow(self, stream: IO[bytes], exif: bytes | None = None) -> Picture:
        image = Image.open(stream, formats=PILLOWS_FORMATS)
        check_size(*image.size, self.max_pixels)
        if exif:
            image.info["exif"] = exif
        # libjpeg holds all the coefficients of a progressive file, however small the draft.
        held = (
            2 * image.width * image.height * len(image.getbands()) * ("progressive" in image.info)
        )
        if self.side:
            image.draft(None, (self.side, self.side))
        if self.frame and image.format in ANIMATED_FORMATS and getattr(image, "is_animated", False):
            return _upright(self._frame_of(image), _orientation(image))
        if image.format == "PNG" and image.tile[0].args in self._deep_modes:
            claim_values(image.width * image.height, len(image.getbands()), 2)
            return _deep_png(image, stream)
        _claim_for(image, held)
        image.load()
        return _upright(image, _orientation(image) if image.info else None)

    @property
    def _deep_modes(self) -> tuple[str, ...]:
        """Of these, Pillow keeps only the high byte, which leaves 12-bit data 16 levels."""
        return ("RGB;16B", "RGBA;16B") if self.as_released else ("RGB;16B", "RGBA;16B", "LA;16B")

    def _frame_of(self, animation: Any) -> Image.Image:
        width, height = animation.size
        check_size(width, height, self.max_pixels, 4 * width * height * animation.n_frames)
        claim_values(width * height, 4, 1, animation.n_frames)
        choices = choices_for([("frames", animation.n_frames)], self.frame)
        frames = [one.convert("RGBA") for one in ImageSequence.Iterator(animation)]
        return Image.fromarray(reduced(np.array(frames), choices))


def _claim_for(image: Image.Image, besides: int = 0) -> None:
    """The peaks of preparing, as measured. Pillow holds any colour image in four bytes a pixel."""
    bytes_a_pixel = 8 if image.mode in ("1", "L", "RGB") else 14
    if image.format in ("WEBP", "AVIF", "HEIF"):  # their libraries have buffers of their own
        bytes_a_pixel += 8
    claim(bytes_a_pixel * image.width * image.height + besides)


def looks_like_image(path: str) -> bool:
    """Whether a file's header is that of an image, whatever its name."""
    try:
        true_extension(path)
    except Image.DecompressionBombError:
        return True
    except Exception:
        return False
    return True


def true_extension(path: str | os.PathLike[str]) -> str:
    """The usual extension of the format that an image file really has."""
    with _opened(path) as stream:
        header = stream.read(4)
        for start, extension in (
            (TIFF_HEADERS, ".tiff"),
            (b"\x89PNG", ".png"),
            (b"\xff\xd8\xff", ".jpg"),
        ):
            if header.startswith(start):
                return extension
        name = str(Image.open(stream, formats=PILLOWS_FORMATS).format).lower()
    return ".heic" if name == "heif" else f".{name}"


def _opened(file: Encoded) -> IO[bytes]:
    """Decoders get only a stream, so a path and its bytes cannot be read in two ways."""
    return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")


def file_of_unread_tiff(image: Any) -> str | None:
    """Pillow misreads several kinds of TIFF, so one that is only opened is read from its file."""
    is_unread = image.format == "TIFF" and image.tile and image.tell() == 0
    return image.filename if is_unread and os.path.isfile(image.filename) else None


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged EXIF fails in many ways, and the picture is none the worse
        return None


def _upright(image: Image.Image, orientation: object) -> Picture:
    if image.mode.startswith(("I", "F")):
        deep = turned(np.atleast_3d(np.asarray(image)), orientation)
        # Pillow widens 16-bit PGM to 32 bits.
        if image.mode.startswith("I") and deep.min() >= 0 and deep.max() <= 0xFFFF:
            deep = deep.astype(np.uint16)
        return Raster(deep, "picture")
    if orientation in _UPRIGHT_BY:
        image = image.transpose(_UPRIGHT_BY[orientation])
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):  # the profile is damaged, or not one of inks
            srgb, inks = ImageCms.createProfile("sRGB"), io.BytesIO(profile)
            return ImageCms.profileToProfile(image, inks, srgb, outputMode="RGB") or image
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _deep_png(image: ImageFile.ImageFile, stream: IO[bytes]) -> Raster:
    import imagecodecs

    stream.seek(0)
    bare, exif = without_metadata(stream.read())
    image.info.setdefault("exif", exif or b"")  # or Pillow would decode it all to look for one
    values: NDArray[Any] = turned(imagecodecs.png_decode(bare), _orientation(image))
    if image.mode == "RGB":
        return Raster(values[..., :3], "picture")
    return Raster(values[..., :-1], "picture", values[..., -1])
