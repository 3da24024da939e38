"""Where the pile last trained on or reviewed lies, and a sample of its embeddings."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import replacing
from ..model.model_folder import StrPath, run_folder
from ..sources.folder_source import OUTPUT_MARKER
from ..sources.reader import open_again
from ..sources.source import Source
from .answers_file import AnswersFile

PATHS, SAMPLE = "pile.json", "sample.npz"
FROM_EACH = 100  # cluster


def in_run_folder(model: StrPath, name: str) -> Path:
    (run := run_folder(model)).mkdir(parents=True, exist_ok=True)
    (run / OUTPUT_MARKER).touch()
    return run / name


def remember_paths(model: StrPath, source: Source) -> None:
    """Beside the answers too, if there are any, since MODEL.run may be deleted."""
    with suppress(OSError), replacing(in_run_folder(model, PATHS)) as out:
        out.write(json.dumps(source.opened_as).encode())
    if (file := AnswersFile(model)).path.exists() and file.notes("pile")[:1] != [source.opened_as]:
        with suppress(InputError):  # one who may only read can still look
            file.note("pile", source.opened_as)


def copy_paths(model: StrPath, other: StrPath) -> None:
    with suppress(OSError):
        content = (run_folder(model) / PATHS).read_bytes()
        with replacing(in_run_folder(other, PATHS)) as out:
            out.write(content)


def last_pile(model: StrPath) -> Source:
    try:
        paths = json.loads((run_folder(model) / PATHS).read_bytes())
    except (OSError, ValueError):
        paths = next(iter(AnswersFile(model).notes("pile")), None)
    if not paths:
        raise InputError(f"It is not known where the pile of {model} lies. Give it as DATA.")
    try:
        return open_again(paths)
    except InputError as error:
        raise InputError(f"Give DATA, since the last pile of {model} is gone. {error}") from error


def remember_sample(
    model: StrPath, guess: str, codes: NDArray[np.float32], clusters: NDArray[np.int64]
) -> None:
    random = np.random.default_rng(0)
    members = (np.flatnonzero(clusters == one) for one in np.unique(clusters))
    rows = np.concatenate([random.permutation(one)[:FROM_EACH] for one in members])
    with suppress(OSError), replacing(in_run_folder(model, SAMPLE)) as out:
        np.savez(out, guess=guess, codes=codes[rows])


def last_sample(model: StrPath, guess: str) -> NDArray[np.float32] | None:
    with (
        suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
        np.load(run_folder(model) / SAMPLE) as stored,
    ):
        return stored["codes"] if stored["guess"] == guess else None
    return None
