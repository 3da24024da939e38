"""Edges in any form that people keep them in, as pairs of rows."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..decoding.arrays import as_array
from ..errors import InputError, first_line
from ..ids import id_of
from ..inputs.graphs import Edges
from ..inputs.named_rows import NamedRows
from ..inputs.vectors import is_vector
from ..spreadsheets.cell_numbers import is_number
from ..spreadsheets.sheets import (
    LARGEST_BYTES,
    Line,
    name_passed_over,
    read_text,
    separator_of,
    split_lines,
)
from .graph_source import GraphSource, file_key
from .source import Source

_ENDS = (
    re.compile(r"(?i)(source|src|from|start)([\W_]?(id|node))?|(node|id)[\W_]?1|u"),
    re.compile(r"(?i)(target|dst|dest|destination|to|end)([\W_]?(id|node))?|(node|id)[\W_]?2|v"),
)
_NO_HEADING = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_DECIMAL = re.compile(r"-?\d+[.,]\d+(e[-+]\d+)?")
FEWEST_IN_NO_ORDER = 20  # edges


def open_graph(nodes: Source, given: Mapping[str, Any]) -> GraphSource:
    """`edges` and `edge_index` are other names for `edges0`."""
    names = {name: name if name[-1].isdigit() else "edges0" for name in given}
    if len(set(names.values())) < len(names):
        raise InputError(f"The data has {', '.join(given)}. Number them edges0, edges1, ...")
    if nodes.views() or not len(nodes) or not any(map(is_vector, next(nodes.chunks(16)).items)):
        raise InputError(
            "The nodes of a graph are a table or an array, with one row of numbers each."
        )
    if isinstance(nodes, GraphSource):
        raise InputError("The file of nodes has edges of its own. Give it alone.")
    reader = _Reader(nodes)
    edges = {names[n]: reader.read(one, n) for n, one in given.items()}
    graph = GraphSource(nodes, edges)
    files = {
        names[name]: Path(one).expanduser()
        for name, one in given.items()
        if isinstance(one, str | os.PathLike)
    }
    if twice := [one for one, count in Counter(files.values()).items() if count > 1]:
        raise InputError(f"{twice[0]} is given as two sets of edges. Give each set's own file.")
    graph.read_from = (*nodes.read_from, *files.values())
    graph.file_keys = {name: file_key(path) for name, path in files.items()}
    return graph


def looks_like_edges(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix.lower() in (".csv", ".tsv", ".parquet", ".pq")
    if isinstance(given, list | tuple):
        return not given or (isinstance(given[0], list | tuple) and len(given[0]) == 2)
    shape = getattr(given, "shape", ())
    return hasattr(given, "tocoo") or (len(shape) == 2 and 2 in shape)


def checked_rows(pairs: Any, count: int, name: str) -> Edges:
    """(E, 2) numbers, which must all be rows of the `count` nodes."""
    is_node = (pairs >= 0) & (pairs < count)
    if pairs.dtype.kind == "f":
        is_node &= np.floor(pairs) == pairs
    if not is_node.all():
        row, end = np.argwhere(~is_node)[0]
        raise InputError(
            f"{name}, row {row}: there is no node {pairs[row, end]}. The nodes are numbered by "
            f"their rows, from 0 to {count - 1}."
        )
    return np.ascontiguousarray(pairs, np.int32)


class _Reader:
    """An edge names its nodes by id. Where they have none of their own, that is the row."""

    def __init__(self, nodes: Source) -> None:
        self._nodes = nodes

    def read(self, given: Any, name: str) -> Edges:
        if isinstance(given, str | os.PathLike):
            return self._from_file(Path(given).expanduser())
        if hasattr(given, "tocoo"):
            return self._from_matrix(given, name)
        if hasattr(given, "iloc") and hasattr(given, "columns"):
            ends = _end_columns(list(map(str, given.columns)), name)
            return self._from_table(given.iloc[:, ends].astype(object).to_numpy(), _rows_of(name))
        if hasattr(given, "__arrow_c_stream__") and hasattr(given, "columns"):
            import pyarrow

            return self._from_arrow(pyarrow.table(given), name)
        try:
            pairs = as_array(given) if hasattr(given, "__array__") else np.array(list(given))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is not a list of pairs of nodes.") from error
        return self._from_array(pairs, name)

    def _from_file(self, path: Path) -> Edges:
        import pyarrow
        from pyarrow import parquet
        from scipy import sparse

        try:
            match path.suffix.lower():
                case ".npy":
                    return self._from_array(np.load(path), str(path))
                case ".npz":
                    return self._from_matrix(sparse.load_npz(path), str(path))
                case ".parquet" | ".pq":
                    return self._from_arrow(parquet.read_table(path), str(path))
        except InputError:
            raise
        except (OSError, EOFError, ValueError, zipfile.BadZipFile, pyarrow.ArrowException) as error:
            raise InputError(f"Cannot read edges from {path} ({first_line(error)}).") from error
        return self._from_text(path)

    def _from_text(self, path: Path) -> Edges:
        text = read_text(path, LARGEST_BYTES, "Save it as Parquet.")
        separator = separator_of(path, text, 2)
        lines = split_lines(path, text, separator)
        others = {
            one.number: "a comment"
            for one in lines
            if one.cells[0].startswith(("#", "%", "sep=")) and not self._is_node(one.cells[0])
        }
        lines = [one for one in lines if one.number not in others]
        while len(lines) > 1 and self._is_title(lines[0].cells, lines[1].cells):
            others[lines.pop(0).number] = "a title"
        ends, first = [0, 1], lines[0].cells if lines else []
        if _has_a_named_third(lines):
            others[lines.pop(0).number], first = "the header that pandas writes", []
        elif first and self._is_header(first):
            ends, again = _end_columns(first, path), [one for one in lines if one.cells == first]
            is_plain = _names_ends(first) or first[-2:] == ["0", "1"]
            others |= {one.number: "a header" for one in again[is_plain:]}
            lines = [one for one in lines if one.cells != first]
        elif len(thirds := {one.cells[2] for one in lines if len(one.cells) > 2}) > 1 and all(
            map(self._is_node, thirds)
        ):
            raise InputError(
                f"{path} has more than two columns that could name nodes. Give it a header "
                "that calls the right two `source` and `target`."
            )
        pairs = ([one.cells[at] if at < len(one.cells) else "" for at in ends] for one in lines)
        edges = self._from_table(pairs, lambda at: f"{path}, line {lines[at].number}")
        could_be_pandas = separator != " " and lines and lines[0].cells == first
        if could_be_pandas and first in (["0", "1"], ["0", "1", "2"]) and not _recurs(edges):
            if _is_stray(edges):
                others[lines[0].number], edges = "the header that pandas writes", edges[1:]
            elif "a comment" not in others.values():  # as published lists have, and pandas' not
                raise InputError(
                    f"{path} begins with 0,1, which could be an edge or the header that pandas "
                    "writes. Put the header source,target above it, or in its place."
                )
        name_passed_over(path, others)
        return edges

    def _is_title(self, cells: list[str], below: list[str]) -> bool:
        """Words that are too few for a header, or that stand above one."""
        if self._could_be_edge(cells[:1]) or _names_ends(cells) or cells == ["", "0", "1"]:
            return False
        return len(cells) < 2 or self._is_header(below)

    def _is_header(self, cells: list[str]) -> bool:
        """A line that only looks like ids is an edge, to be refused."""
        if all(map(self._is_node, cells[:2])):
            return False
        if _names_ends(cells) or cells in (["0", "1"], ["", "0", "1"]):  # as pandas writes it
            return True
        return not self._could_be_edge(cells)

    def _could_be_edge(self, cells: list[str]) -> bool:
        shapes = {_shape_of(one) for one in islice(self._rows, 1000)} | {"0", "-0", "0.0"}
        return any(self._is_node(one) or _shape_of(one) in shapes for one in cells)

    def _is_node(self, cell: str) -> bool:
        return self._row(cell) is not None

    def _from_arrow(self, table: Any, name: str) -> Edges:
        ends = (table.column(at).to_pylist() for at in _end_columns(table.column_names, name))
        return self._from_table(zip(*ends, strict=True), _rows_of(name))

    def _from_matrix(self, matrix: Any, name: str) -> Edges:
        if matrix.shape != (count := len(self._nodes), count):
            raise InputError(
                f"{name} has shape {matrix.shape}, and there are {count:,} nodes. Give it a row "
                "and a column for each."
            )
        return np.stack(matrix.nonzero(), 1).astype(np.int32)

    def _from_array(self, pairs: Any, name: str) -> Edges:
        if not pairs.size:
            return np.zeros((0, 2), np.int32)
        if pairs.ndim != 2 or 2 not in pairs.shape:
            raise InputError(
                f"{name} has shape {pairs.shape}. Give one pair of nodes a row, as (E, 2), or in "
                "Python a SciPy sparse matrix."
            )
        pairs = pairs if pairs.shape[1] == 2 else pairs.T
        if pairs.dtype.kind in "iuf" and not self._nodes.has_own_ids:
            return checked_rows(pairs, len(self._nodes), name)
        return self._by_id(pairs.tolist(), _rows_of(name))

    def _from_table(self, pairs: Iterable[Sequence[Any]], place: Callable[[int], str]) -> Edges:
        if not self._nodes.has_own_ids and self._begins_with_ids():
            raise InputError(
                "The nodes' first column has a different whole number in each row, so the edges "
                "could name either those or row numbers. Call it `id`, or add a column `id`."
            )
        return self._by_id(pairs, place)

    def _by_id(self, pairs: Iterable[Sequence[Any]], place: Callable[[int], str]) -> Edges:
        rows = []
        for at, pair in enumerate(pairs):
            for end in pair:
                if (row := self._row(end)) is None:
                    example = next(iter(self._rows))
                    kind = "ids" if self._nodes.has_own_ids else "row numbers, as they have no ids"
                    raise InputError(
                        f"{place(at)}: there is no node {str(end)[:80]!r}. Edges name nodes by "
                        f"their {kind}: the first is {example!r}."
                    )
                rows.append(row)
        return np.array(rows, np.int32).reshape(-1, 2)

    def _row(self, cell: object) -> int | None:
        if (row := self._rows.get(text := str(cell))) is None:
            text = text.strip()
            if _DECIMAL.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
                text = str(int(number))
            row = self._rows.get(id_of(text.encode()))
        return row

    @cached_property
    def _rows(self) -> dict[str, int]:
        ids = self._nodes.ids()
        rows = {one: row for row, one in enumerate(ids) if one}
        if len(rows) < len(ids):
            one = "" if "" in ids else Counter(ids).most_common(1)[0][0]
            fault = f"Several nodes have the id {one!r}" if one else "A node has no id"
            raise InputError(f"{fault}. Give each its own, for the edges to name.")
        return rows

    def _begins_with_ids(self) -> bool:
        items = next(self._nodes.chunks(256)).items
        if not isinstance(items, NamedRows) or len(items) < 8:
            return False
        return len(np.unique(first := items[:, 0])) == len(first) and bool((first % 1 == 0).all())


def _has_a_named_third(lines: list[Line]) -> bool:
    """Say whether they begin with such a header as `0,1,weight`."""
    if len(lines) < 2 or min(len(one.cells) for one in lines[:2]) < 3:
        return False
    first, second = lines[0].cells, lines[1].cells
    return first[:2] == ["0", "1"] and not is_number(first[2]) and is_number(second[2])


def _recurs(edges: Edges) -> bool:
    """Say whether the first edge comes again."""
    return bool((np.sort(edges[1:], 1) == np.sort(edges[0])).all(1).any())


def _is_stray(edges: Edges) -> bool:
    """Say whether a first line `0,1` is out of place. Edges in no order hardly begin with it."""
    rest = edges[1:]
    if len(rest) < FEWEST_IN_NO_ORDER or (np.diff(rest, axis=0) >= 0).all(0).any():
        return False
    return bool(rest[0].min() > edges[0].max() + 2)


def _shape_of(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _names_ends(headings: list[str]) -> bool:
    return all(any(map(end.fullmatch, headings)) for end in _ENDS)


def _rows_of(name: str) -> Callable[[int], str]:
    return lambda row: f"{name}, row {row}"


def _end_columns(headings: list[str], origin: object) -> list[int]:
    named = [at for at, one in enumerate(headings) if not _NO_HEADING.fullmatch(one)]
    ends = [at for end in _ENDS for at in named if end.fullmatch(headings[at].strip())]
    if len(found := ends if len(ends) == 2 else named) != 2:
        raise InputError(
            f"{origin} has the columns {', '.join(headings)[:200]}. Call the two that hold an "
            "edge's nodes `source` and `target`."
        )
    return found
