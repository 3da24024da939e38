"""A CSV file of features, as a table with numbers where it has numbers."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..errors import InputError, first_line
from ..spreadsheets.cell_numbers import as_numbers, is_missing, is_number
from ..spreadsheets.column_roles import stays_text
from ..spreadsheets.csv_layout import Layout
from ..spreadsheets.sheets import read_text, split_lines, start_of
from .table_source import TableSource, from_arrow

LARGEST_BYTES = 2**30
_TOTAL = r"^(?i)(grand )?(totals?|sum|summe|gesamt|average|mean):?$"
_SUMMARY = rf"{_TOTAL}|^(?i)(median|min|max|sd|std|stdev|count):?$"


def from_csv(path: Path) -> TableSource:
    text = read_text(path, LARGEST_BYTES, "Save it as Parquet.")
    layout = Layout.of(start_of(text), path)
    cells = _cells(text.split("\n", layout.first_line - 1)[-1], layout, path)
    headings = layout.names or [f"column {at + 1}" for at in range(len(cells))]
    headings = headings + [""] * (len(cells) - len(headings))
    rows = _rows_of_samples(cells, headings)
    names, columns = [], []
    for at, (heading, column) in enumerate(zip(headings, cells, strict=True)):
        column = column.filter(rows)
        is_filled = pc.any(pc.not_equal(column, "")).as_py()
        if is_filled and at and not heading:
            raise InputError(f"{path}: column {at + 1} has no heading. Name it, or remove it.")
        if is_filled or (heading and layout.names):
            names.append(" ".join(heading.split()))
            columns.append(column)
    if not columns or not len(columns[0]):
        raise InputError(f"{path} has no rows. Give a table with one row a sample.")
    candidates = {
        name: one for name, one in zip(names, columns, strict=True) if not stays_text(name, one)
    }
    numbers = as_numbers(candidates, layout.separator in ", ", path)
    table = pa.table([numbers.get(*one) for one in zip(names, columns, strict=True)], names)
    return from_arrow(table, path, layout.names is not None)


def _cells(text: str, layout: Layout, path: Path) -> list[Any]:
    """Each column, as trimmed text. Lines that are short, or long by empty cells, are made even."""
    if layout.separator == " ":
        text = re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
    width = max(layout.width, text[: text.find("\n")].rstrip().count(layout.separator) + 1)
    if '"' in text[: text.find("\n")]:
        width = layout.width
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
    lines = [] if line.startswith("# ") else split_lines(path, line, layout.separator)
    cells = lines[0].cells if lines else []
    if len(cells) > width or (line.count('"') % 2 and "\n" in line):
        raise InputError(
            f"{path}, line {layout.first_line + row}: {line[:80]!r} does not fit the "
            f"{layout.width} columns. Check its separators and quotation marks."
        )
    return cells + [""] * (width - len(cells))


def _rows_of_samples(cells: list[Any], headings: list[str]) -> Any:
    """Without blank lines, comments, a header that stands again, units, and totals at the end."""
    filled = np.sum([np.asarray(pc.not_equal(column, "")) for column in cells], 0)
    is_header = np.all([np.asarray(pc.equal(*one)) for one in zip(cells, headings, strict=True)], 0)
    kept = (filled > 0) & ~is_header
    for row in np.flatnonzero(np.asarray(pc.starts_with(cells[0], "#"))):  # an id may start so too
        kept[row] &= any(is_number(column[row].as_py()) for column in cells[1:])
    if len(kept) and _are_units([column[0].as_py() for column in cells]):
        kept[0] = False
    is_summary = np.asarray(pc.match_substring_regex(cells[0], _SUMMARY))
    is_note = (filled == 1) & np.asarray(
        pc.match_substring_regex(cells[0], r"\pL.* .*\pL|^[^\pL\d]+$")
    )
    ending = list(takewhile((is_summary | is_note).__getitem__, np.flatnonzero(kept)[::-1]))
    # Max or SD could be a sample's name, unless a total or a mean stands with it.
    has_total = np.asarray(pc.match_substring_regex(cells[0], _TOTAL))[ending].any()
    kept[[row for row in ending if has_total or is_note[row]]] = False
    return pa.array(kept)


def _are_units(row: list[str]) -> bool:
    """A sample that lacks all its values has only its id."""
    words = [cell for cell in row if not is_missing(cell)]
    return not any(map(is_number, words)) and len(words) > bool(row[0])
