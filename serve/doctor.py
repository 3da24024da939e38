"""A check of this machine with a given model."""

import time
from dataclasses import dataclass

import numpy as np

from ..core.model_folder import StrPath
from ..core.reader import Data, open_data
from .labeler import Labeler
from .runtime import DeviceName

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
    labeler = Labeler(model, device)
    preparation = labeler.preparation
    count = 4 * preparation.batch_size
    if images is None:
        coarse = np.random.default_rng(0).integers(0, 256, (count, 6, 6, 3), np.uint8)
        pixels, _ = preparation.prepare_all(coarse)
    else:
        pixels = open_data(images).prepared_sample(preparation, count)
    on_cpu = labeler if labeler.device == "cpu" else Labeler(model, "cpu")
    expected = [on_cpu.label([image]).cluster[0] for image in pixels]
    agreement = float(np.mean(labeler.label(pixels).cluster == expected))

    load = np.resize(pixels, (2 * labeler.threads * labeler.runtime.batch_size, *preparation.shape))
    done, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < TIMING_SECONDS:
        done += len(labeler.label(load))
    runtime = labeler.runtime
    facts = (runtime.device, runtime.provider, runtime.reason, runtime.remedy)
    return Diagnosis(*facts, len(pixels), agreement, done / elapsed)
