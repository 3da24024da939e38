"""The rows under a header that are no samples. One is dropped only on evidence.

Any doubtful row stays, and so gets a label or an error.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cell_numbers import is_missing, is_number, readings_of
from .column_roles import is_heading
from .sheets import BLANK

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]
NumbersIn = Callable[[Mask], dict[int, Values]]  # the numeric columns of some rows, by place

_SYMBOL = (
    r"[pnuµμmcdhkMGT]?(m|g|s|l|L|Hz|Pa|bar|N|J|W|Wh|V|A|K|M|mol|eV|Da|B|cal|rad|S|T|Ω|px|b)"
    r"|°[CF]?|[%‰$€£¥CFhdt1-]|(?i:deg ?[cf]?|min|sec|hr|yr|ms|kg|cm|mm|km|in|ft|lbs?|oz|pp[mb]"
    r"|[rb]pm|mmhg|db|a\.?u\.?|eur|usd|gbp|pcs|percent|pixels?|counts?|years?|days?|hours?"
    r"|minutes?|seconds?|degrees?|met(er|re)s?|grams?|ratio|text|string|int|float|bool|number)"
)
_POWER = rf"({_SYMBOL})(\^?-?[23²³]|\^?-1)?"
_UNIT = re.compile(rf"\[.*\]|\(.*\)|{_POWER}([/·* ]{_POWER})*")
_NO_ID = re.compile(r"(?i)|-|\[.*\]|\(.*\)|units?:?|einheit|text|string")
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?]$)")  # not a number, nor a spreadsheet's error
_NOTE = re.compile(r"(?i)(notes?|sources?|remarks?|comments?|quelle|hinweis)\s*:|[\W_]+$|\*+ ")
_PROSE = re.compile(r"[^\W\d].* .*[^\W\d]")
_STATISTICS: dict[str, Sequence[Callable[[Values], Any]]] = {
    "(grand )?totals?|sum|summe|gesamt": (np.sum, np.mean),  # rates are averaged in a total's row
    "average|avg|mean|mittelwert": (np.mean,),
    "median": (np.median,),
    "min(imum)?": (np.min,),
    "max(imum)?": (np.max,),
    "sd|std|stdev": (np.std, lambda values: np.std(values, ddof=min(1, len(values) - 1))),
    "count": (len,),
}


def other_rows(cells: list[Any], headings: list[str], numbers_in: NumbersIn) -> dict[int, str]:
    """Give each such row, from 0, with what it is. `cells` are columns of trimmed text."""
    filled = np.sum([np.asarray(pc.not_equal(column, "")) for column in cells], 0)
    is_header = np.all([np.asarray(pc.equal(*one)) for one in zip(cells, headings, strict=True)], 0)
    found = dict.fromkeys(np.flatnonzero(is_header).tolist(), "the header again")
    found |= dict.fromkeys(np.flatnonzero(filled == 0).tolist(), BLANK)
    found |= dict.fromkeys(_comments(cells), "a comment")
    kept = np.ones(len(filled), bool)
    kept[list(found)] = False
    if kept.any() and _are_units(cells, headings, first := int(kept.argmax())):
        found[first], kept[first] = "units", False
    return found | _ending(cells, kept, filled, numbers_in)


def _row(cells: list[Any], row: int) -> list[str]:
    return [column[row].as_py() for column in cells]


def _comments(cells: list[Any]) -> list[int]:
    """An id may start with # too, and then others that do have numbers."""
    rows = np.flatnonzero(np.asarray(pc.starts_with(cells[0], "#"))).tolist()
    lines = {row: _row(cells, row) for row in rows}
    if any(is_number(cell) for line in lines.values() for cell in line[1:]):
        return []
    return [
        row
        for row, (first, *others) in lines.items()
        if _COMMENT.match(first) and (first.startswith("# ") or not any(others))
    ]


def _are_units(cells: list[Any], headings: list[str], at: int) -> bool:
    """No list has every unit, so a third of its words is enough."""
    row, below = _row(cells, at), cells[0][at + 1 : at + 100].to_pylist()
    has_ids = is_heading(headings[0]) or not any(map(is_number, below))
    if has_ids and not (_NO_ID.fullmatch(row[0]) or row[0] == headings[0]):
        return False  # a sample may well be called A or m
    # A dash says "no unit" in a row that has no id where others do, and else "no value".
    words = [cell for cell in row[has_ids:] if not is_missing(cell) or (has_ids and cell == "-")]
    known = sum(map(bool, map(_UNIT.fullmatch, words)))
    is_called_so = row[0].lower().startswith(("unit", "einheit"))
    return not any(map(is_number, words)) and (is_called_so or 3 * known >= len(words) > 0)


def _ending(
    cells: list[Any], kept: Mask, filled: NDArray[Any], numbers_in: NumbersIn
) -> dict[int, str]:
    """Totals and notes."""
    rows, last = np.flatnonzero(kept), list[tuple[int, list[str]]]()
    for row in rows[:0:-1].tolist():
        line = _row(cells, row)
        if not (_statistics_of(line) or (filled[row] == 1 and line[0] and not is_number(line[0]))):
            break
        last.insert(0, (row, line))
    if not last:
        return {}
    body, end = kept.copy(), int(rows[-len(last) - 1])
    body[last[0][0] :] = False
    has_gaps = (filled[rows[0] : end] == 0).any()
    are_ids_numbers = all(map(is_number, cells[0].filter(body)[:100].to_pylist()))
    found: dict[int, str] = {}
    for row, line in last:
        is_apart = bool(found) or (not has_gaps and (filled[end:row] == 0).any())
        is_prose = _PROSE.search(line[0]) and (is_apart or are_ids_numbers)
        if (statistics := _statistics_of(line)) and _sums_up(line, statistics, numbers_in(body)):
            found[row] = "a summary of the rows above"
        elif filled[row] == 1 and (_NOTE.match(line[0]) or is_prose):
            found[row] = "a note"
        else:
            body[row] = True
    return found


def _statistics_of(line: list[str]) -> Sequence[Callable[[Values], Any]]:
    title = next(filter(None, line)).lower().removesuffix(":")
    return next((own for words, own in _STATISTICS.items() if re.fullmatch(words, title)), ())


def _sums_up(
    line: list[str], statistics: Sequence[Callable[[Values], Any]], numbers: dict[int, Values]
) -> bool:
    """Each of its numbers must be that statistic of its column, as far as they are rounded."""
    matches = []
    for at, column in numbers.items():
        if len(values := column[np.isfinite(column)]) and (readings := readings_of(line[at])):
            matches.append([any(_equals(x, one, values) for x in readings) for one in statistics])
    is_total = np.sum in statistics
    return bool(matches) and all(map(any, matches)) and (not is_total or any(m[0] for m in matches))


def _equals(shown: float, statistic: Callable[[Values], Any], values: Values) -> bool:
    step, own = _last_digit(values), _last_digit(np.array([shown]))
    if statistic is np.sum:  # of values that had more digits than the file shows
        slack = own + step * (step < 1) * len(values) ** 0.5
    else:
        # A whole number is no rounding of values that hardly differ by as much.
        slack = min(own, max(step, 0.1, values.std() / 2))
        slack += step * (step < 1 and statistic not in (np.min, np.max))
    return bool(abs(shown - statistic(values)) <= slack / 2 + 1e-9 * abs(shown))


def _last_digit(values: Values) -> float:
    """The worth of the last digit that any of them has."""
    places = (n for n in range(12) if np.allclose(values.round(n), values, rtol=1e-13, atol=0))
    return 10.0 ** -next(places, 12)
