"""Arrays as people have them: which axis holds the bands."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError, InputError


class BandsLast(np.ndarray):
    """Images whose layout is known, so that it is not guessed again. So are its rows."""


class Ready(BandsLast):
    """Pixels that have been prepared, and must not be scaled or trimmed twice."""


def with_band_axis(images: Any, axis: int) -> NDArray[Any]:
    """Say which axis of (N, C, H, W) or (N, H, W, C) holds the bands: 1 or 3."""
    images = as_array(images)
    if images.ndim != 4 or axis not in (1, 3, -1):
        raise InputError(
            f"Axis {axis} of shape {images.shape} cannot hold the bands. "
            "Give 1 for (N, C, H, W), or 3 for (N, H, W, C)."
        )
    moved: NDArray[Any] = np.moveaxis(images, axis, 3)
    return moved.view(BandsLast)


def as_array(values: Any) -> NDArray[Any]:
    """Also of a tensor that is on a GPU, has a gradient, or has a type that NumPy lacks."""
    if isinstance(values, np.ndarray) and type(values) not in (np.matrix, np.ma.MaskedArray):
        return values
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind == "f":
        return np.asarray(values.filled(np.nan))
    if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
        values = (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    return np.asarray(values)


def as_rows(array: NDArray[Any]) -> NDArray[Any]:
    """Feature vectors as they are, (N, D), and images as (N, H, W, C)."""
    is_numeric = array.dtype.kind in "biuf"
    if is_numeric and is_one_vector(array.shape[1:]) and not isinstance(array, BandsLast):
        return array.reshape(len(array), max(array.shape[1:]))
    return array if array.ndim == 2 and is_numeric else as_batch(array)


def is_one_vector(shape: tuple[int, ...]) -> bool:
    """Say whether it has just one long axis, as pooling and batches of one leave an embedding."""
    return sum(size != 1 for size in shape) == 1


def as_batch(images: NDArray[Any]) -> NDArray[Any]:
    """Any accepted array of images as (N, H, W, C), without a copy."""
    shape = images.shape
    if images.dtype.kind not in "biuf":
        raise InputError(f"The array holds {images.dtype} values. It must hold numbers.")
    if images.ndim == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4:
        raise InputError(
            f"An array of shape {shape} could be one colour image or {len(images)} grey "
            "ones. Add an axis: (1, H, W, C) for one image, or (N, H, W, 1) for many."
        )
    if images.ndim == 3:
        return images[..., None]
    if images.ndim > 4:
        raise InputError(
            f"An array of shape {shape} holds stacks over depth or time. Take one frame or a "
            "projection of each, as array[:, 0] or array.max(1) does."
        )
    if images.ndim != 4:
        raise InputError(
            f"An array of shape {shape} is not a batch of images. "
            "Reshape it to (N, H, W), (N, H, W, C) or (N, C, H, W), or give features as (N, D)."
        )
    if isinstance(images, BandsLast) or shape[3] == 1:  # no image is one pixel wide
        return images
    if shape[1] == shape[3]:
        raise InputError(
            f"In an array of shape {shape}, both the second and the last axis could hold the "
            "bands. Say which: save band_axis=1 or band_axis=3 beside it in an .npz file, or "
            "pass it through dcspc.core.decoding.arrays.with_band_axis."
        )
    return with_band_axis(images, 1 if shape[1] < shape[3] else 3)


def as_image(image: NDArray[Any]) -> NDArray[Any]:
    """One image as (H, W, C)."""
    if image.ndim > 3:
        raise ImageError(
            f"an array of shape {image.shape} is a stack or a batch: give one frame or a projection"
        )
    if image.ndim < 2 or not image.size:
        raise ImageError(f"an array of shape {image.shape} is not an image")
    try:
        return np.asarray(as_batch(image[None] if image.ndim == 3 else image[None, :, :, None])[0])
    except InputError as error:
        raise ImageError(str(error)) from None
