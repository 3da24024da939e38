"""Black and white for a training set. Every image has a say, so that all can be trained on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..decoding.memory import one_image
from ..decoding.raster import as_raster
from ..errors import ImageError, InputError
from ..inputs.extremes import Extremes, Values
from ..inputs.levels import (
    HIGHLIGHTS,
    LEAST_CONTRAST,
    MOSTLY,
    NEARLY_ALL,
    USUAL_RANGES,
    Family,
    Levels,
    ValueRange,
    family_of,
    written,
)
from ..inputs.masks import peak_of
from ..inputs.reading import Reading
from ..machine import usable_cores
from ..parallel import ordered_map
from .source import Chunk, Source

# This share of the images has no say, if it lies so many spans of the others away from them.
ODD_IMAGES = ((0.01, 3), (0.1, 9))
SLACK = 0.02  # of a usual range
STARVED = 1 / 8  # of the range that three colours would share
NOUNS: dict[Family, str] = {"uint8": "8-bit values", "integer": "whole numbers", "float": "floats"}

Seen = dict[Family, list[Extremes]]


def with_found_levels(source: Source, reading: Reading, are_dim: bool) -> tuple[Reading, list[str]]:
    """And a line that says what was found. 8-bit pictures count only if they `are_dim`."""
    seen: Seen = defaultdict(list)
    for family, extremes, _ in _scan(source, reading):
        seen[family].append(extremes)
    are_all_deep = reading.takes_pictures and not are_dim and not seen.pop("uint8", None)
    if are_all_deep and all(map(_needs_own_ranges, seen.values())):
        reading = reading.model_copy(update={"band_count": 3})
    levels, found, advice = {}, [], "Give --value-range to choose another."
    for family in sorted(seen):
        low, high = _pooled(seen[family], each_band=not reading.takes_pictures)
        own = _fitted(Levels(ranges=_ranges(low, high, reading.takes_pictures)), seen[family])
        if family != "uint8" or own.ranges != ((0, 255),):
            levels[family] = own
        values = written(low.min(), high.max())
        taken = "that" if str(own) == values else str(own)
        by_band = ", band by band" * (len(own.ranges) > 1)
        found.append(f"{NOUNS[family]} over {values}, and took {taken} as black to white{by_band}")
        if np.median([own.contrast(one) for one in seen[family]]) < LEAST_CONTRAST:
            advice = "That leaves most images nearly flat: consider a narrower --value-range."
    return reading.model_copy(update={"levels": levels}), [f"Found {'; '.join(found)}. {advice}"]


def with_stated_levels(
    source: Source, reading: Reading, stated: Levels
) -> tuple[Reading, list[str]]:
    """And what the user may not expect of them."""
    seen: Seen = defaultdict(list)
    shares, others, remarks = list[float](), 0, []
    for family, extremes, clipped in _scan(source, reading, stated):
        if clipped is None:
            others += 1
        else:
            seen[family].append(extremes)
            shares.append(clipped)
    usual, worst = (float(np.median(shares)), max(shares)) if shares else (0, 0)
    if usual > NEARLY_ALL:
        low, high = _pooled([one for family in seen.values() for one in family], each_band=False)
        raise InputError(
            f"The values run over {written(low[0], high[0])}, and {stated} would clip nearly all "
            "of them. Give another --value-range, or none."
        )
    if usual > MOSTLY:
        remarks.append(f"The range {stated} clips {usual:.0%} of a usual image.")
    if others:
        remarks.append(f"The range {stated} cannot be meant for the type of {others:,} images.")
    # A window may clip as much of a new image as it did of the old ones, and a little more.
    most_clipped = (1 + worst) / 2 if worst > HIGHLIGHTS else MOSTLY
    stated = stated.model_copy(update={"most_clipped": most_clipped})
    levels = {family: _fitted(stated, seen[family]) for family in sorted(seen)} or {"float": stated}
    black, white = stated.ranges[0]
    if black >= 0 and white <= 255 and (black, white) not in USUAL_RANGES:
        levels.setdefault("uint8", next(iter(levels.values())))
    return reading.model_copy(update={"levels": levels}), remarks


def _scan(
    source: Source, reading: Reading, stated: Levels | None = None
) -> Iterator[tuple[Family, Extremes, float | None]]:
    """Of each readable image. The last is the share that `stated` clips, if it is about it."""
    decode = reading.decoder()

    @one_image
    def look_at(item: object) -> tuple[Family, Extremes, float | None]:
        values = reading.chosen(as_raster(decode(item))).values
        if values.dtype == np.uint8 and reading.takes_pictures:
            values = values.clip(max=peak_of(values))  # a mask's void has no say
        seen = Extremes.of(values)
        clipped = stated.clipped(seen) if stated and stated.are_about(values) else None
        return family_of(values), replace(seen, sample=np.empty(0)), clipped

    def look(chunk: Chunk) -> list[tuple[Family, Extremes, float | None]]:
        found = []
        for item in chunk.items:
            with suppress(ImageError):
                found.append(look_at(item))
        return found

    for chunk in ordered_map(look, source.batches(16), usable_cores()):
        yield from chunk


def _fitted(levels: Levels, seen: list[Extremes]) -> Levels:
    """They refuse nothing that is like an image of the training set."""
    flat = [one for one in map(levels.contrast, seen) if one < 2 * LEAST_CONTRAST]
    if levels.most_clipped == MOSTLY:  # or else a window leaves some images blank
        flat = list(filter(None, flat))
    black, white = levels.ranges[0]
    has_fractions = any(one.low.min() >= 0 and one.high.max() <= 1 for one in seen)
    is_wider = len(levels.ranges) == 1 and (black < -0.5 or white > 1.5)
    changes = {
        "least_contrast": LEAST_CONTRAST,
        "flat": (min(flat) / 2, 2 * max(flat)) if flat else None,
        "refuses_fractions": levels.refuses_fractions or (is_wider and not has_fractions),
    }
    return levels.model_copy(update=changes)


def _needs_own_ranges(seen: list[Extremes]) -> bool:
    """Colours share a range, to keep their hue. Three channels in different units cannot."""
    if any(len(one.low) != 3 for one in seen):
        return False
    low, high = _pooled(seen, each_band=True)
    varies = high > low
    is_starved = high - low < STARVED * (high.max() - low.min())
    lies_apart = high < low[varies].max(initial=-np.inf)
    return bool((varies & (is_starved | lies_apart)).any())


def _pooled(seen: list[Extremes], each_band: bool) -> tuple[Values, Values]:
    """The extremes of the set, without dropped frames and images that lie far from all others."""
    showing = [one for one in seen if one.high.max() > one.low.min()]
    seen = showing if 2 * len(showing) > len(seen) else seen
    lows = np.sort([one.low if each_band else [one.low.min()] for one in seen], 0)
    highs = np.sort([one.high if each_band else [one.high.max()] for one in seen], 0)
    floor, ceiling = lows[0], highs[-1]
    for share, far in ODD_IMAGES if len(seen) >= 10 else ():
        odd = int(np.ceil(share * len(seen)))
        low, high = lows[odd], highs[-1 - odd]
        reach = np.where(high > low, far * (high - low), np.inf)
        floor, ceiling = np.maximum(floor, low - reach), np.minimum(ceiling, high + reach)
    return (
        lows.min(0, initial=np.inf, where=lows >= floor),
        highs.max(0, initial=-np.inf, where=highs <= ceiling),
    )


def _ranges(low: Values, high: Values, are_pictures: bool) -> tuple[ValueRange, ...]:
    """The narrowest usual range, if every band fills enough of it, and else the bands' own."""
    for black, white in USUAL_RANGES:
        span = white - black
        # A dull set in 0..1 keeps that range, so that its 8-bit copies look the same.
        enough = 0.25 if (black, white) in ((0, 1), (-1, 1), (0, 255)) and are_pictures else 0.5
        holds = black - SLACK * span <= low.min() and high.max() <= white + SLACK * span
        if holds and ((high - low >= enough * span) | (high == low)).all():
            return ((float(black), float(white)),)
    high = np.where(high > low, high, low + np.maximum(1, np.abs(low)))
    ranges = tuple(zip(low.tolist(), high.tolist(), strict=True))
    return ranges if len(set(ranges)) > 1 else ranges[:1]
