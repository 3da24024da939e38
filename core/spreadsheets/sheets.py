"""A small table as people type it or spreadsheets save it."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
LARGEST_BYTES = 64 * 2**20
JUDGED_ON = 200  # lines
JUDGED_ON_CHARACTERS = 2**20


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_text(path: Path, largest_bytes: int, remedy: str, errors: str = "strict") -> str:
    """With plain newlines."""
    import webencodings

    try:
        if path.stat().st_size > largest_bytes:
            raise InputError(f"{path} is over {largest_bytes >> 20:,} MB. {remedy}")
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors)  # follows a BOM
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{path}, line {number}: this is not UTF-8 text. Save the file as CSV UTF-8."
        ) from None
    return str(text.replace("\r\n", "\n").replace("\r", "\n"))


def start_of(text: str) -> str:
    """The lines that a file's layout is judged on."""
    end = text.find("\n", JUDGED_ON_CHARACTERS)
    return "\n".join(text[: end if end > 0 else None].split("\n")[:JUDGED_ON])


def read_sheet(path: Path, width: int, remedy: str = "Give a shorter list.") -> list[Line]:
    """Without blank lines. The separator is the one that most often gives `width` cells."""
    text = read_text(path, LARGEST_BYTES, remedy)
    start = start_of(text)

    def fit(separator: str) -> tuple[bool, int]:
        count = sum(len(line.cells) >= width for line in split_lines(path, start, separator))
        # Spaces are in many names, so they separate only where nothing else does.
        return count > 0 and separator != " ", count

    return split_lines(path, text, max(SEPARATORS, key=fit))


def split_lines(path: Path, text: str, separator: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    lines, number = [], 1
    try:
        for row in reader:
            cells = [cell.strip().strip("\ufeff\u200b") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                lines.append(Line(number, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}. Check its quotation marks.") from None
    return lines
