"""The lines of an examples or pairs file: their ids, their value, and where each stands."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..spreadsheets.sheets import Line, read_sheet
from .id_lookup import IdLookup

_ID_HEADING = re.compile(
    r"(id|image|img|file|filename|filepath|path|photo|picture|row|index|sample|item)+(name)?[ab12]?"
    r"|(first|second|left|right|from|to|a|b)(id|image|file)?"
)
_NOT_A_ROW = re.compile(r"sep=.?$|#( |$)")


class Form(NamedTuple):
    what: str
    header: str
    id_count: int
    value_heading: str  # a pattern


EXAMPLES = Form("examples", "id,name", 1, r"(class|cluster|label|group)?name|label|class|category")
PAIRS = Form("pairs", "id1,id2,same", 2, r"(is)?same((or)?different)?|relation|link|type|label")


class Entry(NamedTuple):
    place: str
    ids: list[str]
    value: str


def read_entries(given: Any, form: Form, lookup: IdLookup) -> list[Entry]:
    """From a file, or from a dict or a list in Python. An example with no name is left out."""
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        lines = _under_header(read_sheet(Path(given).expanduser(), form.id_count + 1), form, lookup)
        origin, unit = os.fspath(given), "line"
    else:
        rows = given.items() if isinstance(given, Mapping) else given
        try:
            lines = [Line(number, list(map(str, row))) for number, row in enumerate(rows, 1)]
        except TypeError:
            raise InputError(f"{form.what} cannot be {given!r:.80}. Give a file's path.") from None
        origin, unit = form.what, "entry"
    entries = []
    for number, cells in lines:
        *ids, value = cells + [""] * (form.id_count + 1 - len(cells))
        if len(ids) > form.id_count or not all(ids):
            raise InputError(
                f"{origin}, {unit} {number}: {', '.join(cells)[:200]!r} is not of the form "
                f"{form.header}. Quote any text that holds the separator, and put a header above "
                "extra columns."
            )
        if value or form is PAIRS:
            entries.append(Entry(f"{origin}, {unit} {number}", ids, value))
    if not entries:
        raise InputError(f"{origin} has no {unit} of the form {form.header}. Give at least one.")
    return entries


def _under_header(lines: list[Line], form: Form, lookup: IdLookup) -> list[Line]:
    """With a header, columns may come in any order and among others, and titles may stand above."""
    lines = [line for line in lines if not _NOT_A_ROW.match(line.cells[0])]
    for index, (_, header) in enumerate(lines):
        if lookup.rows_of(header[0]):  # the rows have begun
            break
        if columns := _columns(header, form):
            rows = (line for line in lines[index + 1 :] if line.cells != header)
            picked = (Line(number, _picked(cells, columns, len(header))) for number, cells in rows)
            return [line for line in picked if any(line.cells)]
    return lines


def _columns(header: list[str], form: Form) -> list[int]:
    """Of the ids and the value, or none if the line is not a header."""
    words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    ids = [at for at, word in enumerate(words) if _ID_HEADING.fullmatch(word)][: form.id_count]
    values = [at for at, word in enumerate(words) if re.fullmatch(form.value_heading, word)]
    values.sort(key=lambda at: words[at] != "name")
    if ids == list(range(len(words) - 1)):
        values.append(len(ids))
    return [*ids, values[0]] if len(ids) == form.id_count and values else []


def _picked(cells: list[str], columns: list[int], width: int) -> list[str]:
    """A line longer than the header stays whole, to be refused."""
    return cells if len(cells) > width else [(cells + [""] * width)[at] for at in columns]
