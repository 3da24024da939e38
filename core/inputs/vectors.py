"""Feature vectors as input. They are only checked here: their scaling is part of the graph."""

import io
import os
from collections import Counter
from collections.abc import Sequence
from numbers import Number
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..decoding.arrays import BandsLast, as_array, is_one_vector
from ..errors import ImageError, InputError, first_line
from ..stored import added_later
from .images import Items
from .named_rows import header_of, places_of
from .plots import plot_of
from .reading import Stated

Vectors = NDArray[np.float32]


class VectorPreparation(BaseModel):
    """Has the calls of `Preparation`, so that no caller asks which of the two it holds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input_name: ClassVar[str] = "features"
    dtype: ClassVar[type[np.generic]] = np.float32

    kind: Literal["vector"] = "vector"
    size: int = Field(gt=0)
    columns: tuple[str, ...] | None = added_later(None)  # their names, if they had any

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.columns is not None and len(self.columns) != self.size:
            raise ValueError("columns needs one name a feature")
        return self

    @classmethod
    def of(cls, items: Sequence[object]) -> Self:
        """For the usual length among `items`."""
        sizes, error = Counter[int](), ""
        for item in items:
            try:
                sizes[len(vector_of(item))] += 1
            except ImageError as problem:
                error = error or str(problem)
        if not sizes:
            raise InputError(f"None of the vectors can be read. The first one's error: {error}.")
        names = header_of(items[0]).names
        return cls(size=len(names) if names else sizes.most_common(1)[0][0], columns=names)

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    @property
    def batch_size(self) -> int:
        return 64

    def __str__(self) -> str:
        return f"{self.size:,} features"

    def with_stated(self, stated: Stated) -> Self:
        return self

    def check(self, items: Items) -> None:
        """Refuse at once an array of which no row could be labelled."""
        if isinstance(items, np.ndarray) and len(items) and items.shape[1:] != self.shape:
            found = f"{items.shape[1]} features" if items.ndim == 2 else "images"
            raise InputError(f"The model takes vectors of {self.size} features, not {found}.")

    def prepare(self, item: object) -> Vectors:
        vector = self._in_order(vector_of(item), item)
        if len(vector) != self.size:
            raise ImageError(f"has {len(vector)} features, and the model takes {self.size}")
        if len(bad := np.flatnonzero(~np.isfinite(vector))):
            if names := self.columns or header_of(item).names:
                raise ImageError(f"has no usable number in column {names[bad[0]]!r:.60}")
            raise ImageError("holds NaN, or values too large for float32")
        return vector

    def prepare_all(self, items: Items, max_pixels: int = 0) -> tuple[Vectors, list[str]]:
        """float32 (N, D), and each vector's error or "". An unreadable vector stays 0."""
        errors = [""] * len(items)
        if isinstance(items, np.ndarray):
            self.check(whole := self._in_order(_as_float32(items), items))
            if np.isfinite(whole).all():
                return whole.reshape(-1, self.size), errors
        vectors = np.zeros((len(items), self.size), np.float32)
        for row, item in enumerate(items):
            try:
                vectors[row] = self.prepare(item)
            except ImageError as error:
                errors[row] = str(error)
        return vectors, errors

    def picture(self, item: object, side: int | None = None) -> Image.Image:
        return plot_of(self.prepare(item), side or 128)

    def as_file(self, item: object) -> tuple[bytes, str]:
        np.save(file := io.BytesIO(), self._in_order(np.atleast_1d(as_array(item).squeeze()), item))
        return file.getvalue(), ".npy"

    def _in_order(self, values: NDArray[Any], origin: object) -> NDArray[Any]:
        """By name, where both the model and the input have names."""
        header = header_of(origin)
        if self.columns and header.names and header.names != self.columns:
            values = values[..., places_of(self.columns, header.names + header.spare)]
        elif header.spare:
            values = values[..., : -len(header.spare)]
        return np.ascontiguousarray(values)


def is_vector(item: object) -> bool:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item).lower().endswith(".npy")
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], Number)
    shape = tuple(getattr(item, "shape", ()))
    return len(shape) == 1 or (is_one_vector(shape) and not isinstance(item, BandsLast))


def vector_of(item: object) -> Vectors:
    """From an array, a list of numbers, or an .npy file of shape (D,) or (1, D)."""
    if isinstance(item, ImageError):
        raise item
    if not is_vector(item):
        raise ImageError("is not a vector of features")
    try:
        if isinstance(item, str | os.PathLike):
            vector = np.atleast_1d(np.load(item, mmap_mode="r").squeeze())
        else:
            vector = np.atleast_1d(as_array(item).squeeze())
            if vector.dtype == object:  # a DataFrame's row, where its columns differ in type
                vector = vector.astype(np.float64)
    except (OSError, EOFError, TypeError, ValueError, AttributeError) as error:
        raise ImageError(f"cannot be read as a vector: {first_line(error)}") from error
    if vector.ndim != 1 or not vector.size or vector.dtype.kind not in "biuf":
        raise ImageError(f"a {vector.dtype} array of shape {vector.shape} is not one vector")
    return _as_float32(vector)


def _as_float32(values: NDArray[Any]) -> Vectors:
    with np.errstate(over="ignore"):  # it leaves an infinity, which becomes that row's error
        return np.array(values, np.float32, order="C")
