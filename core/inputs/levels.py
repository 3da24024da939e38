"""Which values are black and white, and when an image contradicts that."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..errors import ImageError, InputError
from .extremes import LOOKED_AT, MOST_STUCK, Extremes

ValueRange = tuple[float, float]
Family = Literal["uint8", "integer", "float"]

CONVENTIONS: tuple[ValueRange, ...] = ((0, 1), (-1, 1), (0, 16), (0, 255))
SENSORS: tuple[ValueRange, ...] = ((0, 1023), (0, 4095), (0, 16383), (0, 65535))
USUAL_RANGES = CONVENTIONS + SENSORS
LEAST_CONTRAST = 0.1  # of the range: 12-bit data on a 16-bit scale has 0.06
MOSTLY, NEARLY_ALL = 0.5, 0.98
OVERSHOOT = 0.05  # of the range: resizing and rounding leave values a little outside it
HIGHLIGHTS = 0.05  # of the pixels may lie far outside a usual range
GIVE_RANGE = "give the values of black and white (--value-range LOW,HIGH or value_range=)"
DIM = int(255 * LEAST_CONTRAST)  # 8-bit values that end here are a mask's classes, or counts
NO_FLOATS = f"holds floats, and the model was not trained on floats: {GIVE_RANGE}"


def is_16_bit(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "u" and values.itemsize == 2


def is_of_unknown_depth(values: NDArray[Any], peak: float) -> bool:
    """Say whether 16-bit values could be a sensor's 10 to 15 bits, and not widened 8-bit ones."""
    return bool(0 < peak < 2**15 and np.any(values % 257) and np.any(values % 256))


def family_of(values: NDArray[Any]) -> Family:
    if values.dtype == np.uint8:
        return "uint8"
    return "float" if values.dtype.kind == "f" else "integer"


def written(low: float, high: float) -> str:
    """With enough digits to tell the two apart."""
    if float(low).is_integer() and float(high).is_integer() and max(-low, high) < 1e15:
        return f"{low:.0f}..{high:.0f}"
    size = max(abs(low), abs(high))
    digits = 4 + int(np.log10(size / min(high - low or size, size)))
    return f"{low:.{digits}g}..{high:.{digits}g}"


class Levels(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ranges: tuple[ValueRange, ...] = Field(min_length=1)  # one for all bands, or one a band
    least_contrast: float = LEAST_CONTRAST
    flat: ValueRange | None = None  # contrasts that pass all the same, since training had them
    most_clipped: float = MOSTLY
    refuses_fractions: bool = False  # an image that spreads over 0..1, and no further

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if any(black >= white for black, white in self.ranges):
            raise ValueError("black must lie below white")
        return self

    @classmethod
    def stated(cls, value_range: ValueRange) -> Self:
        """The user's word holds. A window, as on CT values, is meant to clip."""
        black, white = map(float, value_range)
        if not (np.isfinite(white - black) and black < white):
            raise InputError(f"The value range {black:g}..{white:g} is empty. Give LOW below HIGH.")
        is_scale = (black, white) in SENSORS + CONVENTIONS[:2]
        return cls(
            ranges=((black, white),),
            least_contrast=0,
            most_clipped=MOSTLY if is_scale else NEARLY_ALL,
            refuses_fractions=black == 0 and white >= 255,
        )

    def __str__(self) -> str:
        shown = ", ".join(written(*one) for one in self.ranges[:4])
        return shown + f" and {len(self.ranges) - 4} more" * (len(self.ranges) > 4)

    def are_about(self, image: NDArray[Any]) -> bool:
        """In a mixed pile, 0..1 is not meant for whole numbers, nor 0..4095 for 8-bit ones."""
        if image.dtype.kind == "f" or len(self.ranges) > 1:
            return True
        black, white = self.ranges[0]
        if white <= 1 and black >= -1:
            return bool(image.max() <= 1 and (black == 0 or image.dtype.kind == "i"))
        return image.dtype != np.uint8 or 3 * (min(white, 255) - max(black, 0)) > white - black

    def scale(self, image: NDArray[Any]) -> NDArray[np.uint8]:
        exact = np.promote_types(image.dtype, np.float32)
        black, white = np.array(self.ranges).T
        with np.errstate(over="ignore"):  # of a mark for "no data", which is clipped anyway
            scaled = (image - black.astype(exact)) * (255 / (white - black)).astype(exact)
        pixels: NDArray[np.uint8] = np.rint(scaled, out=scaled).clip(0, 255).astype(np.uint8)
        return pixels

    def check(self, image: NDArray[Any]) -> None:
        if self._plainly_suit(image):
            return
        seen = Extremes.of(image)
        if self.clipped(seen) > self.most_clipped or self._is_on_another_scale(seen):
            effect = "clip much of it"
        elif self._is_too_flat(self.contrast(seen)):
            effect = "leave it nearly flat"
        elif self._looks_like_fractions(seen):
            effect = "flatten what looks like 0..1"
        else:
            return
        found = written(seen.low.min(), seen.high.max())
        raise ImageError(f"values run over {found}, and {self} would {effect}: {GIVE_RANGE}")

    def contrast(self, seen: Extremes) -> float:
        """The share of its range that the liveliest band takes. No range makes a blank flat."""
        black, white = np.array(self.ranges).T
        spans = seen.high.clip(black, white) - seen.low.clip(black, white)
        return float((spans / (white - black)).max()) if (seen.high > seen.low).any() else 1.0

    def clipped(self, seen: Extremes) -> float:
        """Of the pixels that say something: a plain ground that is not clipped does not count."""
        beyond = np.abs(self._places(seen.sample) - 0.5) > 0.5 + OVERSHOOT
        if not beyond.any():
            return 0.0
        return float(
            beyond.sum() / (beyond | ((seen.sample > seen.low) & (seen.sample < seen.high))).sum()
        )

    def _plainly_suit(self, image: NDArray[Any]) -> bool:
        """A quick look, which settles most small grey images."""
        if len(self.ranges) > 1 or image.shape[2] > 1 or image.size > LOOKED_AT:
            return False
        (black, white), values = self.ranges[0], np.sort(image, None)
        stuck = int(MOST_STUCK * len(values)) + 1
        low, dark, bright, high = values.take([0, stuck, -1 - stuck, -1], mode="wrap").tolist()
        is_inside = black <= low and high <= white
        is_lively = bright - dark >= self.least_contrast * (white - black)
        return bool(
            is_inside and is_lively and (bright > 1 or dark < 0 or not self.refuses_fractions)
        )

    def _places(self, values: NDArray[Any]) -> NDArray[Any]:
        """0 at black, and 1 at white."""
        black, white = np.array(self.ranges).T
        places: NDArray[Any] = (values - black) / (white - black)
        return places

    def _is_on_another_scale(self, seen: Extremes) -> bool:
        low, high = self._places(seen.low), self._places(seen.high)
        if len(self.ranges) > 1:  # one band, in other units or in another's place
            return bool((((low > 2) | (high < -1)) & (high > low)).any())
        is_window = self.ranges[0] not in USUAL_RANGES or self.most_clipped > MOSTLY
        if is_window or (low.min() > -0.25 and high.max() < 2):
            return False
        places = self._places(seen.sample)
        return bool(np.mean((places < -0.25) | (places > 2)) > HIGHLIGHTS)

    def _is_too_flat(self, contrast: float) -> bool:
        is_known = self.flat is not None and self.flat[0] <= contrast <= self.flat[1]
        return contrast < self.least_contrast and not is_known

    def _looks_like_fractions(self, seen: Extremes) -> bool:
        low, high = seen.low.min(), seen.high.max()
        spreads = 0 <= low < 0.25 and 0.5 < high <= 1
        return bool(self.refuses_fractions and spreads and np.any(seen.sample % 1))
