"""The one way that an image becomes network input, in training, labelling and serving."""

import io
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..decoding.arrays import Ready
from ..decoding.formats import Encoded, past_pillows_limit
from ..decoding.memory import one_image
from ..decoding.raster import MAX_PIXELS, as_raster
from ..errors import ImageError, InputError, first_line
from ..stored import added_later
from .bars import inside_bars
from .levels import ValueRange
from .masks import least_peak
from .named_rows import NamedRows
from .node import Node
from .reading import NOTHING_STATED, Pixels, Reading, Stated, counted
from .released_reading import Released

Item = Encoded | Image.Image | NDArray[Any] | Node
Sample = Mapping[str, Item]  # the views that one object has, by name
Items = Sequence[Item | Sample] | NDArray[Any]  # an array is (N, H, W, C), or (N, D) of features


@cache
def _released(value_range: ValueRange | None, white_16_bit: int | None) -> Reading:
    return Reading(released=Released(value_range, white_16_bit))


class Preparation(BaseModel):
    """Choices made once from the training set, and stored with the model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_name: ClassVar[str] = "images"
    dtype: ClassVar[type[np.generic]] = np.uint8

    kind: Literal["image"] = "image"
    height: int = Field(gt=0)
    width: int = Field(gt=0)
    channels: int = Field(gt=0)
    crop: bool = False  # cut the centre to the target's shape, where the default stretches
    value_range: ValueRange | None = None  # formats 1 and 2 have these two in place of `reading`
    white_16_bit: int | None = Field(default=None, gt=0)
    reading: Reading | None = added_later(None)
    trim: bool = added_later(False)  # black bars

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        how = self.how
        taken = [len(how.bands)] if how.bands else [how.band_count] if how.band_count else [1, 3]
        counts = {len(one.ranges) for one in how.levels.values()}
        if self.channels not in taken or counts - {1, self.channels}:
            raise ValueError("the channels, bands and levels do not agree")
        return self

    @property
    def how(self) -> Reading:
        return self.reading or _released(self.value_range, self.white_16_bit)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """What a caller sends, before any bands are chosen."""
        return self.height, self.width, self.how.band_count or self.channels

    @property
    def batch_size(self) -> int:
        """Images a call on a CPU: enough to spread the overhead, few enough to stay in cache."""
        return min(64, max(4, 200_000 // (self.height * self.width)))

    def __str__(self) -> str:
        how, text = self.how, "colour" if self.channels == 3 else "grey"
        if how.bands:
            text = f"in band{'s' * (len(how.bands) > 1)} {','.join(map(str, how.bands))}"
            text += f" of {how.band_count}" * bool(how.band_count)
        elif how.band_count:
            text = f"in {counted(how.band_count)}"
        choices = {
            f"frame {how.frame}": how.frame,
            "any black bars trimmed": self.trim,
            "centre crop": self.crop,
        }
        return ", ".join([f"{self.width}x{self.height} {text}", *filter(choices.get, choices)])

    def with_stated(self, stated: Stated) -> Self:
        """The same preparation, for images of which the user has said more."""
        if stated == NOTHING_STATED:
            return self
        taken = (1, 3) if self.how.takes_pictures else (self.channels,)
        if stated.bands and len(stated.bands) not in taken:
            raise InputError(
                f"The model takes {' or '.join(map(counted, taken))}, and --bands chooses "
                f"{len(stated.bands)}. Choose as many."
            )
        return self.model_copy(update={"reading": self.how.with_stated(stated)})

    def check(self, items: Items) -> None:
        """Refuse at once an array of which no row could be labelled."""
        if isinstance(items, NamedRows):
            raise InputError(
                "The model takes images, and this is a table of features. To label the images that "
                "a table names, give a file with only their paths."
            )
        if isinstance(items, np.ndarray) and items.ndim == 2 and len(items):
            raise InputError(
                f"The model takes images, and an array with rows of {items.shape[1]} values is not "
                "a batch of images. Reshape it to (N, H, W), (N, H, W, C) or (N, C, H, W)."
            )

    @one_image
    def prepare(self, item: Item | Sample, max_pixels: int = MAX_PIXELS) -> Pixels:
        """uint8 (H, W, C), or an ImageError."""
        if isinstance(item, np.ndarray) and self._is_ready(item, item.shape):
            return np.asarray(item)
        if isinstance(item, Ready):
            raise ImageError(f"was prepared to the shape {item.shape}, not to {self.shape}")
        # Half as much again leaves the resampling filter something to work on.
        side = max(self.height, self.width) * 3 // 2
        image = self.how.pixels(item, self.channels == 1, side, max_pixels)
        box = inside_bars(image) if self.trim else None
        if isinstance(image, np.ndarray):
            bands = (Image.fromarray(image[..., band]) for band in range(self.channels))
            return np.dstack([np.asarray(self._resized(band, box)) for band in bands])
        if image.mode != (mode := "RGB" if self.channels == 3 else "L"):
            image = image.convert(mode)
        return np.frombuffer(self._resized(image, box).tobytes(), np.uint8).reshape(self.shape)

    def picture(self, item: Item | Sample, side: int | None = None) -> Image.Image:
        """For people. Of many bands, the first third is red, the next green and the last blue."""
        image = self.how.pixels(item, self.channels == 1, side, MAX_PIXELS)
        if isinstance(image, Image.Image):
            return image
        thirds = np.array_split(image, min(3, self.channels), 2)
        colours = [third.mean(2).astype(np.uint8) for third in thirds]
        return Image.fromarray(np.dstack([*colours, colours[0]][:3]))

    def prepare_all(self, items: Items, max_pixels: int = MAX_PIXELS) -> tuple[Pixels, list[str]]:
        """uint8 (N, H, W, C), and each image's error or "". An unreadable image stays black."""
        self.check(items)
        errors = [""] * len(items)
        if isinstance(items, np.ndarray) and self._is_ready(items, items.shape[1:]):
            return np.ascontiguousarray(items), errors
        pixels = np.zeros((len(items), *self.shape), np.uint8)
        for row, item in enumerate(items):
            try:
                pixels[row] = self.prepare(item, max_pixels)
            except ImageError as error:
                errors[row] = str(error)
            except MemoryError:
                errors[row] = "too large for the memory that is free"
            except Exception as error:  # whatever one image causes, the others are labelled
                errors[row] = f"cannot be prepared: {first_line(error)}"
        return pixels, errors

    def as_file(self, item: Item) -> tuple[bytes, str]:
        """Give the content and the extension of a file that gets the same label."""
        file = io.BytesIO()
        if self.how.takes_pictures and "uint8" not in self.how.levels:
            self.picture(item).save(file, "PNG")
            return file.getvalue(), ".png"
        import tifffile

        values = as_raster(self.how.decoder()(item)).values
        layout: dict[str, Any] = {"planarconfig": "contig"} if values.shape[2] > 1 else {}
        tifffile.imwrite(file, values, photometric="minisblack", **layout)
        return file.getvalue(), ".tiff"

    def _is_ready(self, values: NDArray[Any], shape: tuple[int, ...]) -> bool:
        if values.dtype != np.uint8 or shape != self.shape:
            return False
        return isinstance(values, Ready) or (
            not self.trim and self.how.leaves_alone(lambda: least_peak(values))
        )

    def _resized(self, image: Image.Image, box: tuple[int, int, int, int] | None) -> Image.Image:
        if box:
            image = past_pillows_limit(partial(image.crop, box))
        if image.size == (size := (self.width, self.height)):
            return image
        resize = ImageOps.fit if self.crop else Image.Image.resize
        return resize(image, size, Image.Resampling.BICUBIC)
