"""How models of formats 1 and 2 read values. Their answers must not change."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..decoding.raster import Raster
from ..errors import ImageError
from .extremes import Extremes
from .levels import GIVE_RANGE, NO_FLOATS, USUAL_RANGES, Levels, ValueRange, is_16_bit, written

OVERSHOOT = 0.02  # of the range
FLAT = 8 * 257  # eight levels of 255 leave a label to chance


@dataclass(frozen=True)
class Released:
    value_range: ValueRange | None  # of floats, and of whole numbers other than uint16
    white_16_bit: int | None

    @staticmethod
    def as_picture(raster: Raster) -> Raster:
        """A bare fourth channel is alpha, and a file's whole numbers are 16-bit where they fit."""
        values = raster.values
        if raster.holds == "bare" and raster.count == 4:
            return Raster(values[..., :3], "picture", values[..., 3])
        if raster.holds == "bands" and raster.count == 2:  # grey, and a channel that was ignored
            raster = replace(raster, values=(values := values[..., :1]), holds="picture")
        is_wide = raster.holds != "bare" and values.dtype.kind in "iu" and values.itemsize > 1
        if is_wide and values.min() >= 0 and values.max() <= 0xFFFF:
            return replace(raster, values=values.astype(np.uint16))
        return raster

    def levels_for(self, image: NDArray[Any]) -> Levels | None:
        """Or an error, where the image contradicts them."""
        if image.dtype == np.uint8:
            return None
        return Levels(ranges=(self._of_16_bit(image) if is_16_bit(image) else self._of(image),))

    def _of_16_bit(self, image: NDArray[Any]) -> ValueRange:
        white = self.white_16_bit
        if white and np.mean(image > white) > 0.05 and image.max() > 2 * white:
            raise ImageError(
                f"16-bit values reach {image.max()}, but white is {white}: {GIVE_RANGE}"
            )
        # With a range of its own, the model may have learned from just such flat images.
        if not white and self.value_range in (None, *USUAL_RANGES):
            seen = Extremes.of(image)
            low, high = seen.low.min(), seen.high.max()
            if 0 < high <= 4095 or 0 < high - low < FLAT:
                raise ImageError(
                    f"16-bit values run over {written(low, high)}, and the model was trained on "
                    f"none like them: {GIVE_RANGE}"
                )
        return 0, white or 0xFFFF

    def _of(self, image: NDArray[Any]) -> ValueRange:
        low, high = float(image.min()), float(image.max())
        if not np.isfinite([low, high]).all():
            raise ImageError("holds infinite values")
        if self.value_range is None and image.dtype.kind == "f":
            raise ImageError(NO_FLOATS)
        black, white = self.value_range or (0, 255)
        slack = OVERSHOOT * (white - black)
        looks_like_fractions = white >= 16 and high <= 1 and np.any(image % 1)
        if low < black - slack or high > white + slack or looks_like_fractions:
            raise ImageError(
                f"values run over {written(low, high)}, not {written(black, white)}: {GIVE_RANGE}"
            )
        return black, white
