"""What training found out for the report. It stays in MODEL.run, which may have been deleted."""

from contextlib import suppress

from pydantic import BaseModel, ValidationError

from ..files import replacing
from .manifest import Manifest
from .model_folder import StrPath, run_folder

Curves = dict[str, list[float]]  # each stage's loss, one value an epoch

FILE = "curves.json"


class TrainingRecord(BaseModel):
    model_id: str
    curves: Curves = {}
    separations: list[float] = []  # one for each cluster
    verdict: str = ""  # on the clusters as a whole


def write_record(model: StrPath, record: TrainingRecord) -> None:
    with replacing(run_folder(model) / FILE) as out:
        out.write(record.model_dump_json().encode())


def read_record(model: StrPath, manifest: Manifest) -> TrainingRecord:
    """An empty one, if there is none of this very model."""
    with suppress(OSError, ValidationError):
        stored = TrainingRecord.model_validate_json((run_folder(model) / FILE).read_bytes())
        if stored.model_id == manifest.model_id:
            return stored
    return TrainingRecord(model_id=manifest.model_id)
