"""Answers as an examples file."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..model.table_files import replacing_table
from ..model.tables import as_text

HEADER = b"id,name\n"


def answers_csv(answers: Iterable[tuple[str, str]]) -> bytes:
    rows = ((one, *as_text([name])) for one, name in answers)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return HEADER + text.getvalue().encode()


def write_answers(answers: Iterable[tuple[str, str]], path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Answers are written as CSV. End {path} in .csv.")
    if path.is_file() and path.stat().st_size and not _has_our_header(path):
        raise InputError(f"{path} exists and is not a table of answers. Choose another name.")
    with replacing_table(path) as out:
        out.write(answers_csv(answers))


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER
