"""Where a CSV file's table begins, what separates its cells, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from .cell_numbers import is_number
from .column_roles import is_heading
from .sheets import SEPARATORS, Line, split_lines

_NO_VALUE = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan"}  # in these cases alone: Na is sodium


@dataclass(frozen=True)
class Layout:
    separator: str
    first_line: int  # of the rows, from 1
    width: int
    names: list[str] | None
    titles: dict[int, str]  # what each line above is taken for, by its number

    @classmethod
    def of(cls, start: str, path: Path) -> "Layout":
        """From the file's first lines."""
        split = {}
        for one in SEPARATORS:
            with suppress(InputError):  # the wrong separator may leave a cell too long to read
                split[one] = split_lines(path, start, one) if one in start or one == ";" else []
        separator = max(split, key=lambda one: _fit(split[one], one), default=",")
        lines = split.get(separator, [])
        numbers = [[at for at, cell in enumerate(line.cells) if is_number(cell)] for line in lines]
        if not any(numbers):
            raise InputError(
                f"{path} has no rows of numbers, and lists no image that exists. Give a table of "
                "features, or a list with one path a line."
            )
        usual = _commonest(len(one) for one in numbers if one)
        first = next(row for row, one in enumerate(numbers) if len(one) >= usual)
        width = _commonest(len(line.cells) for line, one in zip(lines, numbers, strict=True) if one)

        def beginning(at: int, names: list[str] | None) -> "Layout":
            """With the rows from `lines[at]` on."""
            titles = dict.fromkeys((one.number for one in lines[: at - bool(names)]), "a title")
            # Empty lines come along, since a sample with no value at all looks like one.
            start = lines[at - 1].number + 1 + "".join(lines[at - 1].cells).count("\n") if at else 1
            return cls(separator, start, max(width, len(names or ())), names, titles)

        # Titles may stand above the header, and rows with gaps below it.
        failed = [row for row in range(first) if _is_a_failed_sample(lines[row], lines[first])]
        above = [row for row in range(first) if 2 * len(numbers[row]) < usual and row not in failed]
        header = max(above, key=lambda row: _headingness(lines[row], width), default=None)
        if header is not None and len(lines[header].cells) >= max(width - 1, min(width, 2)):
            names = _names(lines[header], lines[header + 1 :], width, separator, path)
            return beginning(header + 1, names)
        over_an_index = [row for row in range(first) if numbers[row] and not lines[row].cells[0]]
        for row in (*over_an_index[:1], first):  # as pandas writes it
            if _is_header_of_numbers(lines[row:], numbers[row]):
                return beginning(row + 1, lines[row].cells)
        # Unquoted decimal commas make more cells than the header has.
        if (
            header is not None
            and not lines[header].cells[0].startswith(("#", "sep="))
            and (len(lines[header].cells) > 1 or (width == 2 and separator == ","))
        ):
            raise _uneven(path, lines[header], width)
        begins = next(
            row
            for row, line in enumerate(lines)
            if row in (first, *failed)
            or numbers[row][:1] == [0]
            or (numbers[row] and len(line.cells) > width / 2)
        )
        return beginning(begins, None)


def _is_a_failed_sample(line: Line, usual: Line) -> bool:
    """It says that a value is missing, or has an id of the others' form and no more than a word."""
    if len(line.cells) == len(usual.cells) and not _NO_VALUE.isdisjoint(line.cells[1:]):
        return True
    own, theirs = (re.sub(r"\d+", "0", one.cells[0]) for one in (line, usual))
    is_numbered = own == theirs and "0" in own and not is_number(own)
    return is_numbered and len(set(line.cells[1:])) <= (len(line.cells) > 2)


def _commonest(values: Iterable[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))


def _fit(lines: list[Line], separator: str) -> tuple[bool, int, int]:
    """The right separator leaves most digits in cells that are numbers."""
    cells = [cell for line in lines for cell in line.cells]
    digits = sum(len(re.sub(r"\D", "", cell)) or 1 for cell in cells if is_number(cell))
    # Spaces are in many names and numbers, so they separate only where nothing else does.
    is_split = digits > 0 and 2 * sum(len(line.cells) > 1 for line in lines) > len(lines)
    return is_split and separator != " ", digits, len(cells)


def _headingness(line: Line, width: int) -> tuple[bool, int, bool, bool, int]:
    """Of two full lines, the lower holds units, unless a title could be as wide as the table."""
    cells = set(filter(None, line.cells))
    is_bracketed = all(cell[0] in "([" for cell in cells)
    return (
        len(cells) > width / 2 and any(map(is_heading, cells)),
        min(len(cells) + (not line.cells[0]), width),
        len(line.cells) <= width,
        not is_bracketed,
        -line.number if width > 2 else line.number,
    )


def _names(header: Line, rows: list[Line], width: int, separator: str, path: Path) -> list[str]:
    names = list(header.cells)
    if names[0].startswith("# "):  # as NumPy writes it
        names[0] = names[0][2:].strip()
    elif names[0] == "#" and separator == " ":
        names = names[1:]
    if len(names) >= width:
        return names
    if len({row.cells[0] for row in rows}) < len(rows) or any(map(is_heading, names[:1])):
        raise _uneven(path, header, width)
    return ["", *names]  # R gives the column of row names no heading


def _is_header_of_numbers(lines: list[Line], places: list[int]) -> bool:
    """Such as wavelengths, years, or the 0, 1, 2 that pandas writes."""
    if len(lines) < 2:
        return False
    cells = lines[0].cells
    if any(map(is_heading, cells)) and not any(map(is_heading, lines[1].cells)):
        return True

    def steps(line: Line) -> list[float]:
        return [*np.diff(_values(line, places))]

    def is_ordered(line: Line) -> bool:
        return set(np.sign(steps(line))) in ({1}, {-1})

    if not is_ordered(lines[0]):
        return False
    if _lies_apart(lines, places):
        return True
    if cells[places[0]] == "0" and set(steps(lines[0])) == {1}:
        others = [cell for line in lines[1:] for cell in line.cells]
        return len(places) > 3 or not cells[0] or not all(map(str.isdigit, others))
    is_even = len(set(steps(lines[0]))) == 1 and cells[places[0]].isdigit()
    is_scale = is_even and (len(places) > 4 or (len(places) > 2 and int(cells[places[0]]) >= 200))
    if is_scale and not any(steps(line) == steps(lines[0]) for line in lines[1:]):
        return True
    return len(places) >= 8 and len(lines) > 5 and not any(map(is_ordered, lines[1:]))


def _values(line: Line, places: list[int]) -> list[float]:
    """Empty unless each of those cells is a plain number."""
    try:
        return [float(line.cells[at].replace(",", ".")) for at in places]
    except (ValueError, IndexError):
        return []


def _lies_apart(lines: list[Line], places: list[int]) -> bool:
    """Whether the first line is far from the others in every column."""
    rows = [values for line in lines if (values := _values(line, places))]
    if len(rows) < 3:
        return False
    first, others = np.array(rows[0]), np.array(rows[1:])
    return bool(
        (np.abs(first - np.median(others, 0)) > 5 * np.ptp(others, axis=0)).all()
        and np.ptp(others) < np.abs(first).min()
    )


def _uneven(path: Path, header: Line, width: int) -> InputError:
    return InputError(
        f"{path}, line {header.number}: the header has {len(header.cells)} cells, and the rows "
        f"have {width}. Name every column, and quote any number that holds the separator."
    )
