"""The answers in a table: all of an examples file, and of a labels table only what was edited."""

import json
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, first_line
from ..model.manifest import checksum
from ..model.tables import FORMATS, from_text
from ..spreadsheets.sheets import LARGEST_BYTES, read_sheet, read_text
from .id_lookup import IdLookup
from .line_parser import EXAMPLES, Entry, read_entries

_NEEDED = {"id", "cluster", "name"}
_NUMBERS = "cluster", "confidence", "outlier_score"
TITLE_LINES = 5

# From an id and its confidence to the cluster that dcspc wrote, if that is today's.
Recall = Callable[[str, float], int | None]

log = logging.getLogger("dcspc")


class Row(NamedTuple):
    entry: Entry
    cluster: int | None = None
    confidence: float = -1
    outlier_score: float = -1
    key: str = ""  # of a labels table's row as it was edited, which stays the same if it is sorted


def read_table(path: Path, lookup: IdLookup) -> list[Row]:
    """Those of an examples file have no cluster and no key."""
    if (records := _labels_table(path)) is None:
        entries = read_entries(path, EXAMPLES, lookup)
        return [Row(one._replace(value=from_text(one.value))) for one in entries]
    rows = []
    for place, record in records:
        cells = {key: "" if one is None else str(one).strip() for key, one in record.items()}
        entry = Entry(place, [cells.get("id", "")], from_text(cells.get("name", "")))
        cluster, confidence, score = (_number(cells.get(one, "")) for one in _NUMBERS)
        key = checksum(ascii([*entry[1:], cluster, round(confidence, 5)]).encode())[:16]
        rows.append(Row(entry, int(cluster) if cluster >= 0 else None, confidence, score, key))
    return rows


def edited(rows: list[Row], namings: list[list[str]], recall: Recall) -> list[Row]:
    """`namings` are the names that the model's clusters have had, the newest first.

    A labels table was written with the naming that explains most of its rows.
    """
    named = [one for one in rows if one.entry.value]
    recalled = [recall(one.entry.ids[0], one.confidence) for one in named]
    clusters = [one.cluster if at is None else at for one, at in zip(named, recalled, strict=True)]

    def edits_to(names: list[str]) -> list[Row]:
        written: dict[int | None, str] = dict(enumerate(map(_plain, names)))
        pairs = zip(named, clusters, strict=True)
        return [one for one, at in pairs if written.get(at) != _plain(one.entry.value)]

    each = list(map(edits_to, namings))
    if hidden := len(each[0]) - len(edits := min(each, key=len)):
        log.warning(
            "Rows with a name that their cluster had before are not taken as answers: %s. If they "
            "are meant to be, give a table of only id and name.",
            f"{hidden:,}",
        )
    return edits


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
