"""MODEL.run/labels.csv, whose names follow the model's until someone edits it."""

import io
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..files import check_not_in_use, replacing
from . import tables
from .fusion import Arrays
from .labels import LabelMaker
from .manifest import Manifest, checksum
from .model_folder import StrPath, run_folder
from .table_files import replacing_table

TABLE = "labels.csv"
RECORD = "scores.npz"  # all that the table is made from, and the checksum of what was written
_OUTPUTS = ("cluster", "confidence", "scores", "outlier_score")


class _Record(NamedTuple):
    model_id: str
    written: str  # the table's checksum
    ids: list[str]
    errors: list[str]
    outputs: Arrays


def write_training_table(
    model: StrPath,
    manifest: Manifest,
    outputs: Arrays,
    ids: list[str],
    errors: list[str],
    inputs: Iterable[Path] = (),
) -> Path:
    """An old table that is edited, or among `inputs`, moves out of the deletable folder."""
    kept = {name: outputs[name] for name in _OUTPUTS}
    tables.write([LabelMaker(manifest)(kept, ids, errors)], text := io.BytesIO(), "csv")
    facts = json.dumps([manifest.model_id, checksum(text.getvalue()), ids, errors])
    run = run_folder(model)
    known = old.written if (old := _read_record(run)) else ""
    with (
        replacing(run / RECORD) as record,
        replacing_table(run / TABLE, inputs, run.with_suffix(f".{TABLE}"), known) as table,
    ):
        table.write(text.getvalue())
        np.savez(record, allow_pickle=False, facts=np.frombuffer(facts.encode(), np.uint8), **kept)
    return run / TABLE


def check_training_table(model: StrPath) -> None:
    """Refuse before a model is changed, if its table could not follow."""
    check_not_in_use(run_folder(model) / TABLE)


def follow_names(model: StrPath, manifest: Manifest) -> None:
    """Only if the table is still just what dcspc wrote for this model."""
    run = run_folder(model)
    if (record := _read_record(run)) and record.model_id == manifest.model_id:
        with suppress(OSError, InputError):  # the model has its names all the same
            if record.written == checksum((run / TABLE).read_bytes()):
                write_training_table(model, manifest, record.outputs, record.ids, record.errors)


def _read_record(run: Path) -> _Record | None:
    try:
        with np.load(run / RECORD) as stored:
            model_id, written, ids, errors = json.loads(stored["facts"].tobytes())
            return _Record(model_id, written, ids, errors, {one: stored[one] for one in _OUTPUTS})
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
