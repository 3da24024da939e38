"""TIFF files in all their forms: which axes are bands or frames, and what the samples mean."""

from math import prod
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from ..errors import ImageError
from .formats import past_pillows_limit
from .frames import AS_BANDS, Axis, choices_for, reduced
from .memory import claim_values
from .raster import Picture, Raster, check_size, turned

BAND_AXES = "CES"  # tifffile's letters for channels, wavelengths and samples
UNNAMED_AXES = "IQ"
NOUNS = {"Z": "depths", "T": "times", "I": "pages", "Q": "pages"}
NARROWEST_PAGE = 16  # a "stack" of narrower pages is an (H, W, C) array that was saved as it is

_JPEGS = (COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA, 999)  # the last is Corel Draw's
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_READ = (
    *_GREYS,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.SEPARATED,
    PHOTOMETRIC.YCBCR,
    PHOTOMETRIC.CIELAB,
)

Part = Any  # a page or a series of pages: both have axes, shape, keyframe and asarray


def read_tiff(stream: IO[bytes], max_pixels: int, frame: str | None, first_page: bool) -> Picture:
    # The metadata of microscopes can name other files, and those are never opened.
    alone: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}
    with tifffile.TiffFile(stream, name="image.tif", **alone) as file:
        if not file.pages:
            raise ImageError("damaged image: the TIFF has no page")
        parts = [file.pages.first] if first_page else _parts(file)
        page = parts[0].keyframe
        if frame == AS_BANDS and len(parts) > 1 and not _stack_axes(parts[0], None):
            planes = _all_of(parts, max_pixels, frame)
            return _picture(np.concatenate(list(planes), 2), page, are_channels=True)
        outer = [("pages", len(parts))] * (len(parts) > 1)
        choices = choices_for(outer + _stack_axes(parts[0], frame), frame)
        if outer and isinstance(choices[0], int):
            parts = [parts[int(choices.pop(0))]]
            page = parts[0].keyframe
        if len(parts) == 1 and _is_left_to_pillow(page):
            return _through_pillow(stream, page, max_pixels)
        stack = _all_of(parts, max_pixels, frame)
        if stack.ndim != len(choices) + 3 + (len(parts) == 1):
            raise ImageError("holds images of different forms: save each in a file of its own")
        are_channels = _band_count(parts[0], frame) != page.samplesperpixel or "C" in parts[0].axes
        values = reduced(stack[0] if len(parts) == 1 else stack, choices)
        return _picture(values, page, are_channels and values.shape[2] > 1)


def _parts(file: tifffile.TiffFile) -> list[Part]:
    """The images of a file, without its thumbnails, masks and the labels of slides."""
    found: list[Part] = [
        one for one in file.series if not (one.keyframe.is_reduced or one.keyframe.is_mask)
    ]
    if (
        not found or found[0].keyframe.photometric not in _READ
    ):  # of a camera's raw file, the preview
        return [file.pages.first]
    if found[0].kind not in ("generic", "uniform", "shaped", "ome"):
        return found[:1]
    found = [one for one in found if 4 * _area(one) > _area(found[0])]
    if found[0].kind in ("generic", "uniform"):  # these group pages by their form, not their order
        pages = (page.aspage() for one in found for page in one)
        return sorted(pages, key=lambda page: page.treeindex)
    return found


def _area(part: Part) -> int:
    return int(part.keyframe.imagewidth * part.keyframe.imagelength)


def _axes(part: Part, frame: str | None) -> str:
    """With C for an unnamed axis that holds bands."""
    axes, shape = str(part.axes), part.shape
    if axes == "QYX" and shape[2] < min(shape[:2]) and (
        shape[2] < NARROWEST_PAGE or frame == AS_BANDS
    ):  # fmt: skip
        return "YXC"
    if frame == AS_BANDS:
        return "".join("C" if axis in UNNAMED_AXES else axis for axis in axes)
    return axes


def _stack_axes(part: Part, frame: str | None) -> list[Axis]:
    axes = zip(_axes(part, frame), part.shape, strict=True)
    return [(NOUNS.get(a, "frames"), n) for a, n in axes if a not in f"YX{BAND_AXES}" and n > 1]


def _band_count(part: Part, frame: str | None) -> int:
    return prod(n for a, n in zip(_axes(part, frame), part.shape, strict=True) if a in BAND_AXES)


def _all_of(parts: list[Part], max_pixels: int, frame: str | None) -> NDArray[Any]:
    """(parts, the stack's axes..., H, W, C)."""
    first, page = parts[0], parts[0].keyframe
    if page.photometric not in _READ or page.dtype is None or page.dtype.kind not in "biuf":
        colours = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"a TIFF of {colours} in {page.dtype} is not read: save it as grey or RGB")
    if _is_left_to_pillow(page) or len({(one.shape, one.dtype) for one in parts}) > 1:
        raise ImageError("its pages cannot be combined: give --frame the number of one")
    sizes = dict(zip(axes := _axes(first, frame), first.shape, strict=True))
    height, width = sizes.get("Y", 1), sizes.get("X", 1)
    decoded = max(len(parts) * first.size, prod(page.chunks)) * page.dtype.itemsize
    check_size(width, height, max_pixels, decoded)
    bands, value_bytes = _band_count(first, frame), page.dtype.itemsize
    frames = decoded // max(1, width * height * bands * value_bytes)
    claim_values(width * height, bands, value_bytes, frames)
    order = sorted(range(len(axes)), key=lambda at: f"YX{BAND_AXES}".find(axes[at]))
    shape = (*(count for _, count in _stack_axes(first, frame)), height, width, -1)
    arrays = [_decoded(one).reshape(one.shape).transpose(order).reshape(shape) for one in parts]
    return np.stack(arrays) if len(arrays) > 1 else arrays[0][None]


def _decoded(part: Part) -> NDArray[Any]:
    """tifffile fills what is missing with zeros, and some codecs do so too."""
    pages = [part]
    if isinstance(part, tifffile.TiffPageSeries):  # one piece of plain values is read or fails
        pages = list(part) if part.dataoffset is None else []
    for page in pages:
        if page is None or len(page.dataoffsets) < prod(page.keyframe.chunked):
            raise ImageError("damaged image: part of the TIFF is missing")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        if page.compression != COMPRESSION.NONE and max(ends) > page.parent.filehandle.size:
            raise ImageError("damaged image: the TIFF is cut short")
    values: NDArray[Any] = part.asarray(maxworkers=1)
    return values


def _picture(values: NDArray[Any], page: Part, are_channels: bool) -> Picture:
    values = turned(values, page.tags.valueof("Orientation"))
    if len(page.extrasamples) >= values.shape[2] or not values.size:
        raise ImageError("damaged image: the TIFF has no samples of colour")
    if page.photometric == PHOTOMETRIC.PALETTE and not (are_channels or _is_deep_grey_ramp(page)):
        colours = (page.colormap.T >> 8 * (page.colormap.max() > 255)).astype(np.uint8)
        alpha = values[..., 1] if set(page.extrasamples[:1]) & set(_ALPHAS) else None
        return Raster(colours[values[..., 0].astype(np.uint16)], "picture", alpha)
    values, bits = _in_whole_bytes(values, page.bitspersample)
    if page.photometric == PHOTOMETRIC.SEPARATED and not are_channels:
        return _inks(values, bits, page)

    alpha, is_premultiplied = None, False
    kinds = [None] * (values.shape[2] - len(page.extrasamples)) + list(page.extrasamples)
    if not are_channels and (at := [i for i, kind in enumerate(kinds) if kind in _ALPHAS]):
        values, alpha = np.delete(values, at[0], 2), values[..., at[0]]
        is_premultiplied = kinds[at[0]] == EXTRASAMPLE.ASSOCALPHA
    is_negative = page.photometric == PHOTOMETRIC.MINISWHITE
    if is_negative and values.dtype.kind == "u":
        values, is_negative = (2**bits - 1) - values, False
    count = values.shape[2]
    if count > 1 and (are_channels or page.photometric in _GREYS or count == 2):
        return Raster(values, "bands", alpha, is_premultiplied, is_negative)
    is_unexplained = count > 3 and not page.extrasamples
    holds: Any = "bare" if is_unexplained else "picture"
    return Raster(values, holds, alpha, is_premultiplied, is_negative)


def _is_deep_grey_ramp(page: Part) -> bool:
    """Such a palette only says how to show the values, and would cost their low bits."""
    colours = page.colormap
    if np.ndim(colours) != 2 or len(colours) != 3:
        raise ImageError("damaged image: the TIFF's palette is not one of colours")
    is_ramp = (colours == colours[0]).all() and (colours[0, 1:] >= colours[0, :-1]).all()
    return bool(page.bitspersample > 8 and is_ramp)


def _in_whole_bytes(values: NDArray[Any], bits: Any) -> tuple[NDArray[Any], int]:
    if isinstance(bits, tuple):  # RGB565, which tifffile has scaled
        return values, 8
    if bits < 8:
        return (values.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8), 8
    return values, bits


def _inks(values: NDArray[Any], bits: int, page: Part) -> Image.Image:
    if values.shape[2] < 4 or values.dtype.kind != "u":
        raise ImageError("a TIFF with these inks is not read: save it as CMYK or RGB")
    inks = (values[..., :4] >> bits - 8).astype(np.uint8)
    image = Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
    image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
    return image


def _is_left_to_pillow(page: Part) -> bool:
    """tifffile converts no colour space, apart from that of an ordinary JPEG."""
    is_jpeg = page.compression in _JPEGS and page.planarconfig == PLANARCONFIG.CONTIG
    return (
        page.compression == COMPRESSION.OJPEG
        or page.photometric == PHOTOMETRIC.CIELAB
        or (page.photometric == PHOTOMETRIC.YCBCR and not is_jpeg)
    )


def _through_pillow(stream: IO[bytes], page: Part, max_pixels: int) -> Image.Image:
    check_size(page.imagewidth, page.imagelength, max_pixels)
    claim_values(page.imagewidth * page.imagelength, 4, 1)

    def load() -> Image.Image:
        image = Image.open(stream, formats=["TIFF"])
        image.seek(page.index)
        image.load()  # which also turns it upright
        return image.copy()

    return past_pillows_limit(load)
