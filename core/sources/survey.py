"""A look at the training set, from which its preparation is chosen."""

from collections import Counter
from dataclasses import dataclass
from functools import partial, reduce
from itertools import dropwhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..decoding.formats import is_stored_in_grey
from ..decoding.memory import one_image
from ..decoding.raster import Raster, as_raster
from ..errors import ImageError, InputError
from ..inputs.extremes import without_nan
from ..inputs.images import Preparation
from ..inputs.levels import DIM, Family, Levels, family_of
from ..inputs.masks import could_be_mask, peak_of
from ..inputs.reading import (
    ASSUMED_8_BIT,
    ASSUMED_16_BIT,
    NOTHING_STATED,
    Reading,
    Stated,
    has_idle_fourth,
)
from ..inputs.transparency import Background, own_background
from ..machine import usable_cores
from ..parallel import ordered_map
from .level_finding import with_found_levels, with_stated_levels
from .source import Chunk, Source, spread

SAMPLE = 400
GLANCE_SIDE = 256  # no choice depends on how much larger than this an image is
COLOUR_GAP = 8  # of 255: JPEG leaves smaller differences between the channels of a grey image
DARK = 64  # of 255, for the median of a picture's border
MOSTLY_DIM, SOME_MASKS = 0.9, 0.05  # shares of the 8-bit images that are not blank
LEAST_SIDE = 16  # that the short side of a strip is shrunk to


@dataclass(frozen=True)
class Survey:
    sample: Source  # readable images, spread evenly over the set
    total: int  # images in the set
    height: int  # medians
    width: int
    channels: int
    reading: Reading
    remarks: list[str]  # for the user

    @property
    def colour(self) -> bool:
        return self.channels == 3 and self.reading.takes_pictures

    def preparation(
        self, side: int, crop: bool, square: bool = False, trim: bool = False
    ) -> Preparation:
        """`side` is the longer side. The other follows the set's usual shape, down to 16 pixels."""
        scale = side / max(self.height, self.width)
        height, width = (
            side if square else max(round(own * scale), min(own, side, LEAST_SIDE))
            for own in (self.height, self.width)
        )
        return Preparation(
            height=height,
            width=width,
            channels=self.channels,
            crop=crop,
            reading=self.reading,
            trim=trim,
        )


@dataclass(frozen=True)
class _Glance:
    height: int
    width: int
    band_count: int | None  # None for a grey or colour picture
    family: Family
    channel_gap: float  # the largest difference between two colours of a pixel
    has_doubtful_alpha: bool
    peak: int | None  # of an 8-bit picture that is not blank; 255 if it cannot be a mask
    background: Background | None


def survey(source: Source, stated: Stated = NOTHING_STATED) -> Survey:
    if not len(source):
        raise InputError("There are no images to train on. Give at least one for each cluster.")
    some = source.subset(spread(len(source), SAMPLE))
    reading = Reading(frame=stated.frame, bands=stated.bands)
    glances = list(ordered_map(partial(_glance, reading), some.each(), usable_cores()))
    counts = Counter(one.band_count for one in glances if isinstance(one, _Glance))
    if not counts:
        raise InputError(f"None of the images can be read. The first one's error: {glances[0]}.")
    band_count = counts.most_common(1)[0][0]
    usual = {
        row: one
        for row, one in enumerate(glances)
        if isinstance(one, _Glance) and one.band_count == band_count
    }
    readable = list(usual.values())

    reading = reading.model_copy(update={"band_count": band_count})
    if stated.value_range:
        reading, remarks = with_stated_levels(source, reading, Levels.stated(stated.value_range))
    else:
        reading, remarks = _with_levels(source, reading, readable)
    if any(one.has_doubtful_alpha for one in readable):
        remarks.append(
            "The files call their last channel alpha. If it is a band, name it in --bands."
        )

    channels = len(reading.bands) if reading.bands else reading.band_count
    if not channels:
        votes = Counter(one.background for one in readable)
        background = "black" if votes["black"] > votes["white"] else "white"
        reading = reading.model_copy(update={"background": background})
        is_colour = any(_is_colour(reading, one) for one in readable) or (
            len(some) < len(source) and _has_any_colour(source, reading)
        )
        channels = 3 if is_colour else 1
    return Survey(
        sample=some.subset(list(usual)),
        total=len(source),
        height=int(np.median([one.height for one in readable])),
        width=int(np.median([one.width for one in readable])),
        channels=channels,
        reading=reading,
        remarks=remarks,
    )


def _with_levels(
    source: Source, reading: Reading, glances: list[_Glance]
) -> tuple[Reading, list[str]]:
    """Find black and white. For 8-bit pictures they are 0 and 255, unless those are masks."""
    peaks, remarks = np.array([one.peak for one in glances if one.peak] or [255]), list[str]()
    are_dim = bool(np.mean(peaks <= DIM) >= MOSTLY_DIM and (peaks[peaks <= DIM] > 1).any())
    if are_dim or reading.band_count or any(one.family != "uint8" for one in glances):
        reading, remarks = with_found_levels(source, reading, are_dim)
    if are_dim or not reading.takes_pictures:
        return reading, remarks
    has_dark_ones = ((peaks > 1) & (peaks <= DIM)).any()
    if np.mean(peaks == 1) >= SOME_MASKS and not has_dark_ones:
        levels = reading.levels | {"uint8": Levels(ranges=((0, 1),))}
        remarks.append("Found masks of 0 and 1, and took those as black and white.")
        return reading.model_copy(update={"levels": levels}), remarks
    return reading.model_copy(update={"refused_peak": 1 if has_dark_ones else DIM}), remarks


def _is_colour(reading: Reading, glance: _Glance | str) -> bool:
    if isinstance(glance, str):
        return False
    assumed = ASSUMED_8_BIT if glance.family == "uint8" else ASSUMED_16_BIT
    black, white = reading.levels.get(glance.family, assumed).ranges[0]
    return glance.channel_gap > (white - black) * COLOUR_GAP / 255


def _has_any_colour(source: Source, reading: Reading) -> bool:
    """Look at every image, since a rare kind may differ from the others by its colour alone."""

    def holds_colour(chunk: Chunk) -> bool:
        if isinstance(chunk.items, np.ndarray) and chunk.items.shape[3:] == (1,):
            return False
        # Files that lie together are mostly alike, so after one in RGB no header is asked first.
        unsure = dropwhile(is_stored_in_grey, chunk.items)
        return any(_is_colour(reading, _glance(reading, item, briefly=True)) for item in unsure)

    return any(ordered_map(holds_colour, source.batches(256), usable_cores()))


@one_image
def _glance(reading: Reading, item: object, briefly: bool = False) -> _Glance | str:
    """A brief one leaves out the peak and the background."""
    try:
        picture = reading.decoder(GLANCE_SIDE)(item)
        height, width = (
            picture.values.shape[:2] if isinstance(picture, Raster) else picture.size[::-1]
        )
        step = 1 + max(height, width) // (2 * GLANCE_SIDE)
        raster = picture if isinstance(picture, Raster) else as_raster(picture.reduce(step))
        values = reading.chosen(raster).values if reading.bands else without_nan(raster.values)
    except ImageError as error:
        return str(error)
    values = values * np.uint8(255) if values.dtype == np.bool_ else values
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return "holds infinite values"
    is_picture = raster.count == 1 or (raster.count == 3 and raster.holds != "bands")
    band_count = None if is_picture or has_idle_fourth(raster) else raster.count
    if reading.bands:
        band_count = max(raster.count, *reading.bands)
    gap, peak, background = 0.0, None, None
    if band_count is None:
        values = values[..., :3]
        gap = _channel_gap(values)
        if values.dtype == np.uint8 and not briefly:
            background = _background_of(values, raster.alpha)
            whole = values
            if isinstance(picture, Image.Image) and could_be_mask(picture):
                whole = as_raster(picture).values  # reducing it averages a mask's thin lines away
            if whole.min() < whole.max():
                peak = peak_of(whole) if could_be_mask(picture) else 255
    # Libraries write any fourth band of a TIFF as alpha. An ordinary PNG's is meant.
    alpha = raster.alpha if raster is picture and not reading.bands else None
    has_doubtful_alpha = alpha is not None and alpha.min() < alpha.max()
    facts = family_of(values), gap, has_doubtful_alpha, peak, background
    return _Glance(height, width, band_count, *facts)


def _channel_gap(values: NDArray[Any]) -> float:
    planes = list(values.transpose(2, 0, 1))
    highest, lowest = reduce(np.maximum, planes), reduce(np.minimum, planes)
    return float(
        np.subtract(highest, lowest, dtype=None if values.dtype.kind == "u" else "f8").max()
    )


def _background_of(values: NDArray[np.uint8], alpha: NDArray[Any] | None) -> Background:
    """Judge an opaque picture by its border, and a transparent one by what it would show on."""
    if alpha is not None and not alpha.all():
        colours = np.broadcast_to(values, (*alpha.shape, 3))
        return own_background(Image.fromarray(np.dstack([colours, np.uint8(255) * (alpha > 0)])))
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    return "black" if np.median(border.max(1)) < DARK else "white"
