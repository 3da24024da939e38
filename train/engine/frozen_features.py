"""Running a frozen encoder over a source once, with a cache that outlives the run."""

import hashlib
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.errors import TrainingError
from ...core.inputs.images import Preparation
from ...core.inputs.reading import Pixels
from ...core.machine import usable_cores
from ...core.parallel import ordered_map
from ...core.progress import Progress, duration
from ...core.sources.source import Chunk, Source, identity_of
from ..data.loading import Loaded
from ..data.scaling import to_signed
from ..networks.pretrained import PretrainedEncoder

CACHE_NAME = "embeddings.sqlite"
ESTIMATE_AFTER_SECONDS = 3.0


def embed(
    source: Source,
    preparation: Preparation,
    encoder: PretrainedEncoder,
    run_folder: Path | None,
    progress: Progress,
) -> Loaded:
    """The images' features."""
    salt = (encoder.fingerprint() + preparation.model_dump_json()).encode()
    keys = [
        hashlib.sha256(salt + identity_of(item)).digest()
        for chunk in source.chunks(256)
        for item in chunk.items
    ]
    codes = _cached(set(keys), run_folder) if run_folder else {}
    missing = [row for row, key in enumerate(keys) if key not in codes]
    if len(missing) < len(keys):
        progress.say(
            f"Found {len(keys) - len(missing):,} of {len(keys):,} embeddings in the cache."
        )
    errors, rows = [""] * len(keys), iter(missing)

    def prepare(chunk: Chunk) -> tuple[Pixels, list[str]]:
        return preparation.prepare_all(chunk.items)

    device, estimated = encoder.mean.device, False
    chunks = source.subset(missing).chunks(
        preparation.batch_size * (1 if device.type == "cpu" else 8)
    )
    with closing(_open(run_folder)) as cache, progress.task("Embedding", len(missing)) as task:
        _store(cache, codes)  # those from a neighbour's cache, which may be deleted
        for pixels, failures in ordered_map(prepare, chunks, usable_cores()):
            with torch.no_grad():
                vectors = (
                    encoder.features(to_signed(torch.tensor(pixels, device=device))).cpu().numpy()
                )
            fresh = {}
            for vector, error, row in zip(vectors, failures, rows, strict=False):
                errors[row] = error
                if not error:
                    fresh[keys[row]] = vector
            _store(cache, fresh)
            codes |= fresh
            task.advance(len(pixels))
            if not estimated and task.elapsed > ESTIMATE_AFTER_SECONDS:
                estimated = True
                progress.say(f"Expected time: about {duration(task.seconds_for(len(missing)))}.")
    readable = [codes[key] for key, error in zip(keys, errors, strict=True) if not error]
    return Loaded(np.array(readable, np.float32).reshape(-1, len(encoder.centre)), errors)


def _open(run_folder: Path | None) -> sqlite3.Connection:
    if run_folder:
        run_folder.mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(run_folder / CACHE_NAME if run_folder else ":memory:")


def _store(cache: sqlite3.Connection, codes: dict[bytes, NDArray[np.float32]]) -> None:
    try:
        with cache:
            cache.execute("CREATE TABLE IF NOT EXISTS codes (key BLOB PRIMARY KEY, code BLOB)")
            pairs = ((key, code.tobytes()) for key, code in codes.items())
            cache.executemany("INSERT OR IGNORE INTO codes VALUES (?, ?)", pairs)
    except sqlite3.DatabaseError as error:
        raise TrainingError(
            f"Cannot write {CACHE_NAME} in the run's folder: {error}. Make room, or delete it."
        ) from error


def _cached(keys: set[bytes], run_folder: Path) -> dict[bytes, NDArray[np.float32]]:
    """From this run and those beside it, so that another k under another name is quick too."""
    found = {}
    for path in {run_folder / CACHE_NAME, *run_folder.parent.glob(f"*.run/{CACHE_NAME}")}:
        address = f"{path.resolve().as_uri()}?mode=rw"  # a killed writer's work must be rolled back
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as cache:
            for key, code in cache.execute("SELECT key, code FROM codes"):
                if key in keys:
                    found[key] = np.frombuffer(code, np.float32)
    return found
