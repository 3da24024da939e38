"""Feature vectors as input. They are only checked here: their scaling is part of the graph."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from numbers import Number
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from .arrays import ValueRange
from .errors import ImageError, InputError, first_line
from .preparation import Items

Vectors = NDArray[np.float32]


class VectorPreparation(BaseModel):
    """Has the calls of `Preparation`, so that no caller asks which of the two it holds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_name: ClassVar[str] = "features"
    dtype: ClassVar[type[np.generic]] = np.float32

    kind: Literal["vector"] = "vector"
    size: int = Field(gt=0)

    @classmethod
    def of(cls, items: Iterable[object]) -> Self:
        """For the usual length among `items`."""
        sizes, error = Counter[int](), ""
        for item in items:
            try:
                sizes[len(vector_of(item))] += 1
            except ImageError as problem:
                error = error or str(problem)
        if not sizes:
            raise InputError(f"None of the vectors can be read. The first one's error: {error}.")
        return cls(size=sizes.most_common(1)[0][0])

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    @property
    def batch_size(self) -> int:
        return 64

    def __str__(self) -> str:
        return f"{self.size:,} features"

    def with_range(self, value_range: ValueRange | None) -> Self:
        return self

    def check(self, items: Items) -> None:
        """Refuse at once an array of which no row could be labelled."""
        if isinstance(items, np.ndarray) and len(items) and items.shape[1:] != self.shape:
            found = f"{items.shape[1]} features" if items.ndim == 2 else "images"
            raise InputError(f"The model takes vectors of {self.size} features, not {found}.")

    def prepare(self, item: object) -> Vectors:
        vector = vector_of(item)
        if len(vector) != self.size:
            raise ImageError(f"has {len(vector)} features, and the model takes {self.size}")
        if not np.isfinite(vector).all():
            raise ImageError("holds NaN, or values too large for float32")
        return vector

    def prepare_all(self, items: Items, max_pixels: int = 0) -> tuple[Vectors, list[str]]:
        """float32 (N, D), and each vector's error or "". An unreadable vector stays 0."""
        self.check(items)
        errors = [""] * len(items)
        if isinstance(items, np.ndarray) and np.isfinite(whole := _as_float32(items)).all():
            return whole.reshape(-1, self.size), errors
        vectors = np.zeros((len(items), self.size), np.float32)
        for row, item in enumerate(items):
            try:
                vectors[row] = self.prepare(item)
            except ImageError as error:
                errors[row] = str(error)
        return vectors, errors

    def picture(self, item: object, side: int | None = None) -> Image.Image:
        """The values as a square of grey cells, so that like vectors look alike."""
        vector = self.prepare(item).astype(np.float64)
        values = np.arcsinh(vector / (np.median(np.abs(vector)) or np.abs(vector).max() or 1))
        across = math.isqrt(self.size - 1) + 1
        cells = np.zeros(across * across, np.uint8)
        cells[: self.size] = 255 * (values - values.min()) / (np.ptp(values) or 1)
        zoomed = max(1, 32 // across) * across
        square = Image.fromarray(cells.reshape(across, across))
        return square.resize((zoomed, zoomed), Image.Resampling.NEAREST)

    def save(self, item: object, stem: Path) -> None:
        np.save(f"{stem}.npy", np.asarray(item))


def is_vector(item: object) -> bool:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item).lower().endswith(".npy")
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Number)
    return getattr(item, "ndim", None) == 1


def vector_of(item: object) -> Vectors:
    """From an array, a list of numbers, or an .npy file of shape (D,) or (1, D)."""
    if not is_vector(item):
        raise ImageError("is not a vector of features")
    try:
        if isinstance(item, str | os.PathLike):
            vector = np.atleast_1d(np.load(item, mmap_mode="r").squeeze())
        else:
            vector = np.asarray(item)
    except (OSError, EOFError, ValueError, AttributeError) as error:
        raise ImageError(f"cannot be read as a vector: {first_line(error)}") from error
    if vector.ndim != 1 or not vector.size or vector.dtype.kind not in "biuf":
        raise ImageError(f"a {vector.dtype} array of shape {vector.shape} is not one vector")
    return _as_float32(vector)


def _as_float32(values: NDArray[Any]) -> Vectors:
    with np.errstate(over="ignore"):  # it leaves an infinity, which becomes that row's error
        return np.array(values, np.float32, order="C")
