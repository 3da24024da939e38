"""One array of an .npy or .npz file, read a chunk at a time so that memory stays flat."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..decoding.arrays import BandsLast, as_batch, as_rows, is_one_vector, with_band_axis
from ..errors import InputError, first_line
from .source import Chunk, Index, MemorySource, Source, identity_of, row_ids


class ArraySource(Source):
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path, self._names = path, names_in(path)
        self._name = name or (self._only_input() if _is_archive(path) else "")
        with self._stream() as stream:
            self._shape, self._fortran_order, self._dtype = _read_header(stream)
        if self._name == "features" and not (
            len(self._shape) == 2 or is_one_vector(self._shape[1:])
        ):
            raise InputError(f"`features` in {path} has shape {self._shape}. Save it as (N, D).")
        self._band_axis = self._stated_band_axis()
        # Refuse odd forms now.
        as_rows(self._as_stated(np.broadcast_to(np.zeros((), self._dtype), self._shape)))
        if not prod(self._shape):
            raise InputError(f"{path} holds no images: its shape is {self._shape}.")

    def __len__(self) -> int:
        return self._shape[0]

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        with self._stream() as stream:
            if self._fortran_order:  # no image is stored in one piece
                yield from MemorySource(self._as_stated(npy.read_array(stream))).chunks(size, start)
                return
            _read_header(stream)
            image_bytes = prod(self._shape[1:]) * self._dtype.itemsize
            stream.seek(start * image_bytes, 1)
            for first in range(start, len(self), size):
                count = min(size, len(self) - first)
                images = np.frombuffer(stream.read(count * image_bytes), self._dtype)
                images = self._as_stated(images.reshape(count, *self._shape[1:]))
                yield Chunk(row_ids(first, count), as_rows(images))

    def index(self) -> Index:
        if _is_archive(self.path) or self._fortran_order:
            return super().index()
        return Index(row_ids(0, len(self)), lambda row: next(self.chunks(1, row)).items[0])

    def fingerprint(self) -> str:
        return identity_of(self.path).hex()

    def true_labels(self) -> NDArray[Any]:
        if "labels" not in self._names:
            return super().true_labels()
        labels = self.beside("labels")
        if labels.size != len(self):
            raise InputError(
                f"{self.path} has {len(self)} images but labels of shape {labels.shape}. "
                "Give one label an image."
            )
        return labels.ravel()

    def beside(self, name: str) -> NDArray[Any]:
        """Another array of the same file, whole."""
        with _reading(self.path), np.load(self.path) as arrays:
            array: NDArray[Any] = arrays[name]
        return array

    def _stated_band_axis(self) -> Any:
        is_stated = "band_axis" in self._names and len(self._shape) == 4
        return self.beside("band_axis").tolist() if is_stated else None

    def _as_stated(self, images: NDArray[Any]) -> NDArray[Any]:
        if self._band_axis is not None:
            return with_band_axis(images, self._band_axis)
        return as_batch(images).view(BandsLast) if self._name == "images" else images

    def _only_input(self) -> str:
        candidates = [name for name in self._names if name not in ("labels", "band_axis")]
        for name in ("images", "features"):
            if name in candidates:
                return name
        if len(candidates) == 1:
            return candidates[0]
        raise InputError(
            f"{self.path} holds the arrays {', '.join(self._names) or '(none)'}. Save the one to "
            "use under the name `images` or `features`, or several as `view0`, `view1`, ..."
        )

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with _reading(self.path):
            if _is_archive(self.path):
                member = f"{self._name}.npy"
                with zipfile.ZipFile(self.path) as archive, archive.open(member) as stream:
                    yield stream
            else:
                with self.path.open("rb") as stream:
                    yield stream


def names_in(path: Path) -> list[str]:
    if not _is_archive(path):
        return []
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {path} ({first_line(error)}). Save it again with NumPy."
        ) from error


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    version = npy.read_magic(stream)
    return (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(stream)
