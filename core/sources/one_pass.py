"""A generator or an `IterableDataset`, read only as far as it has been labelled."""

import os
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice
from typing import Any

from .library_data import CHUNK_BYTES, bytes_held_by, iterable_inputs, kept, without_label
from .reader import Data, open_data
from .source import Chunk, MemorySource, Source, id_of_path


class OnePassSource(Source):
    """It has no length, and can be read again only while nobody has gone past its first chunk."""

    def __init__(self, items: Iterable[Any], are_paths: bool = False) -> None:
        self._items, self._are_paths = iter(items), are_paths
        self._first: list[Any] = []

    def __len__(self) -> int:
        raise TypeError("An iterator has no length.")

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        return (chunk for chunk in self.batches(size, start) if chunk.ids)

    def batches(self, size: int, start: int = 0) -> Iterator[Chunk]:
        if not self._first:
            self._first = _some(islice(self._items, start, None), size)
        rest = chain(self._first, self._items)
        items = _some(rest, min(size, len(self._first) or 1))
        while True:
            ids = [self._id_of(item, row) for row, item in enumerate(items, start)]
            yield Chunk(ids, items)
            start += len(items)
            if not (items := _some(rest, size)):
                return

    def whole(self) -> Source:
        """Read all that is left into memory."""
        items = self._first = [*self._first, *self._items]
        return MemorySource(items, [self._id_of(item, row) for row, item in enumerate(items)])

    def _id_of(self, item: object, row: int) -> str:
        if self._are_paths and isinstance(item, str | os.PathLike):
            return id_of_path(item)
        return str(row)


def open_for_one_pass(data: Data) -> Source:
    """Open data as `open_data` does, but without draining an iterator."""
    if (inputs := iterable_inputs(data)) is not None:
        return OnePassSource(inputs)
    if isinstance(data, Sized) or not isinstance(data, Iterable):
        return open_data(data)
    items = map(kept, map(without_label, data))
    first = list(islice(items, 1))
    are_paths = any(isinstance(one, str | os.PathLike) for one in first)
    if are_paths and os.path.isdir(first[0]):  # folders are listed together
        return open_data(chain(first, items))
    return OnePassSource(chain(first, items), are_paths)


def _some(items: Iterator[Any], count: int) -> list[Any]:
    taken, held = [], 0
    for item in islice(items, count):
        taken.append(item)
        if (held := held + bytes_held_by(item)) >= CHUNK_BYTES:
            break
    return taken
