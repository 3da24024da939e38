"""Labels as a table: CSV, JSON Lines or Parquet."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ..core.errors import InputError
from ..core.labels import Labels

if TYPE_CHECKING:
    import pyarrow

COLUMNS = ("id", "cluster", "name", "confidence", "outlier_score", "outlier", "error")
FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}

# Where a spreadsheet would start a formula. Some split a CSV's lines at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@])")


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
    return tuple(name for name in names if not str(name).startswith("embedding")) == COLUMNS


def write(parts: Iterable[Labels], out: BinaryIO, form: str) -> None:
    if form == "parquet":
        _write_parquet(parts, out)
        return
    for index, labels in enumerate(parts):
        if form == "csv" and not index:
            out.write(csv_header(0 if labels.embedding is None else labels.embedding.shape[1]))
        out.write(csv_rows(labels) if form == "csv" else json_rows(labels))
    out.flush()


def _write_parquet(parts: Iterable[Labels], out: BinaryIO) -> None:
    from pyarrow import parquet

    blocks = map(arrow_table, parts)
    first = next(blocks)
    with parquet.ParquetWriter(out, first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block)


def csv_header(embedding_size: int) -> bytes:
    return ",".join([*COLUMNS, *(f"embedding_{i}" for i in range(embedding_size))]).encode() + b"\n"


def csv_rows(labels: Labels) -> bytes:
    columns: list[Any] = [
        labels.id,
        labels.cluster.tolist(),
        _as_text(labels.name),
        _formatted(labels.confidence, ".6f"),
        _formatted(labels.outlier_score, ".4f"),
        ["true" if one else "false" for one in labels.outlier.tolist()],
        _as_text(labels.error),
    ]
    if labels.embedding is not None:
        columns += [_formatted(column, ".7g") for column in labels.embedding.T]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def json_rows(labels: Labels) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in _records(labels)).encode()


def arrow_table(labels: Labels) -> "pyarrow.Table":
    import pyarrow

    failed = labels.cluster < 0
    columns = {
        "id": pyarrow.array(labels.id, pyarrow.string()),
        "cluster": pyarrow.array(labels.cluster),
        "name": pyarrow.array(labels.name, pyarrow.string()),
        "confidence": pyarrow.array(labels.confidence, mask=failed),
        "outlier_score": pyarrow.array(labels.outlier_score, mask=failed),
        "outlier": pyarrow.array(labels.outlier),
        "error": pyarrow.array(labels.error, pyarrow.string()),
    }
    if labels.embedding is not None:
        rows = [None if bad else row for bad, row in zip(failed, labels.embedding, strict=True)]
        columns["embedding"] = pyarrow.array(rows, pyarrow.list_(pyarrow.float32()))
    return pyarrow.table(columns)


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
        if labels.embedding is not None:
            vector = [
                float(one) if one else None for one in _formatted(labels.embedding[row], ".7g")
            ]
            record["embedding"] = None if error else vector
        yield record


def _formatted(values: Any, spec: str) -> list[str]:
    return ["" if math.isnan(one) else format(one, spec) for one in values.tolist()]


def _as_text(cells: list[str]) -> list[str]:
    return [cell and _FORMULA.sub("'", cell) for cell in cells]
