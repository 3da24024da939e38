"""A source of samples, taken apart into one plain source a view."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inputs.intake import Intake
from .source import Chunk, Source


class Column(Source):
    """One view of the samples that have it, under their ids."""

    def __init__(self, source: Source, name: str) -> None:
        self._source, self._name = source, name
        self._count, self.in_files = source.views().get(name, 0), source.in_files

    def __len__(self) -> int:
        return self._count

    def fitting(self, size: int) -> int:
        return self._source.fitting(size)

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        rows = islice(
            (row for row in _rows(self._source, self._name) if row[1] is not None), start, None
        )
        while found := list(islice(rows, size)):
            yield Chunk([one for one, _ in found], [item for _, item in found])


def columns_of(source: Source, names: Sequence[str]) -> list[Source]:
    """A source with no named views is its own single column."""
    return [Column(source, name) for name in names] if source.views() else [source]


def columns_for(source: Source, intake: Intake) -> dict[int, Source]:
    """The views that the source has, by their place in the model."""
    names = [name for name, count in source.views().items() if count]
    if not names:
        return dict.fromkeys(intake.views_of(b""), source)
    return dict(zip(intake.indices_of(names), columns_of(source, names), strict=True))


def presence(source: Source, names: Sequence[str]) -> NDArray[np.bool_]:
    """(N, V) whether each sample has each view."""
    if not source.views():
        return np.ones((len(source), 1), bool)
    return np.array([[item is not None for _, item in _rows(source, name)] for name in names]).T


def _rows(source: Source, name: str) -> Iterator[tuple[str, Any]]:
    for chunk in source.batches(256):
        samples: Any = chunk.items
        yield from zip(chunk.ids, (sample.get(name) for sample in samples), strict=True)
