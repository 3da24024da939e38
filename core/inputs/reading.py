"""How an image's own values become 8-bit pixels: which frame, which bands, which levels."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from ..decoding.decoder import Decoder
from ..decoding.frames import PATTERN, checked_frame
from ..decoding.raster import MAX_PIXELS, Raster, as_raster
from ..errors import ImageError, InputError
from ..stored import added_later
from .extremes import Extremes, without_nan
from .levels import (
    DIM,
    GIVE_RANGE,
    NO_FLOATS,
    Family,
    Levels,
    ValueRange,
    family_of,
    is_16_bit,
    is_of_unknown_depth,
    written,
)
from .masks import could_be_mask, least_peak, peak_of
from .released_reading import Released
from .transparency import Background, flattened

Pixels = NDArray[np.uint8]
Bands = str | int | Iterable[int]  # numbers from 1, or text such as "4,3,2" or "1-8,12"

OPAQUE = (1, 255, 1023, 4095, 16383, 65535)
ASSUMED_16_BIT = Levels(ranges=((0, 65535),))
ASSUMED_8_BIT = Levels(ranges=((0, 255),))
MOST_CHOSEN = 10_000


@dataclass(frozen=True)
class Stated:
    """What the user says of the images at hand."""

    value_range: ValueRange | None = None
    bands: tuple[int, ...] | None = None
    frame: str | None = None

    @classmethod
    def of(
        cls, value_range: ValueRange | None, bands: Bands | None, frame: int | str | None
    ) -> Self:
        value_range = None if value_range is None else Levels.stated(value_range).ranges[0]
        return cls(value_range, _checked_bands(bands), checked_frame(frame))


NOTHING_STATED = Stated()


class Reading(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    levels: dict[Family, Levels] = {}  # for the types of value that were trained on
    band_count: PositiveInt | None = None  # of an input; None for grey and colour pictures
    bands: tuple[PositiveInt, ...] | None = None  # those chosen, counted from 1
    frame: str | None = Field(default=None, pattern=PATTERN)
    background: Background | None = added_later(None)  # for transparent pictures
    refused_peak: int = added_later(0)  # an 8-bit picture that is no brighter is on another scale

    # Never stored.
    stated_levels: Levels | None = Field(default=None, exclude=True)
    released: Released | None = Field(default=None, exclude=True)

    def with_stated(self, stated: Stated) -> Self:
        changes: dict[str, Any] = {"frame": stated.frame or self.frame}
        if stated.value_range:
            changes["stated_levels"] = Levels.stated(stated.value_range)
        if stated.bands:
            changes |= {"bands": stated.bands, "band_count": None}
        return self.model_copy(update=changes)

    @property
    def takes_pictures(self) -> bool:
        return not (self.band_count or self.bands)

    def leaves_alone(self, brightest: Callable[[], Any]) -> bool:
        """Whether 8-bit images stay as they are, given the peak of the dimmest."""
        if self.bands or self.stated_levels:
            return False
        least: float = self.refused_peak
        if self.levels:
            if "uint8" in self.levels or self._are_by_band:
                return False
            least = max([least, *(one.ranges[0][1] for one in self._narrow)])
        return not least or bool(brightest() > least)

    def decoder(self, side: int | None = None, max_pixels: int = MAX_PIXELS) -> Decoder:
        return Decoder(side, max_pixels, self.frame, bool(self.released and not self.bands))

    def pixels(
        self, item: object, is_grey: bool, side: int | None, max_pixels: int
    ) -> Image.Image | Pixels:
        """Upright and opaque, at its own size. Other than 1 or 3 bands are an array."""
        picture = self.decoder(side, max_pixels)(item)
        if (
            isinstance(picture, Image.Image)
            and self.takes_pictures
            and self.leaves_alone(lambda: self._peak_of(picture))
        ):
            return flattened(picture, self.background, is_grey)
        raster = self.chosen(as_raster(picture), is_grey)
        pixels, alpha = self._scaled(raster, could_be_mask(picture))
        if alpha is not None and not self.takes_pictures:  # it marks where there is no data
            pixels, alpha = pixels * (alpha[..., None] > 0), None
        if pixels.shape[2] not in (1, 3):
            return pixels
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        if alpha is None:
            return image
        planes = [*image.convert("RGB").split(), Image.fromarray(alpha)]
        clear = Image.merge("RGBa" if raster.is_premultiplied else "RGBA", planes)
        return flattened(clear.convert("RGBA"), self.background, is_grey)

    def _peak_of(self, picture: Image.Image) -> float:
        """Where its peak could change nothing, that counts as 255."""
        if not (could_be_mask(picture) or self._narrow):
            return 255
        return least_peak(picture)

    def chosen(self, raster: Raster, is_grey: bool = False) -> Raster:
        """With just the bands that the model takes, and no NaN."""
        raster = self._with_chosen_bands(raster, is_grey)
        return replace(raster, values=without_nan(raster.values))

    def _with_chosen_bands(self, raster: Raster, is_grey: bool) -> Raster:
        if raster.values.dtype == np.bool_:
            raster = replace(raster, values=raster.values * np.uint8(255))
        if self.takes_pictures:
            if self.released:
                return _as_picture(self.released.as_picture(raster), is_grey=False)
            return _as_picture(raster, is_grey)
        needed = self.band_count or max(self.bands or ())
        if raster.alpha is not None and needed == raster.count + 1:  # files often say so wrongly
            raster = Raster(np.dstack([raster.values, raster.alpha]), "bands")
        if self.band_count and raster.count != self.band_count:
            raise ImageError(
                f"has {counted(raster.count)}, and the model was trained on {self.band_count}: "
                "give such images, or say which bands match the model's (--bands)"
            )
        if needed > raster.count:
            raise ImageError(f"has {counted(raster.count)}, so it has no band {needed} (--bands)")
        if self.bands is None:
            return raster
        return replace(raster, values=raster.values[..., np.array(self.bands) - 1])

    def _scaled(self, raster: Raster, may_be_mask: bool) -> tuple[Pixels, Pixels | None]:
        pixels, alpha = raster.values, raster.alpha
        if levels := self._checked_levels(pixels):
            pixels = levels.scale(
                pixels.astype(np.float32)
                if self.released and levels is not self.stated_levels
                else pixels
            )
        elif (
            may_be_mask
            and (low := int(pixels.min())) < (peak := peak_of(pixels)) <= self.refused_peak
        ):
            raise ImageError(
                f"values run over {written(low, peak)}, and 0..255 would leave it nearly "
                f"flat: {GIVE_RANGE}"
            )
        if raster.is_negative:
            pixels = 255 - pixels
        if alpha is None or alpha.dtype == np.uint8:
            return pixels, alpha
        if not np.isfinite(most := alpha.max()):
            raise ImageError("holds NaN or infinite values")
        if alpha.min() == most:  # an even alpha says nothing
            return pixels, None
        if not (levels and self.released):
            levels = Levels(ranges=((0, next((one for one in OPAQUE if one >= most), most)),))
        return pixels, levels.scale(alpha[..., None])[..., 0]

    def _checked_levels(self, values: NDArray[Any]) -> Levels | None:
        """None for 8-bit values that stay as they are."""
        if (
            self._is_for_masks(self.stated_levels)
            and values.dtype == np.uint8
            and peak_of(values) == 1
        ):
            return self.stated_levels
        if self.stated_levels and self.stated_levels.are_about(values):
            levels: Levels | None = self.stated_levels
        elif self.released:
            return self.released.levels_for(values)
        else:
            levels = self.levels.get(family_of(values)) or self._for_another_type(values)
            if self._is_for_masks(levels) and values.dtype == np.uint8 and values.max() > DIM:
                is_mask = not ((values > 1) & (values < 255)).any()  # 255 may also mark a void
                return levels if is_mask else None
        if levels:
            levels.check(values)
        return levels

    def _for_another_type(self, values: NDArray[Any]) -> Levels | None:
        """Than any that was trained on."""
        if values.dtype == np.uint8:
            if self._are_by_band:
                raise ImageError(
                    f"is 8-bit, and the model has a deeper range for each band: {GIVE_RANGE}"
                )
            return next((one for one in self._narrow if values.max() <= one.ranges[0][1]), None)
        if stored := [one for one in self.levels.values() if one.are_about(values)]:
            return stored[0]
        if values.dtype.kind == "f":
            raise ImageError(NO_FLOATS)
        if not is_16_bit(values):
            return ASSUMED_8_BIT
        seen = Extremes.of(values)
        if is_of_unknown_depth(values, high := seen.high.max()):
            raise ImageError(
                f"16-bit values run over {written(seen.low.min(), high)}, and the model was "
                f"trained on none like them: {GIVE_RANGE}"
            )
        return ASSUMED_16_BIT

    def _is_for_masks(self, levels: Levels | None) -> bool:
        """Some tools save a mask as 0 and 1, and others as 0 and 255. Format 3 did not ask."""
        return bool(
            self.background and self.takes_pictures and levels and levels.ranges == ((0, 1),)
        )

    @property
    def _are_by_band(self) -> bool:
        return any(len(one.ranges) > 1 for one in self.levels.values())

    @property
    def _narrow(self) -> list[Levels]:
        """Those of masks and small counts, which are often saved in 8 bits too."""
        return [one for one in self.levels.values() if one.ranges in (((0, 1),), ((0, 16),))]


def counted(bands: int) -> str:
    return f"{bands:,} band{'s' * (bands != 1)}"


def has_idle_fourth(raster: Raster) -> bool:
    """A fourth channel that is opaque all over says nothing, whatever it was meant to be."""
    if raster.holds != "bare" or raster.count != 4:
        return False
    fourth = raster.values[..., 3]
    return bool(fourth.min() == fourth.max() and float(fourth.max()) in OPAQUE)


def _as_picture(raster: Raster, is_grey: bool) -> Raster:
    values = raster.values
    if raster.holds == "picture" or has_idle_fourth(raster):
        return replace(raster, values=values[..., :3])
    would_be_mixed = raster.holds == "bands" and is_grey and (values != values[..., :1]).any()
    if raster.count not in (1, 3) or would_be_mixed:
        raise _not_a_picture(raster)
    return raster


def _not_a_picture(raster: Raster) -> ImageError:
    or_alpha = ", or give a PIL image if the fourth is alpha" * (raster.count == 4)
    return ImageError(
        f"has {counted(raster.count)}, and the model takes grey or colour pictures: "
        f"choose one or three (--bands){or_alpha}"
    )


def _checked_bands(bands: Bands | None) -> tuple[int, ...] | None:
    if bands is None:
        return None
    words = map(str, bands) if isinstance(bands, Iterable) and not isinstance(bands, str) else None
    numbers: list[int] = []
    for word in words or str(bands).split(","):
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", word)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 0 < first <= last <= MOST_CHOSEN:
            numbers = []
            break
        numbers += range(first, last + 1)
    if not numbers:
        raise InputError(
            f"The bands cannot be {bands!r:.80}. Count them from 1, as in 4,3,2 or 1-8."
        )
    return tuple(numbers)
