"""The images in an .npy or .npz file, read a chunk at a time so that memory stays flat."""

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

from .arrays import as_batch
from .errors import InputError, first_line
from .source import Chunk, MemorySource, Source, identity_of, row_ids


class ArraySource(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._names: list[str] = []
        if path.suffix.lower() == ".npz":
            with self._reading(), zipfile.ZipFile(path) as archive:
                self._names = [name.removesuffix(".npy") for name in archive.namelist()]
        with self._stream() as stream:
            self._shape, self._fortran_order, self._dtype = _read_header(stream)
        as_batch(np.broadcast_to(np.zeros((), self._dtype), self._shape))  # refuse odd forms now
        if not prod(self._shape):
            raise InputError(f"{path} holds no images: its shape is {self._shape}.")

    def __len__(self) -> int:
        return self._shape[0]

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        with self._stream() as stream:
            if self._fortran_order:  # no image is stored in one piece
                yield from MemorySource(npy.read_array(stream)).chunks(size, start)
                return
            _read_header(stream)
            image_bytes = prod(self._shape[1:]) * self._dtype.itemsize
            stream.seek(start * image_bytes, 1)
            for first in range(start, len(self), size):
                count = min(size, len(self) - first)
                images = np.frombuffer(stream.read(count * image_bytes), self._dtype)
                yield Chunk(
                    row_ids(first, count), as_batch(images.reshape(count, *self._shape[1:]))
                )

    def fingerprint(self) -> str:
        return identity_of(self.path).hex()

    def true_labels(self) -> NDArray[Any]:
        if "labels" not in self._names:
            return super().true_labels()
        with self._reading(), np.load(self.path) as arrays:
            labels: NDArray[Any] = arrays["labels"]
        if labels.size != len(self):
            raise InputError(
                f"{self.path} has {len(self)} images but labels of shape {labels.shape}. "
                "Give one label an image."
            )
        return labels.ravel()

    def _images_name(self) -> str:
        candidates = [name for name in self._names if name != "labels"]
        if "images" in candidates:
            return "images"
        if len(candidates) == 1:
            return candidates[0]
        raise InputError(
            f"{self.path} holds the arrays {', '.join(self._names) or '(none)'}. "
            "Save the one to use under the name `images`."
        )

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with self._reading():
            if self.path.suffix.lower() == ".npz":
                member = f"{self._images_name()}.npy"
                with zipfile.ZipFile(self.path) as archive, archive.open(member) as stream:
                    yield stream
            else:
                with self.path.open("rb") as stream:
                    yield stream

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"Cannot read {self.path} ({first_line(error)}). Save it again with NumPy."
            ) from error


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    version = npy.read_magic(stream)
    return (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(stream)
