"""A model's training curves. They stay in MODEL.run, which may have been deleted."""

from pydantic import BaseModel, ValidationError

from ..files import replacing
from .manifest import Manifest
from .model_folder import StrPath, run_folder

Curves = dict[str, list[float]]  # each stage's loss, one value an epoch


class _Stored(BaseModel):
    model_id: str
    curves: Curves


def write_curves(model: StrPath, manifest: Manifest, curves: Curves) -> None:
    with replacing(run_folder(model) / "curves.json") as out:
        out.write(_Stored(model_id=manifest.model_id, curves=curves).model_dump_json().encode())


def read_curves(model: StrPath, manifest: Manifest) -> Curves:
    try:
        stored = _Stored.model_validate_json((run_folder(model) / "curves.json").read_bytes())
    except (OSError, ValidationError):
        return {}
    return stored.curves if stored.model_id == manifest.model_id else {}
