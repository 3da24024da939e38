"""The one way that an image becomes network input, in training, labelling and serving."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field

from .arrays import ValueRange, as_image, needs_range, to_uint8
from .decoding import MAX_PIXELS, Encoded, Picture, decode, upright
from .errors import ImageError, InputError, first_line

Item = Encoded | Picture
Sample = Mapping[str, Item]  # the views that one object has, by name
Items = Sequence[Item | Sample] | NDArray[Any]  # an array is (N, H, W, C), or (N, D) of features
Pixels = NDArray[np.uint8]


class Preparation(BaseModel):
    """Choices made once from the training set, and stored with the model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_name: ClassVar[str] = "images"
    dtype: ClassVar[type[np.generic]] = np.uint8

    kind: Literal["image"] = "image"
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    channels: Literal[1, 3]
    crop: bool = False  # cut the centre to the target's shape, where the default stretches
    value_range: ValueRange | None = None  # black and white of floats and wide integers
    white_16_bit: int | None = Field(None, gt=0)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def batch_size(self) -> int:
        """Images a call on a CPU: enough to spread the overhead, few enough to stay in cache."""
        return min(64, max(4, 200_000 // (self.height * self.width)))

    def __str__(self) -> str:
        colour = "colour" if self.channels == 3 else "grey"
        return f"{self.width}x{self.height} {colour}" + (", centre crop" if self.crop else "")

    def with_range(self, value_range: ValueRange | None) -> Self:
        """The same preparation for images whose black and white the user has stated."""
        if value_range is None:
            return self
        black, white = map(float, value_range)
        if not (np.isfinite([black, white]).all() and black < white):
            raise InputError(f"The value range {black:g}..{white:g} is empty. Give LOW below HIGH.")
        white_16_bit = int(white) if black == 0 and white >= 255 else self.white_16_bit
        return self.model_copy(update={"value_range": (black, white), "white_16_bit": white_16_bit})

    def check(self, items: Items) -> None:
        """Refuse at once an array of which no row could be labelled."""
        if isinstance(items, np.ndarray) and items.ndim == 2 and len(items):
            raise InputError(
                f"The model takes images, and an array with rows of {items.shape[1]} values is not "
                "a batch of images. Reshape it to (N, H, W), (N, H, W, C) or (N, C, H, W)."
            )

    def prepare(self, item: Item | Sample, max_pixels: int = MAX_PIXELS) -> Pixels:
        """uint8 (H, W, C), or an ImageError."""
        if isinstance(item, np.ndarray) and item.dtype == np.uint8 and item.shape == self.shape:
            return item
        # Half as much again leaves the resampling filter something to work on.
        image = self.picture(item, max(self.height, self.width) * 3 // 2, max_pixels)
        mode, size = "RGB" if self.channels == 3 else "L", (self.width, self.height)
        if image.mode != mode:
            image = image.convert(mode)
        if image.size != size:
            resize = ImageOps.fit if self.crop else Image.Image.resize
            image = resize(image, size, Image.Resampling.BICUBIC)
        return np.frombuffer(image.tobytes(), np.uint8).reshape(self.shape)

    def picture(
        self, item: Item | Sample, side: int | None = None, max_pixels: int = MAX_PIXELS
    ) -> Image.Image:
        """Upright, opaque and 8-bit, in its own shape and colours."""
        picture = picture_of(item, side, max_pixels)
        if isinstance(picture, np.ndarray):
            pixels = self._scaled(picture)
            picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        return _without_transparency(picture)

    def prepare_all(self, items: Items, max_pixels: int = MAX_PIXELS) -> tuple[Pixels, list[str]]:
        """uint8 (N, H, W, C), and each image's error or "". An unreadable image stays black."""
        self.check(items)
        errors = [""] * len(items)
        if (
            isinstance(items, np.ndarray)
            and items.dtype == np.uint8
            and items.shape[1:] == self.shape
        ):
            return np.ascontiguousarray(items), errors
        pixels = np.zeros((len(items), *self.shape), np.uint8)
        for row, item in enumerate(items):
            try:
                pixels[row] = self.prepare(item, max_pixels)
            except ImageError as error:
                errors[row] = str(error)
        return pixels, errors

    def save(self, item: Item, stem: Path) -> None:
        self.picture(item).save(f"{stem}.png")

    def _scaled(self, image: NDArray[Any]) -> Pixels:
        if (
            image.shape[2] == 4
            and needs_range(image)
            and image[..., 3].min() == image[..., 3].max()
        ):
            image = image[..., :3]  # an even alpha has its own scale, and says nothing
        return to_uint8(image, self.value_range, self.white_16_bit)


def picture_of(item: object, side: int | None = None, max_pixels: int = MAX_PIXELS) -> Picture:
    """An upright 8-bit image, or an array of shape (H, W, C) with its own type."""
    if isinstance(item, bytes | str | os.PathLike):
        picture = decode(item, side, max_pixels)
    elif isinstance(item, Image.Image):
        try:
            picture = upright(item)
            if isinstance(picture, Image.Image):
                picture.load()
        except (OSError, ValueError) as error:  # Pillow reads lazily
            raise ImageError(f"damaged image: {first_line(error)}") from error
    elif hasattr(item, "__array__"):
        return as_image(np.asarray(item))
    else:
        raise ImageError(f"a {type(item).__name__} is not an array, a path, bytes or a PIL image")
    return np.atleast_3d(picture) if isinstance(picture, np.ndarray) else picture


def _without_transparency(image: Image.Image) -> Image.Image:
    """Lay the picture on white, or on black if all that shows of it is white."""
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    brightness = np.array(image.convert("L").histogram(alpha))
    is_white = brightness @ np.arange(256) > 230 * brightness.sum()
    backdrop = Image.new("RGB", image.size, "black" if is_white else "white")
    backdrop.paste(image, mask=alpha)
    return backdrop
