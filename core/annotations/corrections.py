"""The answers in a table: all of an examples file, and of a labels table only what was edited."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, first_line
from ..model.tables import FORMATS, from_text
from ..spreadsheets.sheets import LARGEST_BYTES, read_sheet, read_text
from .id_lookup import IdLookup
from .line_parser import EXAMPLES, Entry, read_entries

_NEEDED = {"id", "cluster", "name"}
TITLE_LINES = 5

# From a row's id and confidence to the cluster that dcspc wrote, if those are today's.
Recall = Callable[[str, float], int | None]


class _Row(NamedTuple):
    entry: Entry
    cluster: int | None


def read_corrections(
    path: Path, lookup: IdLookup, namings: list[list[str]], recall: Recall
) -> list[Entry]:
    """`namings` are the names that the model's clusters have had, the newest first.

    A labels table was written with the naming that explains most of its rows.
    """
    if (records := _labels_table(path)) is None:
        entries = read_entries(path, EXAMPLES, lookup)
        return [one._replace(value=from_text(one.value)) for one in entries]
    rows = []
    for place, record in records:
        cells = {key: "" if one is None else str(one).strip() for key, one in record.items()}
        if name := cells.get("name"):
            cluster = recall(cells.get("id", ""), _number(cells.get("confidence", "")))
            if cluster is None and (written := _number(cells.get("cluster", ""))) >= 0:
                cluster = int(written)
            rows.append(_Row(Entry(place, [cells.get("id", "")], from_text(name)), cluster))

    def edits_to(names: list[str]) -> list[Entry]:
        written = {cluster: _plain(name) for cluster, name in enumerate(names)}
        return [entry for entry, at in rows if at is None or written.get(at) != _plain(entry.value)]

    return min(map(edits_to, namings), key=len)


def _labels_table(path: Path) -> list[tuple[str, dict[str, Any]]] | None:
    form = FORMATS.get(path.suffix.lower(), "csv")
    if form != "csv":
        records = _records(path, form)
        if not all(isinstance(one, dict) and {"id", "name"} <= one.keys() for one in records):
            raise InputError(f"{path} lacks the columns id and name. Give a table of labels.")
        return [(f"{path}, row {number}", one) for number, one in enumerate(records, 1)]
    lines = read_sheet(path, 2)
    for at, (_, cells) in enumerate(lines[:TITLE_LINES]):
        if set(header := [cell.casefold() for cell in cells]) >= _NEEDED:
            rows = [line for line in lines[at + 1 :] if line.cells != cells]
            if too_long := next((line for line in rows if len(line.cells) > len(header)), None):
                raise InputError(
                    f"{path}, line {too_long.number}: it has more cells than the header. "
                    "Quote any text that holds the separator."
                )
            return [(f"{path}, line {n}", dict(zip(header, one, strict=False))) for n, one in rows]
    return None


def _records(path: Path, form: str) -> list[Any]:
    try:
        if form == "parquet":
            from pyarrow import parquet

            wanted = [one for one in parquet.read_schema(path).names if one != "embedding"]
            return list(parquet.read_table(path, columns=wanted).to_pylist())
        text = read_text(path, LARGEST_BYTES, "Give only the rows that you have edited.")
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({first_line(error)}). Save it again.") from error


def _number(cell: str) -> float:
    """-1 for what is none. Some spreadsheets write a decimal comma."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d+)?", cell) else -1


def _plain(name: str) -> str:
    """Spreadsheets change the case of true, and the zeros around a number."""
    return str(number) if (number := _number(name)) >= 0 else " ".join(name.casefold().split())
