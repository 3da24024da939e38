"""An image file, a PIL image or an array becomes an upright picture."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageSequence, UnidentifiedImageError

from ..errors import ImageError, first_line
from . import cut_jpeg, formats
from .arrays import as_array, as_image
from .frames import choices_for, reduced
from .jpeg_2000 import read_jpeg_2000
from .jpeg_xl import read_jpeg_xl
from .memory import claim, claim_values
from .raster import MAX_PIXELS, Picture, Raster, check_size, turned
from .salvage import can_be_salvaged, without_metadata

ANIMATED_FORMATS = ("PNG", "WEBP", "GIF", "AVIF")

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
                with formats.opened(item) as stream:
                    return self._read(stream)
            if isinstance(item, Image.Image):
                _claim_for(item)
                item.load()
                return _upright(item, _orientation(item))
        except ImageError:
            raise
        except formats.TOO_LARGE:
            raise ImageError(f"larger than the limit of {self.max_pixels:,} pixels") from None
        except UnidentifiedImageError:
            raise ImageError("not an image in a known format") from None
        except Exception as error:  # a damaged file can make a decoder raise nearly anything
            if isinstance(error, OSError) and error.filename:
                raise ImageError(f"cannot open the file: {error.strerror}") from error
            raise ImageError(f"damaged image: {first_line(error)}") from error
        raise ImageError(f"a {type(item).__name__} is not an array, a path, bytes or a PIL image")

    def _read(self, stream: IO[bytes]) -> Picture:
        if not (header := stream.read(formats.HEADER_BYTES)):
            raise ImageError("empty file")
        stream.seek(0)
        if header.startswith(formats.TIFF_HEADERS):
            from .tiff import read_tiff

            first_page = self.as_released and not self.frame
            picture = read_tiff(stream, self.max_pixels, self.frame, first_page)
            return _upright(picture, 1) if isinstance(picture, Image.Image) else picture
        if header.startswith(formats.JPEG_XL_HEADERS):
            return _picture_of(read_jpeg_xl(stream, self.max_pixels, self.frame))
        if header.startswith(formats.JPEG_HEADER) and (cut := cut_jpeg.completed(stream)):
            return self._read_with_pillow(io.BytesIO(cut[0]), cut[1], is_cut=True)
        try:
            return self._read_with_pillow(stream)
        except (ImageError, *formats.TOO_LARGE):
            raise
        except Exception:
            if not can_be_salvaged(header):
                raise
            stream.seek(0)
            bare, exif = without_metadata(stream.read())
            return self._read_with_pillow(io.BytesIO(bare), exif)

    def _read_with_pillow(
        self, stream: IO[bytes], exif: bytes | None = None, is_cut: bool = False
    ) -> Picture:
        image = formats.open_with_pillow(stream)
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
        if image.format == "JPEG2000":
            values = read_jpeg_2000(stream, self.max_pixels)
            if image.mode == "CMYK":
                return _upright(Image.frombytes("CMYK", image.size, values.tobytes()), None)
            return _picture_of(values)
        _claim_for(image, held)
        image.load()
        if is_cut:
            stream.seek(0)
            cut_jpeg.mend(image, stream.read())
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
        form, image = image.format, image.transpose(_UPRIGHT_BY[orientation])
        image.format = form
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


def _picture_of(values: NDArray[Any]) -> Picture:
    """Interpret a codec's output: grey or RGB with any alpha last, or else bands."""
    values = as_image(values) if values.ndim == 3 and values.shape[2] > 4 else np.atleast_3d(values)
    if (count := values.shape[2]) > 4:
        return Raster(values, "bands")
    if values.dtype == np.uint8:
        return _upright(Image.fromarray(values[..., 0] if count == 1 else values), None)
    has_alpha = count in (2, 4)
    return Raster(
        values[..., : count - has_alpha], "picture", values[..., -1] if has_alpha else None
    )
