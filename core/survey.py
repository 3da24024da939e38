"""A look at the training set, from which its preparation is chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import SENSOR_WHITES, ValueRange, choose_range, is_16_bit, needs_range
from .errors import ImageError, InputError
from .parallel import ordered_map, usable_cores
from .preparation import Item, Preparation, picture_of
from .source import Chunk, Source, spread

SAMPLE = 400
GLANCE_SIDE = 256  # no choice depends on how much larger than this an image is
COLOUR_GAP = 8  # of 255: JPEG leaves smaller differences between the channels of a grey image


@dataclass(frozen=True)
class Survey:
    sample: list[Item]  # readable images, spread evenly over the set
    height: int  # medians
    width: int
    colour: bool
    value_range: ValueRange | None
    white_16_bit: int | None

    def preparation(self, side: int, crop: bool, square: bool = False) -> Preparation:
        """`side` is the longer side; the other follows the set's usual shape."""
        scale = side / max(self.height, self.width)
        return Preparation(
            height=side if square else max(1, round(self.height * scale)),
            width=side if square else max(1, round(self.width * scale)),
            channels=3 if self.colour else 1,
            crop=crop,
            value_range=self.value_range,
            white_16_bit=self.white_16_bit,
        )


@dataclass(frozen=True)
class _Glance:
    height: int
    width: int
    channel_gap: float  # the largest difference between two channels of a pixel
    levels: NDArray[Any] | None  # darkest and brightest, in the image's own type, if not 8-bit


def survey(source: Source, value_range: ValueRange | None = None) -> Survey:
    if not len(source):
        raise InputError("There are no images to train on. Give at least one for each cluster.")
    items = source.take(spread(len(source), SAMPLE))
    glances = list(ordered_map(_glance, items, usable_cores()))
    readable = [one for one in glances if isinstance(one, _Glance)]
    if not readable:
        raise InputError(f"None of the images can be read. The first one's error: {glances[0]}.")

    white_16_bit = None
    if value_range is None and any(one.levels is not None for one in readable):
        value_range, white_16_bit = _choose_levels(source)
    levels = Preparation(
        height=1, width=1, channels=1, value_range=value_range, white_16_bit=white_16_bit
    ).with_range(value_range)

    def is_colour(glance: _Glance) -> bool:
        black, white = (0.0, 255.0) if glance.levels is None else levels.value_range or (0, 255)
        if glance.levels is not None and is_16_bit(glance.levels):
            black, white = 0, levels.white_16_bit or 0xFFFF
        return glance.channel_gap > (white - black) * COLOUR_GAP / 255

    return Survey(
        sample=[item for item, one in zip(items, glances, strict=True) if isinstance(one, _Glance)],
        height=int(np.median([one.height for one in readable])),
        width=int(np.median([one.width for one in readable])),
        colour=any(map(is_colour, readable)),
        value_range=levels.value_range,
        white_16_bit=levels.white_16_bit,
    )


def _glance(item: object) -> _Glance | str:
    try:
        picture = picture_of(item, GLANCE_SIDE)
    except ImageError as error:
        return str(error)
    if isinstance(picture, np.ndarray):
        height, width = picture.shape[:2]
        values = picture[..., :3]
        if not np.isfinite(values).all():
            return "holds NaN or infinite values"
    else:
        width, height = picture.size
        reduced = picture.reduce(1 + max(picture.size) // (2 * GLANCE_SIDE))
        values = np.atleast_3d(np.asarray(reduced))[..., :3]
    levels = None
    if needs_range(values):
        # A few hot pixels should not decide how many bits a sensor has.
        high = np.quantile(values, 0.999) if is_16_bit(values) else values.max()
        levels = np.array([values.min(), high]).astype(values.dtype)
    planes = values.astype(np.float32).transpose(2, 0, 1)
    return _Glance(height, width, float(np.abs(planes - np.roll(planes, 1, 0)).max()), levels)


def _choose_levels(source: Source) -> tuple[ValueRange | None, int | None]:
    """Every image has a say, since one beyond the chosen levels could not be trained on."""

    def levels_in(chunk: Chunk) -> list[NDArray[Any]]:
        glances = [one for one in map(_glance, chunk.items) if isinstance(one, _Glance)]
        return [one.levels for one in glances if one.levels is not None]

    chunks = ordered_map(levels_in, source.chunks(64), usable_cores())
    levels = [one for chunk in chunks for one in chunk]
    value_range = white = None
    if deep := [int(one[1]) for one in levels if is_16_bit(one)]:
        white = next(white for white in SENSOR_WHITES if white >= max(deep))
    if others := [one for one in levels if not is_16_bit(one)]:
        whole_numbers = all(one.dtype.kind != "f" for one in others)
        value_range = choose_range(float(np.min(others)), float(np.max(others)), whole_numbers)
    return value_range, white
