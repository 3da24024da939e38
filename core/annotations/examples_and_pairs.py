"""The examples and pairs that a user gives, read and checked against each other."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from ..errors import InputError
from ..naming import cleaned_name
from .id_lookup import IdLookup
from .line_parser import EXAMPLES, PAIRS, Entry, read_entries

SAME = {"same", "yes", "y", "true", "1", "+1", "1.0", "must", "mustlink", "similar"}
DIFFERENT = {"different", "diff", "no", "n", "false", "0", "-1", "0.0", "cannot", "cannotlink"}


class _Link(NamedTuple):
    entry: Entry
    first: int
    second: int
    is_same: bool


@dataclass
class KnownLabels:
    names: dict[int, str] = field(default_factory=dict)  # by row
    pairs: dict[tuple[int, int], bool] = field(default_factory=dict)  # whether they are the same


def read_known(ids: list[str], examples: Any, pairs: Any, by_row_too: bool = False) -> KnownLabels:
    """`examples` is a file or {id: name}, and `pairs` a file or a list of (id, id, is_same)."""
    lookup = IdLookup(ids, by_row_too)
    named, paired = read_entries(examples, EXAMPLES, lookup), read_entries(pairs, PAIRS, lookup)
    lookup.learn_prefix(one for entry in named + paired for one in entry.ids)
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


def _rows(entry: Entry, lookup: IdLookup) -> list[int]:
    found = [lookup.rows_of(one) for one in entry.ids]
    for written, rows in zip(entry.ids, found, strict=True):
        if not rows:
            raise InputError(
                f"{entry.place}: the data has no id {written[:200]!r}. Ids are paths inside the "
                f"data's folder, or row numbers from 0, such as {lookup.ids[0]!r}. "
                "A header names its columns id and name, or id1, id2 and same."
            )
        if len(rows) > 1:
            first, second = (lookup.ids[row] for row in rows[:2])
            raise InputError(
                f"{entry.place}: {written} could be {first} or {second}. Give the whole id."
            )
    return [rows[0] for rows in found]


def _link(entry: Entry, lookup: IdLookup) -> _Link:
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
