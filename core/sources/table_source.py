"""A table of features: a CSV or Parquet file, a DataFrame or an Arrow table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError, first_line
from ..ids import id_of
from ..inputs.named_rows import Header, listed, named
from ..spreadsheets.cell_numbers import numbers_among
from ..spreadsheets.column_roles import Roles, is_list, is_numeric
from .source import Chunk, Source, identity_of, row_ids

BLOCK = 4096  # rows, converted at once

Blocks = Callable[[], Iterable[pa.Table]]


class TableSource(Source):
    def __init__(
        self, blocks: Blocks, count: int, path: Path | None, has_names: bool = True
    ) -> None:
        self._blocks, self._count, self._path = blocks, count, path
        self._origin = str(path or "The table")
        with _reading(self._origin):
            first = next(iter(blocks()))
        roles = self._roles = Roles.of(first, self._origin, is_file=path is not None)
        self.has_own_ids = roles.id is not None
        self._widths = {at: _usual_length(first.column(at)) for at in roles.features}
        names = [name.strip() for name in first.column_names]
        features = tuple(
            names[at] if width is None else f"{names[at]}_{index}"
            for at, width in self._widths.items()
            for index in range(width or 1)
        )
        others = [at for at in range(len(names)) if at not in self._widths]
        spare = others if has_names else []
        self._widths |= dict.fromkeys(spare)

        remark = "Ids are row numbers."
        if roles.id is not None:
            is_index = not names[roles.id] or names[roles.id].startswith("__index")
            remark = f"Ids are {'the index' if is_index else f'column {names[roles.id]!r}'}."
        if left_out := [names[at] for at in others if at != roles.id]:
            remark += f" Left out of the features: {listed(left_out)}."
        refusal = ""
        if roles.not_numbers and not path:  # a program would never see the remark
            texts = listed([names[at] for at in roles.not_numbers])
            refusal = f"The table has columns that are not numbers: {texts}. Drop or encode them."
        spare_names = tuple(names[at] for at in spare)
        self._header = Header(features if has_names else None, spare_names, remark, refusal)

    def __len__(self) -> int:
        return self._count

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        ids, rows, seen = list[str](), np.empty((0, 0), np.float32), 0
        with _reading(self._origin):
            for block in self._blocks():
                skipped = min(len(block), max(0, start - seen))
                if skipped < len(block):
                    new = self._features(block.slice(skipped))
                    rows = np.concatenate([rows, new]) if len(rows) else new
                    ids += self._ids(block.slice(skipped), seen + skipped)
                seen += len(block)
                whole = len(ids) if seen == self._count else len(ids) // size * size
                for at in range(0, whole, size):
                    yield Chunk(ids[at : at + size], named(rows[at : at + size], self._header))
                ids, rows = ids[whole:], rows[whole:]

    def fingerprint(self) -> str:
        if self._path:
            return identity_of(self._path).hex()
        return (
            super().fingerprint()
            + identity_of(str((self._header.names, self.ids())).encode()).hex()
        )

    def true_labels(self) -> NDArray[Any]:
        if (at := self._roles.label) is None:
            return super().true_labels()
        return np.array(
            [str(one) for block in self._blocks() for one in block.column(at).to_pylist()]
        )

    def _features(self, block: pa.Table) -> NDArray[np.float32]:
        parts = [_numbers(block.column(at), width) for at, width in self._widths.items()]
        with np.errstate(over="ignore"):  # it leaves an infinity, which becomes that row's error
            return np.concatenate(parts, 1, dtype=np.float32)

    def _ids(self, block: pa.Table, first: int) -> list[str]:
        if self._roles.id is None:
            return row_ids(first, len(block))
        cells = block.column(self._roles.id).to_pylist()
        whole = (int(one) if isinstance(one, float) and one.is_integer() else one for one in cells)
        return ["" if one is None else id_of(str(one).encode()) for one in whole]


def from_arrow(table: pa.Table, path: Path | None = None, has_names: bool = True) -> TableSource:
    def blocks() -> Iterator[pa.Table]:
        return (table.slice(at, BLOCK) for at in range(0, len(table) or 1, BLOCK))

    return TableSource(blocks, len(table), path, has_names)


def from_parquet(path: Path) -> TableSource:
    from pyarrow import parquet

    with _reading(path), parquet.ParquetFile(path) as file:
        count = file.metadata.num_rows
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    indexes = [
        one for one in indexes if not isinstance(one, dict) or (one["start"], one["step"]) != (0, 1)
    ]
    if not count:
        raise InputError(f"{path} has no rows. Give a table with one row a sample.")

    def blocks() -> Iterator[pa.Table]:
        seen = 0
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(BLOCK):
                # A DataFrame's index is no feature, whatever it is called.
                names = [
                    f"__index_level_{indexes.index(one)}__"
                    if one in indexes and one != "id"
                    else one
                    for one in batch.schema.names
                ]
                block = pa.Table.from_batches([batch]).rename_columns(names)
                for one in indexes:  # of an even one, pandas stores only the bounds
                    if (
                        isinstance(one, dict)
                        and len(range(one["start"], one["stop"], one["step"])) == count
                    ):
                        numbers = one["start"] + one["step"] * np.arange(seen, seen + len(block))
                        block = block.append_column("__index_level_0__", pa.array(numbers))
                seen += len(block)
                yield block

    return TableSource(blocks, count, path)


def from_frame(frame: Any) -> TableSource:
    """From pandas. As in scikit-learn, columns have names only if these are text."""
    index = frame.index.map(str) if frame.index.nlevels > 1 else frame.index
    columns = [_arrow_column(frame.iloc[:, at]) for at in range(frame.shape[1])]
    names = list(map(str, frame.columns))
    if not index.equals(type(index)(range(len(index))) if index.dtype.kind == "i" else index[:0]):
        columns.insert(0, _arrow_column(index.to_series()))
        names.insert(0, "__index_level_0__")
    has_names = any(isinstance(name, str | tuple) for name in frame.columns)
    return from_arrow(pa.table(columns, names), None, has_names)


def _arrow_column(series: Any) -> pa.Array:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # objects of mixed types
        return pa.array(map(str, series), pa.string())
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _usual_length(column: Any) -> int | None:
    """Of a column of lists, such as embeddings."""
    if not is_list(column.type):
        return None
    modes = pc.mode(pc.list_value_length(column))
    return int(modes[0]["mode"].as_py()) or 1 if len(modes) else 1


def _numbers(column: Any, width: int | None) -> NDArray[np.float64]:
    """(N, width), with NaN for what is missing."""
    if width is None and not is_numeric(column.type):
        column = numbers_among(column)
    if width is None:
        return np.asarray(pc.cast(column, pa.float64(), safe=False))[:, None]
    fits = pc.equal(pc.list_value_length(column), width).fill_null(False)
    values = np.full((len(column), width), np.nan)
    values[np.asarray(fits)] = _numbers(pc.list_flatten(column.filter(fits)), None).reshape(
        -1, width
    )
    return values


@contextmanager
def _reading(origin: object) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {origin} ({first_line(error)}). Save it again.") from error
