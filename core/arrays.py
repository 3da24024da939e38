"""Arrays as people have them: which axis holds the channels, and which values mean what."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ImageError, InputError

ValueRange = tuple[float, float]

KNOWN_RANGES: tuple[ValueRange, ...] = ((0, 1), (-1, 1), (0, 16), (0, 255))
SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)  # 8 to 16 bits, stored in 16
OVERSHOOT = 0.02  # of the range: resizing and rounding leave values a little outside it
GIVE_RANGE = "give the values of black and white (--value-range LOW,HIGH or value_range=)"

_CHANNEL_COUNTS = (1, 3, 4)


def as_rows(array: NDArray[Any]) -> NDArray[Any]:
    """Feature vectors as they are, (N, D), and images as (N, H, W, C)."""
    return array if array.ndim == 2 and array.dtype.kind in "biuf" else as_batch(array)


def as_batch(images: NDArray[Any]) -> NDArray[Any]:
    """Any accepted array of images as (N, H, W, C), without a copy."""
    if images.dtype.kind not in "biuf":
        raise InputError(f"The array holds {images.dtype} values. It must hold numbers.")
    if images.ndim == 3 and images.shape[2] in (3, 4) and min(images.shape[:2]) > 4:
        raise InputError(
            f"An array of shape {images.shape} could be one colour image or {len(images)} grey "
            "ones. Add an axis: (1, H, W, C) for one image, or (N, H, W, 1) for many."
        )
    if images.ndim == 3:
        return images[..., None]
    if images.ndim != 4:
        raise InputError(
            f"An array of shape {images.shape} is not a batch of images. "
            "Reshape it to (N, H, W), (N, H, W, C) or (N, C, H, W), or give features as (N, D)."
        )
    if images.shape[3] == 1:  # no image is one pixel wide
        return images
    first, last = images.shape[1] in _CHANNEL_COUNTS, images.shape[3] in _CHANNEL_COUNTS
    if first == last:
        axes = "both the second and the last axis" if first else "no axis"
        raise InputError(
            f"In an array of shape {images.shape}, {axes} could hold the 1, 3 or 4 channels. "
            "Give (N, H, W), or (N, H, W, C) with images more than 4 pixels high."
        )
    return images.transpose(0, 2, 3, 1) if first else images


def as_image(image: NDArray[Any]) -> NDArray[Any]:
    """One image as (H, W, C)."""
    if image.ndim not in (2, 3) or not image.size:
        raise ImageError(f"an array of shape {image.shape} is not an image")
    try:
        return as_batch(image[None] if image.ndim == 3 else image[None, :, :, None])[0]  # type: ignore[no-any-return]
    except InputError as error:
        raise ImageError(str(error)) from None


def is_16_bit(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "u" and values.dtype.itemsize == 2


def needs_range(values: NDArray[Any]) -> bool:
    """Whether the type alone leaves open what black and white are."""
    return values.dtype not in (np.uint8, np.bool_)


def choose_range(low: float, high: float, whole_numbers: bool) -> ValueRange:
    """The narrowest usual range that holds a training set's values."""
    sensors = [(0, white) for white in SENSOR_WHITES if whole_numbers]
    for black, white in (*KNOWN_RANGES, *sensors):
        slack = OVERSHOOT * (white - black)
        if black - slack <= low and high <= white + slack:
            return float(black), float(white)
    raise InputError(
        f"The values run from {low:g} to {high:g}, which is none of 0..1, -1..1, 0..16 and 0..255: "
        f"{GIVE_RANGE}."
    )


def to_uint8(
    image: NDArray[Any], value_range: ValueRange | None, white_16_bit: int | None
) -> NDArray[np.uint8]:
    """Scale one image by the stored levels. Values that contradict them are an error."""
    if image.dtype == np.uint8:
        return image
    if image.dtype == np.bool_:
        return image.astype(np.uint8) * np.uint8(255)
    if is_16_bit(image):
        _check_16_bit(image, white_16_bit)
        black, white = 0.0, float(white_16_bit or 0xFFFF)
    else:
        black, white = _checked_range(image, value_range)
    scaled = (image.astype(np.float32) - black) * (255 / (white - black))
    pixels: NDArray[np.uint8] = np.rint(scaled).clip(0, 255).astype(np.uint8)
    return pixels


def _check_16_bit(image: NDArray[Any], white: int | None) -> None:
    if white is None and 0 < image.max() <= 4095:
        raise ImageError(
            f"16-bit values that stop at {image.max()} could be 12-bit data or a very dark "
            f"picture, and the model was trained on neither: {GIVE_RANGE}"
        )
    # Highlights and hot pixels are clipped; an image on another scale is not.
    if white is not None and np.mean(image > white) > 0.05 and image.max() > 2 * white:
        raise ImageError(f"16-bit values reach {image.max()}, but white is {white}: {GIVE_RANGE}")


def _checked_range(image: NDArray[Any], value_range: ValueRange | None) -> ValueRange:
    low, high = float(image.min()), float(image.max())
    if not np.isfinite([low, high]).all():
        raise ImageError("holds NaN or infinite values")
    if value_range is None and image.dtype.kind == "f":
        raise ImageError(f"holds floats, and the model was not trained on floats: {GIVE_RANGE}")
    black, white = value_range or (0.0, 255.0)
    slack = OVERSHOOT * (white - black)
    outside = low < black - slack or high > white + slack
    looks_like_fractions = white >= 16 and high <= 1 and bool(np.any(image % 1))
    if outside or looks_like_fractions:
        raise ImageError(
            f"values run from {low:g} to {high:g}, not over {black:g}..{white:g}: {GIVE_RANGE}"
        )
    return black, white
