"""Answers as an examples file."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from ..files import check_output
from ..model.table_files import replacing_table
from ..model.tables import as_text

HEADER = b"id,name\n"


def answers_csv(answers: Mapping[str, str]) -> bytes:
    rows = zip(answers, as_text(list(answers.values())), strict=True)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return HEADER + text.getvalue().encode()


def write_answers(answers: Mapping[str, str], path: Path, replace: bool = False) -> None:
    check_output(path, replace, "a table of answers", _has_our_header)
    with replacing_table(path) as out:
        out.write(answers_csv(answers))


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER
