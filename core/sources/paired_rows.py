"""Views held in arrays or lists, paired by row."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .source import Chunk, Source, row_ids


class PairedRows(Source):
    """A view is missing where `present` (N, V) is false, or where its list holds None."""

    def __init__(self, columns: Mapping[str, Source], present: NDArray[Any] | None = None) -> None:
        self._columns = dict(columns)
        counts = {len(column) for column in columns.values()}
        if len(counts) > 1:
            found = ", ".join(f"{name} has {len(one):,}" for name, one in columns.items())
            raise InputError(
                f"The views have unequal numbers of rows: {found}. Give every view a row for "
                "each sample, and mark the missing ones in `present`, or with None in a list."
            )
        self._ids = _shared_ids(columns)
        shape = (counts.pop(), len(columns))
        if present is None:
            present = np.ones(shape, bool)
        if present.shape != shape or not np.isin(present, (0, 1)).all():
            raise InputError(
                f"`present` is {present.dtype} of shape {present.shape}. Give true or false for "
                f"each sample and view, in shape {shape}."
            )
        self._present = present.astype(bool)
        for index, column in enumerate(columns.values()):
            self._present[column.gaps(), index] = False
        if len(empty := np.flatnonzero(~self._present.any(1))):
            raise InputError(
                f"Row {empty[0]} has no view at all ({len(empty):,} such rows). "
                "Remove them, or give each one a view."
            )

    def __len__(self) -> int:
        return len(self._present)

    def views(self) -> dict[str, int]:
        return dict(zip(self._columns, self._present.sum(0).tolist(), strict=True))

    def fitting(self, size: int) -> int:
        return min(column.fitting(size) for column in self._columns.values())

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        streams = [column.chunks(size, start) for column in self._columns.values()]
        for first, *chunks in zip(range(start, len(self), size), *streams, strict=True):
            samples = [
                {
                    name: chunk.items[row]
                    for name, chunk, is_there in zip(self._columns, chunks, has, strict=True)
                    if is_there
                }
                for row, has in enumerate(self._present[first : first + size].tolist())
            ]
            ids = self._ids[first : first + size] if self._ids else row_ids(first, len(samples))
            yield Chunk(ids, samples)

    def fingerprint(self) -> str:
        parts = [f"{name}={column.fingerprint()}" for name, column in self._columns.items()]
        return hashlib.sha256(str(parts).encode() + self._present.tobytes()).hexdigest()

    def true_labels(self) -> NDArray[Any]:
        return next(iter(self._columns.values())).true_labels()


def _shared_ids(columns: Mapping[str, Source]) -> list[str]:
    """Tables that name their rows must agree, or the wrong ones would be paired."""
    named = {name: one.ids() for name, one in columns.items() if one.has_own_ids}
    first, ids = next(iter(named.items()), ("", []))
    for name, others in named.items():
        for row, (one, other) in enumerate(zip(ids, others, strict=True)):
            if one != other:
                raise InputError(
                    f"Row {row} is {one} in {first}, and {other} in {name}. Views are paired by "
                    "row, so sort their tables the same way."
                )
    return ids
