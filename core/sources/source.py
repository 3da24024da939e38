"""A set of images, vectors or samples of several views, with ids, read in chunks."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..decoding.arrays import as_rows
from ..decoding.decoder import Decoder, file_of_unread_tiff
from ..decoding.raster import as_raster
from ..errors import ImageError, InputError
from ..ids import id_of
from ..inputs.images import Item, Items, Sample
from ..inputs.intake import AnyPreparation
from ..inputs.node import Node
from ..inputs.vectors import is_vector, vector_of

_FIRST_IDS = list(map(str, range(1024)))


@dataclass(frozen=True)
class Chunk:
    ids: list[str]
    items: Items


class Index(NamedTuple):
    ids: list[str]
    item: Callable[[int], Item | Sample]  # at a row


class Source(ABC):
    other_files = 0  # visible ones that are not images
    other_folders: Counter[str] = Counter()  # noqa: RUF012 (replaced, never added to)
    in_files = False
    read_from: tuple[Path, ...] = ()  # the paths that it was opened from
    opened_as: list[str] | dict[str, str] | None = None  # absolute, if paths alone open it again
    has_own_ids = False  # for its rows, where row numbers would be usual

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        """The images from row `start` on, always in the same order."""

    def fitting(self, size: int) -> int:
        """Lower a chunk's size, if its items would be decoded at once and take much memory."""
        return size

    def batches(self, size: int, start: int = 0) -> Iterator[Chunk]:
        """Give chunks of at most that size. A source with no rows gives an empty one."""
        return self.chunks(self.fitting(size), start) if len(self) else iter([Chunk([], [])])

    def each(self) -> Iterator[Any]:
        """Give the items one by one, in flat memory."""
        return (item for chunk in self.batches(1024) for item in chunk.items)

    @property
    def passed_over(self) -> int:
        return self.other_files + self.other_folders.total()

    def passed_over_text(self) -> str:
        files, folders = self.other_files, self.other_folders.total()
        names = [repr(name) for name, _ in self.other_folders.most_common(3)]
        kinds = ", ".join(names + ["..."] * (len(self.other_folders) > 3))
        parts = {
            f"{files:,} other file{'s' * (files > 1)}": files,
            f"{folders:,} thumbnail, bin or output folder{'s' * (folders > 1)} ({kinds})": folders,
        }
        return " and ".join(filter(parts.get, parts))

    def views(self) -> dict[str, int]:
        """How many samples have each named view. Plain images and vectors have none."""
        return {}

    def gaps(self) -> list[int]:
        """The rows that hold None."""
        return []

    def fingerprint(self) -> str:
        """Changes when an image is added, removed or changed."""
        return fingerprint_of(self.each())

    def true_labels(self) -> NDArray[Any]:
        raise InputError(
            "The data has no true labels. Give a folder with one sub-folder a class, "
            "an .npz file with a `labels` array, or a table with a `label` column."
        )

    def subset(self, rows: Sequence[int]) -> "Source":
        """The images at ascending `rows`, under their own ids."""
        if len(rows) == len(self):
            return self
        wanted, start = set(rows), 0
        items: list[Item | Sample] = []
        ids = []
        for chunk in self.batches(1024):
            for offset, image_id in enumerate(chunk.ids):
                if start + offset in wanted:
                    items.append(_detached(chunk.items[offset]))
                    ids.append(image_id)
            start += len(chunk.ids)
        subset = MemorySource(items, ids)
        subset.other_files, subset.other_folders = self.other_files, self.other_folders
        subset.in_files = self.in_files
        return subset

    def take(self, rows: Sequence[int]) -> list[Any]:
        return list(self.subset(rows).each())

    def index(self) -> Index:
        """For reading in any order. It holds in memory all that is not a file of its own."""
        chunks = list(self.chunks(1024))
        ids = [one for chunk in chunks for one in chunk.ids]
        return Index(ids, lambda row: chunks[row // 1024].items[row % 1024])

    def ids(self) -> list[str]:
        return [one for chunk in self.batches(4096) for one in chunk.ids]

    def prepared_sample(self, preparation: AnyPreparation, count: int) -> NDArray[Any]:
        """The readable ones of up to `count` images, spread evenly over the set."""
        chunks = self.subset(spread(len(self), count)).batches(1024)
        parts = [preparation.prepare_all(chunk.items) for chunk in chunks]
        pixels = np.concatenate([one for one, _ in parts])
        errors = [error for _, own in parts for error in own]
        if all(errors):
            raise InputError(f"No input can be read: {errors[0] if errors else 'there are none'}.")
        return pixels[[not error for error in errors]]


def _detached(item: Any) -> Any:
    """A row of an array would keep its whole chunk in memory."""
    if isinstance(item, Mapping):
        return {name: _detached(one) for name, one in item.items()}
    return item.copy() if isinstance(item, np.ndarray) else item


def spread(total: int, count: int) -> list[int]:
    """Up to `count` rows, at even steps."""
    rows: list[int] = np.linspace(0, total - 1, min(total, count)).astype(int).tolist()
    return rows


def stamp_of(stat: os.stat_result, with_ctime: bool = True) -> bytes:
    """Use both times: a copy can keep its mtime, and on Windows ctime is the time of creation."""
    return b"\0%d %d %d" % (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns * with_ctime)


def files_of(item: object) -> list[str]:
    """Give the paths of an input that is a file, or of those of its views that are."""
    if isinstance(item, str):
        return [item]
    views = item.values() if isinstance(item, Mapping) else [item]
    return [os.fspath(one) for one in views if isinstance(one, str | os.PathLike)]


def fingerprint_of(items: Iterable[Item | Sample], with_ctime: bool = True) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(identity_of(item, with_ctime))
    return digest.hexdigest()


def identity_of(item: Item | Sample, with_ctime: bool = True) -> bytes:
    """A file is known by its place, size and times of change, and anything else by its content."""
    if isinstance(item, Mapping):
        return b"".join(
            f"{name}=".encode() + identity_of(one, with_ctime) for name, one in item.items()
        )
    if isinstance(item, Node):
        return item.id.encode() + identity_of(item.features) + item.spread.tobytes()
    if isinstance(item, Image.Image):
        item = file_of_unread_tiff(item) or item
    if isinstance(item, str | os.PathLike):
        try:
            stat = os.stat(item)
        except OSError:
            return os.fsencode(item)
        return os.fsencode(os.path.abspath(item)) + stamp_of(stat, with_ctime)
    if isinstance(item, bytes):
        return hashlib.sha256(item).digest()
    try:
        values = vector_of(item) if is_vector(item) else _values_of(item)
    except ImageError:
        return b""
    return hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes()).digest()


def _values_of(item: object) -> NDArray[Any]:
    raster = as_raster(Decoder()(item))
    return raster.values if raster.alpha is None else np.dstack([raster.values, raster.alpha])


def row_ids(start: int, count: int) -> list[str]:
    if start + count <= len(_FIRST_IDS):  # most calls are small
        return _FIRST_IDS[start : start + count]
    return list(map(str, range(start, start + count)))


class MemorySource(Source):
    """An array, or a list of arrays, paths, bytes and PIL images, or of those by view name."""

    def __init__(self, items: Items, ids: list[str] | None = None) -> None:
        self.items = as_rows(items) if isinstance(items, np.ndarray) else items
        self._ids = ids
        self._views = Counter[str]()
        if len(items) and isinstance(items[0], Mapping):
            for row, sample in enumerate(items):
                if not isinstance(sample, Mapping) or all(one is None for one in sample.values()):
                    raise InputError(f"Row {row} has no named view. Give each sample one or more.")
                self._views.update(name for name, one in sample.items() if one is not None)

    def __len__(self) -> int:
        return len(self.items)

    def views(self) -> dict[str, int]:
        return dict(self._views)

    def gaps(self) -> list[int]:
        if isinstance(self.items, np.ndarray):
            return []
        return [row for row, item in enumerate(self.items) if item is None]

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        for first in range(start, len(self), size):
            items = self.items[first : first + size]
            ids = self._ids[first : first + size] if self._ids else row_ids(first, len(items))
            yield Chunk(ids, items)


class PathsSource(MemorySource):
    """A list of paths in Python. They are its ids, and examples may still give row numbers."""

    def __init__(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        super().__init__(paths, list(map(id_of_path, paths)))


def id_of_path(path: str | os.PathLike[str]) -> str:
    return id_of(os.fspath(path).replace(os.sep, "/"))


def single_file(path: os.PathLike[str]) -> MemorySource:
    return MemorySource([os.fspath(path)], [id_of(os.path.basename(path))])
