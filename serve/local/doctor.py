"""A check of this machine with a given model."""

import time
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np

from ...core.decoding.arrays import Ready
from ...core.inputs.intake import Intake
from ...core.model.model_folder import StrPath
from ...core.model.runtime import DeviceName
from ...core.sources.reader import Data, open_data
from ...core.sources.source import Source
from ...core.sources.view_columns import columns_for
from .labeler import Labeler

TIMING_SECONDS = 2.0


@dataclass(frozen=True)
class Diagnosis:
    device: str
    provider: str  # the one that the session really uses
    reason: str
    remedy: str  # what would make CUDA work, or ""
    images: int
    agreement: float  # the share of labels equal to the CPU's, one image a call
    images_a_second: float


def diagnose(model: StrPath, images: Data | None = None, device: DeviceName = "auto") -> Diagnosis:
    """Without `images`, random patterns stand in for them."""
    labeler = Labeler(model, device, feature_store=False)
    source = None if images is None else labeler.read(open_data(images))
    samples = _samples(labeler.intake, source, 4 * labeler.intake.batch_size)
    on_cpu = labeler if labeler.device == "cpu" else Labeler(model, "cpu", feature_store=False)
    labeler.spreading = on_cpu.spreading = None  # the samples are spread already
    expected = [on_cpu.label([sample]).cluster[0] for sample in samples]
    agreement = float(np.mean(labeler.label(samples).cluster == expected))

    load: Any = list(islice(cycle(samples), 2 * labeler.threads * labeler.batch_size))
    if len(labeler.intake) == 1:
        load = np.stack([one[labeler.intake.names[0]] for one in load]).view(Ready)
    done, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < TIMING_SECONDS:
        done += len(labeler.label(load))
    runtime = labeler.runtime
    facts = (runtime.device, runtime.provider, runtime.reason, runtime.remedy)
    return Diagnosis(*facts, len(samples), agreement, done / elapsed)


def _samples(intake: Intake, images: Source | None, count: int) -> list[dict[str, Any]]:
    """Prepared. Views are put together at random, which is all the same to a check of devices."""
    random, views = np.random.default_rng(0), {}
    columns = {} if images is None else columns_for(images, intake)
    for view, how in enumerate(intake.preparations):
        if view in columns:
            views[intake.names[view]] = columns[view].prepared_sample(how, count).view(Ready)
        elif images is None:
            shape = (6, 6, how.channels) if how.kind == "image" else how.shape
            patterns = random.integers(0, 256, (count, *shape), np.uint8)
            for axis, size in enumerate(how.shape, 1):
                patterns = patterns.take(np.arange(size) * patterns.shape[axis] // size, axis)
            views[intake.names[view]] = patterns.view(Ready)
    return [dict(zip(views, one, strict=True)) for one in zip(*views.values(), strict=False)]
