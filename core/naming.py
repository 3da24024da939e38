"""Giving clusters names. In the model, only the manifest changes."""

import json
import logging
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from .answers.answers_file import AnswersFile
from .answers.renaming import record_naming
from .errors import InputError
from .model.manifest import Manifest
from .model.model_folder import StrPath, changing, read_manifest, write_manifest
from .model.training_table import check_training_table, follow_names

LONGEST_NAME = 100

log = logging.getLogger("dcspc")


class _NamesFile(BaseModel):
    model_id: str
    names: dict[int, str]


def name_clusters(model: StrPath, names: Mapping[int, str] | StrPath) -> Manifest:
    """From {cluster: name}, or the file that the report downloads. "" takes a name away."""
    model_id = read_manifest(model).model_id
    if not isinstance(names, Mapping):
        names = _read_names(Path(names), model_id)
    check_training_table(model)
    with changing(model):
        if (manifest := read_manifest(model)).model_id != model_id:
            raise InputError(
                f"{model} has just been trained anew, so no name was changed. "
                "Look at its new report, and give the names again."
            )
        before, manifest = manifest.names, _with_names(manifest, names)
        record_naming(AnswersFile(model), before, manifest)
        write_manifest(model, manifest)
        for cluster, (old, new) in enumerate(zip(before, manifest.names, strict=True)):
            if old and old != new:
                log.warning("Cluster %d is no longer called %s.", cluster, old)
        follow_names(model, manifest)
    return manifest


def _with_names(manifest: Manifest, names: Mapping[int, str]) -> Manifest:
    updated = list(manifest.names)
    for cluster, name in names.items():
        check_cluster(cluster, manifest.n_clusters)
        updated[cluster] = cleaned_name(name, f"The name of cluster {cluster}")
    return manifest.model_copy(update={"names": updated})


def check_cluster(cluster: int, count: int) -> None:
    if cluster not in range(count):
        raise InputError(f"There is no cluster {cluster!r}. Choose from 0 to {count - 1}.")


def cleaned_name(name: str, subject: str) -> str:
    """Names that look the same are the same: accents and spaces have one spelling."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if len(name) > LONGEST_NAME or any(unicodedata.category(one) in ("Cc", "Cs") for one in name):
        raise InputError(
            f"{subject} cannot be used. "
            f"Give at most {LONGEST_NAME} characters, and no control characters."
        )
    return name


def _read_names(path: Path, model_id: str) -> dict[int, str]:
    form = '{"model_id": "...", "names": {"0": "rose"}}'
    try:
        file = _NamesFile.model_validate(
            json.loads(path.read_bytes(), object_pairs_hook=_no_repeats)
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        raise InputError(f"{path} is not a names file ({cause}). Write it as {form}.") from None
    except ValueError as error:
        raise InputError(
            f"{path} is not usable JSON ({error}). Save it in UTF-8 as {form}."
        ) from None
    if file.model_id != model_id:
        raise InputError(
            f"{path} was made for model {file.model_id!r}, and this is {model_id!r}. "
            "Name the clusters in this model's own report."
        )
    return file.names


def _no_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice")
    return found
