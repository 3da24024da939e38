"""Black and white for a training set. Every image has a say, so that all can be trained on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .errors import ImageError
from .extremes import Extremes, Values
from .levels import (
    CONVENTIONS,
    LEAST_CONTRAST,
    USUAL_RANGES,
    Family,
    Levels,
    ValueRange,
    family_of,
    written,
)
from .parallel import ordered_map, usable_cores
from .raster import as_raster
from .reading import Reading
from .source import Chunk, Source

ODD_IMAGES = 0.01  # at each end, and at least one, may be corrupt
FAR = 3  # times the span of the other images
SLACK = 0.02  # of a usual range
STARVED = 1 / 8  # of the range that three colours would share
NOUNS: dict[Family, str] = {"uint8": "8-bit values", "integer": "whole numbers", "float": "floats"}

Seen = dict[Family, list[Extremes]]


def with_found_levels(source: Source, reading: Reading) -> tuple[Reading, list[str]]:
    """And a line that says what was found."""
    seen: Seen = defaultdict(list)
    for family, extremes, _ in _scan(source, reading):
        seen[family].append(extremes)
    if (
        reading.takes_pictures
        and not seen.pop("uint8", None)
        and all(map(_needs_own_ranges, seen.values()))
    ):
        reading = reading.model_copy(update={"band_count": 3})
    each_band, levels, found = not reading.takes_pictures, {}, []
    for family in sorted(seen):
        low, high = _pooled(seen[family], each_band)
        ranges = tuple(_rounded(*one, each_band) for one in zip(low, high, strict=True))
        own = _tolerant(Levels(ranges=ranges), seen[family])
        if family != "uint8" or set(ranges) != {(0, 255)}:
            levels[family] = own
        values = written(low.min(), high.max())
        taken = (
            "that" if str(own) == values else f"{own}{', band by band,' * (len(set(ranges)) > 1)}"
        )
        found.append(f"{NOUNS[family]} over {values}, and took {taken} as black to white")
    remark = f"Found {'; '.join(found)}. Give --value-range to choose another."
    return reading.model_copy(update={"levels": levels}), [remark]


def with_stated_levels(
    source: Source, reading: Reading, stated: Levels
) -> tuple[Reading, list[str]]:
    seen: Seen = defaultdict(list)
    worst, others = 0.0, 0
    for family, extremes, clipped in _scan(source, reading, stated):
        if clipped is None:
            others += 1
            continue
        seen[family].append(extremes)
        worst = max(worst, clipped if clipped <= stated.most_clipped else 0)
    # A window may clip as much of a new image as it did of the old ones, and a little more.
    stated = stated.model_copy(update={"most_clipped": min(stated.most_clipped, (1 + worst) / 2)})
    levels = {family: _tolerant(stated, seen[family]) for family in sorted(seen)}
    remark = (
        f"The range {stated} cannot be meant for {others:,} images, which keep that of their type."
    )
    return reading.model_copy(update={"levels": levels or {"float": stated}}), [remark] * bool(
        others
    )


def _scan(
    source: Source, reading: Reading, stated: Levels | None = None
) -> Iterator[tuple[Family, Extremes, float | None]]:
    """Of each readable image. The last is the share that `stated` clips, if it is about it."""
    decode = reading.decoder()

    def look(chunk: Chunk) -> list[tuple[Family, Extremes, float | None]]:
        found = []
        for item in chunk.items:
            with suppress(ImageError):
                values = reading.chosen(as_raster(decode(item))).values
                seen = Extremes.of(values)
                clipped = stated.clipped(seen) if stated and stated.are_about(values) else None
                found.append((family_of(values), replace(seen, sample=np.empty(0)), clipped))
        return found

    for chunk in ordered_map(look, source.chunks(16), usable_cores()):
        yield from chunk


def _tolerant(levels: Levels, seen: list[Extremes]) -> Levels:
    """No image that was trained on is too flat, unless it lies outside the range."""
    flattest = min(filter(None, map(levels.contrast, seen)), default=1.0)
    return levels.model_copy(update={"least_contrast": min(LEAST_CONTRAST, flattest / 2)})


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
    """The extremes of the set, without those of a few images that lie far from all others."""
    lows = np.sort([one.low if each_band else [one.low.min()] for one in seen], 0)
    highs = np.sort([one.high if each_band else [one.high.max()] for one in seen], 0)
    odd = int(np.ceil(ODD_IMAGES * len(seen))) if len(seen) >= 10 else 0
    low, high = lows[odd], highs[-1 - odd]
    reach = np.where(high > low, FAR * (high - low), np.inf)
    return (
        lows.min(0, initial=np.inf, where=lows >= low - reach),
        highs.max(0, initial=-np.inf, where=highs <= high + reach),
    )


def _rounded(low: float, high: float, is_band: bool) -> ValueRange:
    """The narrowest usual range that holds the values, if they fill enough of it."""
    for black, white in USUAL_RANGES:
        span = white - black
        if black - SLACK * span <= low and high <= white + SLACK * span:
            # A dull set in 0..1 keeps that range, so that its 8-bit copies look the same.
            enough = 0.25 if (black, white) in CONVENTIONS and not is_band else 0.5
            if high - low >= enough * span or high == low:
                return float(black), float(white)
    return float(low), float(high if high > low else low + max(1, abs(low)))
