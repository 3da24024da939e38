"""The examples and pairs that a user gives, read and checked against each other."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from .errors import InputError
from .id_lookup import IdLookup
from .naming import cleaned_name
from .sheets import Line, read_sheet

SAME = {"same", "yes", "y", "true", "1", "+1", "1.0", "must", "mustlink", "similar"}
DIFFERENT = {"different", "diff", "no", "n", "false", "0", "-1", "0.0", "cannot", "cannotlink"}

_ID_HEADING = re.compile(
    r"(id|image|img|file|filename|filepath|path|photo|picture|row|index|sample|item)+(name)?[ab12]?"
    r"|(first|second|left|right|from|to|a|b)(id|image|file)?"
)
_NAME_HEADING = re.compile(r"(class|cluster|label|group)?name|label|class|category")
_SAME_HEADING = re.compile(r"(is)?same((or)?different)?|relation(ship)?|link|type|label|constraint")


class _Entry(NamedTuple):
    place: str
    ids: list[str]
    value: str


class _Link(NamedTuple):
    entry: _Entry
    first: int
    second: int
    is_same: bool


@dataclass
class KnownLabels:
    names: dict[int, str] = field(default_factory=dict)  # by row
    pairs: dict[tuple[int, int], bool] = field(default_factory=dict)  # whether they are the same


def read_known(ids: list[str], examples: Any, pairs: Any) -> KnownLabels:
    """`examples` is a file or {id: name}, and `pairs` a file or a list of (id, id, is_same)."""
    named = [one for one in _entries(examples, "examples", 1, _NAME_HEADING) if one.value]
    paired = _entries(pairs, "pairs", 2, _SAME_HEADING)
    for given, entries, form in ((examples, named, "id,name"), (pairs, paired, "id,id,same")):
        if given is not None and not entries:
            what = given if isinstance(given, str | os.PathLike) else "What was given"
            raise InputError(f"{what} has no line of the form {form}. Give at least one.")
    lookup = IdLookup(ids, (one for entry in named + paired for one in entry.ids))
    known, places = KnownLabels(), dict[int, str]()
    names = [cleaned_name(entry.value, f"{entry.place}: the name") for entry in named]
    spelling: dict[str, str] = {}  # the commonest, of names that differ only in case
    for name, _ in Counter(names).most_common():
        spelling.setdefault(name.casefold(), name)
    for entry, name in zip(named, (spelling[one.casefold()] for one in names), strict=True):
        (row,) = _rows(entry, lookup)
        if known.names.setdefault(row, name) != name:
            raise InputError(
                f"{entry.place}: {ids[row]} is {name!r} here, and {known.names[row]!r} in "
                f"{places[row]}. Keep one."
            )
        places.setdefault(row, entry.place)
    links = [_link(entry, lookup) for entry in paired]
    _check_links(links, known.names, ids)
    known.pairs = {(a, b): is_same for _, a, b, is_same in links if a != b}
    return known


def _entries(given: Any, what: str, id_count: int, value_heading: re.Pattern[str]) -> list[_Entry]:
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        lines = _without_headings(
            read_sheet(Path(given).expanduser(), id_count + 1), id_count, value_heading
        )
        title = f"{os.fspath(given)}, line"
    else:
        rows = given.items() if isinstance(given, Mapping) else given
        try:
            lines = [Line(number, list(map(str, row))) for number, row in enumerate(rows, 1)]
        except TypeError:
            raise InputError(f"{what} cannot be {given!r:.80}. Give a file's path.") from None
        title = f"{what}, entry"
    entries = []
    for number, cells in lines:
        if len(cells) > id_count + 1 or not all([*cells, ""][:id_count]):
            raise InputError(
                f"{title} {number}: {', '.join(cells)[:200]!r} is not of the form "
                f"{'id,name' if id_count == 1 else 'id,id,same'}. Quote any text that holds the "
                "separator, and put a header above extra columns."
            )
        entries.append(_Entry(f"{title} {number}", cells[:id_count], [*cells, ""][id_count]))
    return entries


def _without_headings(
    lines: list[Line], id_count: int, value_heading: re.Pattern[str]
) -> list[Line]:
    """Under a header, columns may come in any order and among others. Titles above it are left."""
    lines = [line for line in lines if not re.match(r"sep=.?$|#( |$)", line.cells[0])]
    for index, (_, header) in enumerate(lines[:20]):
        words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
        ids = [at for at, word in enumerate(words) if _ID_HEADING.fullmatch(word)][:id_count]
        values = [at for at, word in enumerate(words) if value_heading.fullmatch(word)]
        if not values and ids == list(range(id_count)) and len(words) == id_count + 1:
            values = [id_count]
        if len(ids) == id_count and values:
            columns = [*ids, words.index("name") if "name" in words else values[0]]
            return [
                # A line longer than the header stays whole, to be refused.
                Line(
                    number,
                    cells
                    if len(cells) > len(header)
                    else [(cells + [""] * len(header))[at] for at in columns],
                )
                for number, cells in lines[index + 1 :]
                if cells != header
            ]
    return lines


def _rows(entry: _Entry, lookup: IdLookup) -> list[int]:
    found = [lookup.rows_of(one) for one in entry.ids]
    for written, rows in zip(entry.ids, found, strict=True):
        if not rows:
            raise InputError(
                f"{entry.place}: the data has no id {written[:200]!r}. Ids are paths inside the "
                f"data's folder, or row numbers from 0, such as {lookup.ids[0]!r}."
            )
        if len(rows) > 1:
            first, second = (lookup.ids[row] for row in rows[:2])
            raise InputError(
                f"{entry.place}: {written} could be {first} or {second}. Give the whole id."
            )
    return [rows[0] for rows in found]


def _link(entry: _Entry, lookup: IdLookup) -> _Link:
    first, second = sorted(_rows(entry, lookup))
    word = re.sub(r"(?<=[a-z])[ _-]", "", entry.value.casefold())
    if word not in SAME | DIFFERENT:
        raise InputError(
            f"{entry.place}: the pair is {entry.value[:80]!r}. Write same or different."
        )
    return _Link(entry, first, second, word in SAME)


def _check_links(links: list[_Link], names: dict[int, str], ids: list[str]) -> None:
    """No chain of `same` may join two names, or the two ends of a `different`."""
    joined = DisjointSet([*names, *(row for _, *rows, _ in links for row in rows)])
    first_of: dict[str, int] = {}
    for row, name in names.items():
        joined.merge(row, first_of.setdefault(name, row))
    name_of = {joined[row]: name for name, row in first_of.items()}
    for entry, a, b, _ in (link for link in links if link.is_same):
        found = sorted({name_of[root] for root in (joined[a], joined[b]) if root in name_of})
        if len(found) > 1:
            raise InputError(
                f"{entry.place}: {ids[a]} and {ids[b]} cannot be the same, since by the examples "
                f"one is {found[0]!r} and the other {found[1]!r}. Remove the wrong line."
            )
        joined.merge(a, b)
        if found:
            name_of[joined[a]] = found[0]
    for entry, a, b, is_same in links:
        if not is_same and joined.connected(a, b):
            chain = [one.place for one, x, _, same in links if same and joined.connected(a, x)]
            cause = (
                "they are one sample"
                if a == b
                else f"they are the same by {'; '.join(chain[:5]) or 'the examples'}"
            )
            raise InputError(
                f"{entry.place}: {ids[a]} and {ids[b]} cannot be different, since {cause}. "
                "Remove the wrong line."
            )
