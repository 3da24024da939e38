"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5, 12%, (3), 5 kg, TRUE."""

import re
import unicodedata
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError

_MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none")
_TRUE, _FALSE = "true|yes|wahr|vrai", "false|no|falsch|faux"
_UNIT = r"[\pL°][\pL°/]*"
_TIDYING = (  # in order, on lower case
    (r"[\s'\x{2019}$€£¥]|^=", ""),
    (r'"', ""),
    (r"[\x{2212}\x{2013}]", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
    (r"%$", "e-2"),
    (rf"^({_TRUE})$", "1"),
    (rf"^({_FALSE})$", "0"),
)


def _form(mark: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}})"
    return rf"^[+-]?({whole}(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?$"


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_EITHER = re.compile("|".join(_FORMS.values()))
_DRESSING = re.compile(r"[\s'\u2019$€£¥%()=\"]")


def is_number(cell: str) -> bool:
    """A quick look, for finding a table's layout."""
    bare = _DRESSING.sub("", unicodedata.normalize("NFKC", cell).lower()).replace("\u2212", "-")
    return bool(_EITHER.match(bare) or re.fullmatch(f"{_TRUE}|{_FALSE}", bare))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def as_numbers(columns: dict[str, Any], point_is_usual: bool, origin: object) -> dict[str, Any]:
    """Those columns of text in which most cells are numbers. Any other cell becomes null.

    1,234 and 1.234 are read as the column's other cells show, or else the other columns'.
    """
    plain = {name: one for name in columns if (one := _plain(columns[name])) is not None}
    unsure = [
        name
        for name, cells in columns.items()
        if name not in plain or _count(pc.match_substring_regex(cells, r"^-?[1-9]\d{0,2}\.\d{3}$"))
    ]
    written = {name: one for name in unsure if (one := _Written(columns[name])).is_numeric}
    shown = set().union(*(one.marks for one in written.values()))
    if not shown and any(one.doubtful for one in written.values()):
        shown = set().union(*(_Written(columns[name]).marks for name in plain))
    for name, one in written.items():
        marks = one.marks or shown
        if one.doubtful and not marks and not (one.has_whole or point_is_usual):
            marks = {"," if "," in one.doubtful else "."}  # three decimals throughout
        # 1.234 beside 987 could well be a thousand, in a file that may be from Europe.
        if (
            one.doubtful
            and len(marks) != 1
            and ("," in one.doubtful or marks or not point_is_usual)
        ):
            raise InputError(
                f"{origin}, column {name}: {one.doubtful} could have a decimal mark or a thousands "
                "mark. Save the table without thousands marks, with commas between its cells."
            )
        plain[name] = one.numbers("," if marks == {","} else ".")
    return plain


def numbers_among(column: Any) -> Any:
    """Of any column, those cells that are numbers beyond doubt."""
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return pa.nulls(len(column), pa.float64())
    column = column.cast(pa.string()).fill_null("")
    doubtful = pc.match_substring_regex(column, r"^-?[1-9]\d{0,2},\d{3}$")
    return _Written(pc.if_else(doubtful, "", column)).numbers(".")


def readings_of(cell: str) -> set[float]:
    """Give the numbers that a cell could be, with either decimal mark."""
    written = _Written(pa.array([cell]))
    return {one for mark in _FORMS if (one := written.numbers(mark)[0].as_py()) is not None}


def _plain(column: Any) -> Any:
    try:
        numbers = pc.cast(pc.if_else(pc.equal(column, ""), None, column), pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.null_count < len(numbers) else None


class _Written:
    def __init__(self, column: Any) -> None:
        cells = pc.utf8_lower(pc.utf8_normalize(column, "NFKC"))
        present = len(cells) - _count(pc.is_in(cells, pa.array(_MISSING)))
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        cells = self._cells = _without_unit(cells)
        self._fits = {mark: pc.match_substring_regex(cells, form) for mark, form in _FORMS.items()}
        point, comma = self._fits.values()
        self.is_numeric = 2 * _count(pc.or_(point, comma)) > present
        self.has_whole = bool(_count(pc.match_substring_regex(cells, r"^-?\d+$")))
        only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
        self.marks = {mark for mark, cells in only.items() if _count(cells)}  # the decimal ones
        both = cells.filter(pc.and_(pc.and_(point, comma), pc.match_substring_regex(cells, "[.,]")))
        self.doubtful: str = min(
            both.to_pylist()[:1000], key=lambda cell: "," not in cell, default=""
        )

    def numbers(self, mark: str) -> Any:
        with_point = pc.replace_substring(self._cells, ",", "")
        with_comma = pc.replace_substring(pc.replace_substring(self._cells, ".", ""), ",", ".")
        readings = [
            pc.if_else(fits, cells, None)
            for fits, cells in zip(self._fits.values(), (with_point, with_comma), strict=True)
        ]
        return pc.cast(pc.coalesce(*readings[:: 1 if mark == "." else -1]), pa.float64())


def _without_unit(cells: Any) -> Any:
    """Only one that all the numbers have: 5 kg beside 300 g is left as text."""
    units = (
        pc.struct_field(pc.extract_regex(cells, rf"\d(?P<unit>{_UNIT})?$"), 0).drop_null().unique()
    )
    return pc.replace_substring_regex(cells, rf"(\d){_UNIT}$", r"\1") if len(units) == 1 else cells


def _count(flags: Any) -> int:
    return int(pc.sum(flags).as_py() or 0)
