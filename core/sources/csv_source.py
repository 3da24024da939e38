"""A CSV file of features, as a table with numbers where it has numbers."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..errors import InputError, first_line
from ..spreadsheets.cell_numbers import as_numbers
from ..spreadsheets.column_roles import stays_text
from ..spreadsheets.csv_layout import Layout
from ..spreadsheets.other_rows import Mask, other_rows
from ..spreadsheets.sheets import BLANK, name_passed_over, read_text, split_lines, start_of
from .table_source import TableSource, from_arrow

LARGEST_BYTES = 2**30


def from_csv(path: Path) -> TableSource:
    text = read_text(path, LARGEST_BYTES, "Save it as Parquet.")
    layout = Layout.of(start_of(text), path)
    cells = _cells(text.split("\n", layout.first_line - 1)[-1].rstrip("\n") + "\n", layout, path)
    headings = layout.names or [f"column {at + 1}" for at in range(len(cells))]
    headings = headings + [""] * (len(cells) - len(headings))
    names = [" ".join(heading.split()) for heading in headings]

    def numbers_in(rows: Mask) -> dict[int, Any]:
        columns = _typed([one.filter(rows) for one in cells], names, layout, path)
        return {at: np.asarray(one) for at, one in columns.items() if one.type == pa.float64()}

    def without(others: dict[int, str]) -> TableSource:
        (rows := np.ones(len(cells[0]), bool))[list(others)] = False
        if not rows.any():
            raise InputError(f"{path} has no rows. Give a table with one row a sample.")
        columns = _typed([one.filter(rows) for one in cells], names, layout, path)
        table = pa.table(list(columns.values()), [names[at] for at in columns])
        return from_arrow(table, path, layout.names is not None)

    source = without(others := other_rows(cells, headings, numbers_in))
    numbers = _line_numbers(cells, layout) if others else []
    if others and not source.has_own_ids:  # its row's number is then all that a sample has
        lines, end = text.split("\n"), max(set(range(len(numbers))) - others.keys())
        blank = (row for row, reason in others.items() if reason == BLANK and row < end)
        if empty := {row for row in blank if lines[numbers[row] - 1].strip()}:
            source = without(others := {row: others[row] for row in others.keys() - empty})
    name_passed_over(path, layout.titles | {numbers[row]: one for row, one in others.items()})
    return source


def _typed(cells: list[Any], names: list[str], layout: Layout, path: Path) -> dict[int, Any]:
    """The columns that are named or filled, by place, as numbers where they hold numbers."""
    columns = {}
    for at, (name, column) in enumerate(zip(names, cells, strict=True)):
        is_filled = pc.any(pc.not_equal(column, "")).as_py()
        if is_filled and at and not name:
            raise InputError(f"{path}: column {at + 1} has no heading. Name it, or remove it.")
        if is_filled or (name and layout.names):
            columns[at] = column
    candidates = {names[at]: one for at, one in columns.items() if not stays_text(names[at], one)}
    numbers = as_numbers(candidates, layout.separator in ", ", path)
    return {at: numbers.get(names[at], one) for at, one in columns.items()}


def _line_numbers(cells: list[Any], layout: Layout) -> list[int]:
    """Give each row's. A quoted cell may hold several lines."""
    breaks = np.sum([np.asarray(pc.count_substring(column, "\n")) for column in cells], 0)
    return list(map(int, layout.first_line + np.arange(len(breaks)) + np.cumsum(breaks) - breaks))


def _cells(text: str, layout: Layout, path: Path) -> list[Any]:
    """Each column, as trimmed text. Lines that are short, or long by empty cells, are made even."""
    if layout.separator == " ":
        text = re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
    first = found[0].rstrip() if (found := re.search(r".+", text)) else ""
    width = layout.width if '"' in first else max(layout.width, first.count(layout.separator) + 1)
    names, uneven = list(map(str, range(width))), dict[int, str]()

    def keep_for_later(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
            csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep_for_later,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(
            f"Cannot read {path} ({first_line(error)[:200]}). Save it again."
        ) from error
    if uneven:
        mended = [_evened(line, layout, width, path, row) for row, line in uneven.items()]
        places = np.delete(np.arange(len(table) + len(uneven)), list(uneven))
        table = pa.concat_tables(
            [table, pa.table(list(map(list, zip(*mended, strict=True))), names)]
        )
        table = table.take(np.argsort([*places, *uneven]))
    return [pc.utf8_trim(column, ' \t"\xa0\ufeff\u200b') for column in table.columns]


def _evened(line: str, layout: Layout, width: int, path: Path, row: int) -> list[str]:
    is_comment = line.startswith("# ")
    lines = [] if is_comment else split_lines(path, line, layout.separator)
    cells = lines[0].cells if lines else [line] * is_comment
    if len(cells) > width or (line.count('"') % 2 and "\n" in line):
        raise InputError(
            f"{path}, line {layout.first_line + row}: {line[:80]!r} does not fit the "
            f"{layout.width} columns. Check its separators and quotation marks."
        )
    return cells + [""] * (width - len(cells))
