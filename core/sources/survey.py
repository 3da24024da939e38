"""A look at the training set, from which its preparation is chosen."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..decoding.memory import one_image
from ..decoding.raster import Raster, as_raster
from ..errors import ImageError, InputError
from ..inputs.images import Item, Preparation
from ..inputs.levels import Family, Levels, family_of
from ..inputs.reading import (
    ASSUMED_8_BIT,
    ASSUMED_16_BIT,
    NOTHING_STATED,
    Reading,
    Stated,
    has_idle_fourth,
)
from ..machine import usable_cores
from ..parallel import ordered_map
from .level_finding import with_found_levels, with_stated_levels
from .source import Source, spread

SAMPLE = 400
GLANCE_SIDE = 256  # no choice depends on how much larger than this an image is
COLOUR_GAP = 8  # of 255: JPEG leaves smaller differences between the channels of a grey image


@dataclass(frozen=True)
class Survey:
    sample: list[Item]  # readable images, spread evenly over the set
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
        """`side` is the longer side; the other follows the set's usual shape."""
        scale = side / max(self.height, self.width)
        return Preparation(
            height=side if square else max(1, round(self.height * scale)),
            width=side if square else max(1, round(self.width * scale)),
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


def survey(source: Source, stated: Stated = NOTHING_STATED) -> Survey:
    if not len(source):
        raise InputError("There are no images to train on. Give at least one for each cluster.")
    items = source.take(spread(len(source), SAMPLE))
    reading = Reading(frame=stated.frame, bands=stated.bands)
    glances = list(ordered_map(partial(_glance, reading), items, usable_cores()))
    counts = Counter(one.band_count for one in glances if isinstance(one, _Glance))
    if not counts:
        raise InputError(f"None of the images can be read. The first one's error: {glances[0]}.")
    band_count = counts.most_common(1)[0][0]
    usual = [
        (item, one)
        for item, one in zip(items, glances, strict=True)
        if isinstance(one, _Glance) and one.band_count == band_count
    ]
    sample, readable = [item for item, _ in usual], [one for _, one in usual]

    reading, remarks = reading.model_copy(update={"band_count": band_count}), list[str]()
    if stated.value_range:
        reading, remarks = with_stated_levels(source, reading, Levels.stated(stated.value_range))
    elif band_count or any(one.family != "uint8" for one in readable):
        reading, remarks = with_found_levels(source, reading)
    if any(one.has_doubtful_alpha for one in readable):
        remarks.append(
            "The files call their last channel alpha. If it is a band, name it in --bands."
        )

    def is_colour(glance: _Glance) -> bool:
        assumed = ASSUMED_8_BIT if glance.family == "uint8" else ASSUMED_16_BIT
        black, white = reading.levels.get(glance.family, assumed).ranges[0]
        return glance.channel_gap > (white - black) * COLOUR_GAP / 255

    colours = 3 if any(map(is_colour, readable)) else 1
    return Survey(
        sample=sample,
        total=len(source),
        height=int(np.median([one.height for one in readable])),
        width=int(np.median([one.width for one in readable])),
        channels=len(reading.bands) if reading.bands else reading.band_count or colours,
        reading=reading,
        remarks=remarks,
    )


@one_image
def _glance(reading: Reading, item: object) -> _Glance | str:
    try:
        picture = reading.decoder(GLANCE_SIDE)(item)
        height, width = (
            picture.values.shape[:2] if isinstance(picture, Raster) else picture.size[::-1]
        )
        step = 1 + max(height, width) // (2 * GLANCE_SIDE)
        raster = picture if isinstance(picture, Raster) else as_raster(picture.reduce(step))
        values = reading.chosen(raster).values if reading.bands else raster.values
    except ImageError as error:
        return str(error)
    values = values * np.uint8(255) if values.dtype == np.bool_ else values
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        return "holds NaN or infinite values"
    is_picture = raster.count == 1 or (raster.count == 3 and raster.holds != "bands")
    band_count = None if is_picture or has_idle_fourth(raster) else raster.count
    if reading.bands:
        band_count = max(raster.count, *reading.bands)
    gap = 0.0
    if band_count is None and raster.count > 1:
        planes = values[..., :3].astype(np.float64).transpose(2, 0, 1)
        gap = float(np.abs(planes - np.roll(planes, 1, 0)).max())
    # Libraries write any fourth band of a TIFF as alpha. An ordinary PNG's is meant.
    alpha = raster.alpha if raster is picture and not reading.bands else None
    has_doubtful_alpha = alpha is not None and alpha.min() < alpha.max()
    return _Glance(height, width, band_count, family_of(values), gap, has_doubtful_alpha)
