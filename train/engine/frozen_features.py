"""Frozen encoders run as they do in labelling, on onnxruntime and behind the feature store."""

import hashlib
import os
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ...core.cache import code_key
from ...core.inputs.images import Preparation
from ...core.inputs.intake import AnyPreparation, Prepared
from ...core.inputs.reading import Pixels
from ...core.machine import usable_cores
from ...core.model.fusion import Arrays, fuse
from ...core.model.stored_encoder import StoredEncoder
from ...core.parallel import ordered_map
from ...core.progress import Progress, duration
from ...core.sources.source import Chunk, Source
from ..data.loading import Loaded
from ..networks.pretrained import PretrainedEncoder
from ..networks.view_model import TrainedModel, ViewModel
from .frozen_devices import started

ESTIMATE_AFTER_SECONDS = 3.0

_DECODED_BY = ("numpy", "pillow", "pillow-heif", "tifffile", "imagecodecs")
# Apart from the encoders, which get pickled and copied.
_running: WeakKeyDictionary[PretrainedEncoder, StoredEncoder] = WeakKeyDictionary()


def embed(
    source: Source, preparation: Preparation, encoder: PretrainedEncoder, progress: Progress
) -> Loaded:
    """The images' features. Files are also looked up by their bytes, which spares decoding them."""
    stored, cores = _stored(encoder, preparation, progress), usable_cores()
    versions = [code_key("core.decoding", "core.inputs"), *map(metadata.version, _DECODED_BY)]
    maker = f"{versions} {preparation.model_dump_json()}".encode() + stored.key

    def look_up(chunk: Chunk) -> list[tuple[bytes, bytes | None]]:
        keys = list(map(_file_key, chunk.items))
        found = stored.store.get(maker, filter(None, keys))
        return [(key, found.get(key)) for key in keys]

    looked_up = [one for part in ordered_map(look_up, source.batches(64), cores) for one in part]
    values, errors = [value for _, value in looked_up], [""] * len(source)
    missing = [row for row, value in enumerate(values) if value is None]

    def encode(work: tuple[list[int], Chunk]) -> int:
        rows, items = work[0], work[1].items
        pixels, failures = preparation.prepare_all(items)
        encoded, of_files = iter(stored(pixels[[not error for error in failures]])), {}
        for row, item, error in zip(rows, items, failures, strict=True):
            errors[row] = error
            if not error:
                values[row] = value = next(encoded).tobytes()
                if (key := looked_up[row][0]) and key == _file_key(item):  # it has not changed
                    of_files[key] = value
        stored.store.put(maker, of_files)
        return len(rows)

    size = source.fitting(stored.batch_size)
    batches = (missing[at : at + size] for at in range(0, len(missing), size))
    work = zip(batches, source.subset(missing).chunks(size), strict=True)
    before, estimated = stored.reused, False
    with progress.task("Embedding", len(missing)) as task:
        for count in ordered_map(encode, work, cores):
            task.advance(count)
            if not estimated and task.elapsed > ESTIMATE_AFTER_SECONDS:
                estimated = True
                progress.say(f"Expected time: about {duration(task.seconds_for(len(missing)))}.")
    if reused := len(source) - len(missing) + stored.reused - before:
        progress.say(f"Found {reused:,} of {len(source):,} images in the feature store.")
    return Loaded(stored.unpack([value for value in values if value is not None]), errors)


def outputs_of(model: TrainedModel, prepared: Prepared) -> Arrays:
    each = [_view_outputs(view, prepared.view(index)) for index, view in enumerate(model.views)]
    return fuse(each, prepared.present)


def _view_outputs(view: ViewModel, inputs: Pixels) -> Arrays:
    if not isinstance(encoder := view.encoder, PretrainedEncoder):
        return view.outputs(inputs)
    stored = _stored(encoder, view.preparation, Progress())
    size = stored.batch_size
    batches = [inputs[at : at + size] for at in range(0, len(inputs) or 1, size)]
    parts = ordered_map(stored, batches, usable_cores())
    features = torch.from_numpy(np.concatenate(list(parts))).to(encoder.centre)
    return view.head_outputs(encoder.centred(features))


def _stored(
    encoder: PretrainedEncoder, preparation: AnyPreparation, progress: Progress
) -> StoredEncoder:
    if encoder not in _running:
        _running[encoder] = started(encoder, preparation, progress)
    return _running[encoder]


def _file_key(item: object) -> bytes:
    """Empty for what is not a readable file. The suffix has a say in how a file is read."""
    with suppress(OSError):
        if isinstance(item, str | os.PathLike) and os.path.isfile(item):
            with open(item, "rb") as file:
                return hashlib.file_digest(file, "sha256").digest() + os.fsencode(Path(item).suffix)
    return b""
