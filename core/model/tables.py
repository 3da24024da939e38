"""Labels as a table: CSV, JSON Lines or Parquet."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from .labels import Labels

COLUMNS = ("id", "cluster", "name", "confidence", "outlier_score", "outlier", "error")
RUNNER_UP = ("runner_up", "runner_up_score")
FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}

# Where a spreadsheet would start a formula. Some split a CSV's lines at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@])")
_MARKED = re.compile(r"(?:^|(?<=;))'(?=\s*[=+\-@])")


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path} is not a table's name. End it in .csv, .jsonl or .parquet.")
    return FORMATS[path.suffix.lower()]


def is_ours(path: Path) -> bool:
    """Whether a file has the columns that `write` gives it, and no others."""
    try:
        if format_of(path) == "parquet":
            from pyarrow import parquet

            names = parquet.read_schema(path).names
        else:
            with path.open(encoding="utf-8") as file:
                line = file.readline(2**20).rstrip("\n")
            names = line.split(",") if format_of(path) == "csv" else list(json.loads(line))
    except (ValueError, TypeError):
        return False
    return tuple(name for name in names if not str(name).startswith("embedding")) in (
        COLUMNS,
        COLUMNS + RUNNER_UP,
    )


def write(parts: Iterable[Labels], out: BinaryIO, form: str) -> None:
    if form == "parquet":
        _write_parquet(parts, out)
        return
    for index, labels in enumerate(parts):
        if form == "csv" and not index:
            out.write(csv_header(labels))
        out.write(csv_rows(labels) if form == "csv" else json_rows(labels))
    out.flush()


def _write_parquet(parts: Iterable[Labels], out: BinaryIO) -> None:
    from pyarrow import parquet

    blocks = map(Labels.to_arrow, parts)
    first = next(blocks)
    with parquet.ParquetWriter(out, first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block)


def csv_header(labels: Labels) -> bytes:
    names = COLUMNS if labels.runner_up is None else COLUMNS + RUNNER_UP
    size = 0 if labels.embedding is None else labels.embedding.shape[1]
    return ",".join([*names, *(f"embedding_{i}" for i in range(size))]).encode() + b"\n"


def csv_rows(labels: Labels) -> bytes:
    columns: list[Any] = [
        labels.id,
        labels.cluster.tolist(),
        as_text(labels.name),
        _formatted(labels.confidence, ".6f"),
        _formatted(labels.outlier_score, ".4f"),
        ["true" if one else "false" for one in labels.outlier.tolist()],
        as_text(labels.error),
    ]
    if labels.runner_up is not None:
        columns += [labels.runner_up.tolist(), _formatted(labels.runner_up_score, ".6f")]
    if labels.embedding is not None:
        columns += [_formatted(column, ".7g") for column in labels.embedding.T]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def json_rows(labels: Labels) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in _records(labels)).encode()


def _records(labels: Labels) -> Iterator[dict[str, Any]]:
    for row, error in enumerate(labels.error):
        record: dict[str, Any] = {
            "id": labels.id[row],
            "cluster": int(labels.cluster[row]),
            "name": labels.name[row],
            "confidence": None if error else round(float(labels.confidence[row]), 6),
            "outlier_score": None if error else round(float(labels.outlier_score[row]), 4),
            "outlier": bool(labels.outlier[row]),
            "error": error,
        }
        if labels.runner_up is not None and labels.runner_up_score is not None:
            other, score = int(labels.runner_up[row]), round(float(labels.runner_up_score[row]), 6)
            record |= {"runner_up": other, "runner_up_score": None if other < 0 else score}
        if labels.embedding is not None:
            vector = [
                float(one) if one else None for one in _formatted(labels.embedding[row], ".7g")
            ]
            record["embedding"] = None if error else vector
        yield record


def _formatted(values: Any, spec: str) -> list[str]:
    return ["" if math.isnan(one) else format(one, spec) for one in values.tolist()]


def from_text(cell: str) -> str:
    return _MARKED.sub("", cell)


def as_text(cells: list[str]) -> list[str]:
    return [cell and _FORMULA.sub("'", cell) for cell in cells]
