"""A source's images, prepared once and held as uint8."""

import tempfile
from math import prod
from pathlib import Path

import numpy as np
import psutil

from ..core.parallel import ordered_map, usable_cores
from ..core.preparation import Pixels, Preparation
from ..core.preparing import preparer
from ..core.progress import Progress
from ..core.source import Source


def load(
    source: Source, preparation: Preparation, spill: Path | None, progress: Progress
) -> tuple[Pixels, list[str]]:
    """The readable images, and every image's error or ""."""

    prepare, threads, size = preparer(preparation, source, usable_cores())
    chunks = (chunk.items for chunk in source.chunks(size))
    pixels = _allocate((len(source), *preparation.shape), spill)
    all_errors, count = [], 0
    with progress.task("Reading images", len(source)) as task:
        for prepared, errors in ordered_map(prepare, chunks, threads):
            readable = prepared[[not error for error in errors]]
            pixels[count : count + len(readable)] = readable
            count += len(readable)
            all_errors += errors
            task.advance(len(errors))
    return pixels[:count], all_errors


def _allocate(shape: tuple[int, ...], spill: Path | None) -> Pixels:
    """In memory, or in a nameless file if that would take over half of what is free."""
    if prod(shape) < psutil.virtual_memory().available // 2:
        return np.empty(shape, np.uint8)
    if spill:
        spill.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=spill) as file:
        return np.memmap(file, np.uint8, "w+", shape=shape)
