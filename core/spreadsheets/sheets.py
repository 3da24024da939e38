"""A small table as people type it or spreadsheets save it."""

import csv
import io
import logging
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
LARGEST_BYTES = 64 * 2**20
JUDGED_ON = 200  # lines
JUDGED_ON_CHARACTERS = 2**20
WINDOWS = "cp1252"
BLANK, MOST_BLANKS = "blank", 20  # a file may have one after every row

log = logging.getLogger("dcspc")


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_text(path: Path, largest_bytes: int, remedy: str) -> str:
    """With plain newlines."""
    content = read_bytes(path, largest_bytes, remedy)
    encoding = encoding_of(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {number}: this is neither Unicode nor Windows-1252 text. "
            "Save the file as CSV UTF-8."
        ) from None
    if encoding == WINDOWS:
        log.warning("%s is read as Windows-1252. If it is not, save it as CSV UTF-8.", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, largest_bytes: int, remedy: str) -> bytes:
    try:
        if path.stat().st_size > largest_bytes:
            raise InputError(f"{path} is over {largest_bytes >> 20:,} MB. {remedy}")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def encoding_of(content: bytes) -> str:
    """Choose Unicode or Excel's usual code page. A table has too few words to tell others by."""
    import chardet

    choices = ["ascii", "utf-8", "utf-8-sig", "utf-16", WINDOWS]
    found = chardet.detect(
        content, include_encodings=choices, max_bytes=len(content) or 1, compat_names=False
    )
    return found["encoding"] or "utf-8"


def name_passed_over(path: Path, reasons: Mapping[int, str]) -> None:
    """Say which lines, by number, were not read as rows, and what each was taken for."""
    parts = []
    for reason in dict.fromkeys(reasons[number] for number in sorted(reasons)):
        numbers = sorted(number for number, own in reasons.items() if own == reason)
        runs = (
            [n for _, n in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])
        )
        spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
        if reason == BLANK and len(spans) > MOST_BLANKS:
            spans[MOST_BLANKS:] = [f"and so on, {len(numbers):,} in all"]
        parts.append(f"line{'s' * (len(numbers) > 1)} {', '.join(spans)} ({reason})")
    if parts:
        log.warning("%s: passed over %s.", path, "; ".join(parts))


def start_of(text: str) -> str:
    """The lines that a file's layout is judged on."""
    end = text.find("\n", JUDGED_ON_CHARACTERS)
    return "\n".join(text[: end if end > 0 else None].split("\n")[:JUDGED_ON])


def read_sheet(path: Path, width: int, remedy: str = "Give a shorter list.") -> list[Line]:
    """Without blank lines. `width` is how many cells a line should have at least."""
    text = read_text(path, LARGEST_BYTES, remedy)
    return split_lines(path, text, separator_of(path, text, width))


def separator_of(path: Path, text: str, width: int) -> str:
    """Choose the one that most often gives `width` cells."""
    start = start_of(text)

    def fit(separator: str) -> tuple[bool, int]:
        count = sum(len(line.cells) >= width for line in split_lines(path, start, separator))
        # Spaces are in many names, so they separate only where nothing else does.
        return count > 0 and separator != " ", count

    return max(SEPARATORS, key=fit)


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
