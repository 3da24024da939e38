"""MODEL.run/labels.csv, whose names follow the model's until someone edits it."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from . import tables
from .files import replacing
from .fusion import Arrays
from .labels import LabelMaker
from .manifest import Manifest, checksum
from .model_folder import StrPath, run_folder

TABLE = "labels.csv"
RECORD = "scores.npz"  # all that the table is made from, and the checksum of what was written
_OUTPUTS = ("cluster", "confidence", "scores", "outlier_score")


def write_training_table(
    model: StrPath, manifest: Manifest, outputs: Arrays, ids: list[str], errors: list[str]
) -> Path:
    kept = {name: outputs[name] for name in _OUTPUTS}
    tables.write(
        [LabelMaker(manifest)(kept, ids, errors).without_runner_up()], text := io.BytesIO(), "csv"
    )
    facts = json.dumps([manifest.model_id, checksum(text.getvalue()), ids, errors])
    run = run_folder(model)
    with replacing(run / RECORD) as record, replacing(run / TABLE) as table:
        table.write_bytes(text.getvalue())
        with record.open("wb") as file:
            np.savez(
                file, allow_pickle=False, facts=np.frombuffer(facts.encode(), np.uint8), **kept
            )
    return run / TABLE


def follow_names(model: StrPath, manifest: Manifest) -> None:
    """Only if the table is still just what dcspc wrote for this model."""
    run = run_folder(model)
    # The folder may be gone or read-only, and the model has its names all the same.
    with suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        with np.load(run / RECORD) as record:
            model_id, written, ids, errors = json.loads(record["facts"].tobytes())
            outputs = {name: record[name] for name in _OUTPUTS}
        if (model_id, written) == (manifest.model_id, checksum((run / TABLE).read_bytes())):
            write_training_table(model, manifest, outputs, ids, errors)
