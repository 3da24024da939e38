"""A source's views, each prepared once and held in one array."""

import tempfile
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.inputs.intake import AnyPreparation, Intake, Prepared
from ...core.machine import free_memory, usable_cores
from ...core.model.fusion import spread_out
from ...core.parallel import ordered_map
from ...core.progress import Progress
from ...core.sources.source import Source
from ...core.sources.workers import preparer


class Loaded(NamedTuple):
    values: NDArray[Any]  # of the readable inputs
    errors: list[str]  # for every input, or ""


def load_view(
    source: Source, preparation: AnyPreparation, spill: Path | None, progress: Progress
) -> Loaded:
    intake = Intake({preparation.input_name: preparation})
    prepare, threads, size = preparer(intake, source, usable_cores())
    chunks = (chunk.items for chunk in source.batches(size))
    values = _allocate((len(source), *preparation.shape), np.dtype(preparation.dtype), spill)
    all_errors, count = [], 0
    with progress.task(f"Reading {intake.noun}", len(source)) as task:
        for prepared, errors in ordered_map(prepare, chunks, threads):
            readable = prepared.views[0][[not error for error in errors]]
            values[count : count + len(readable)] = readable
            count += len(readable)
            all_errors += errors
            task.advance(len(errors))
    return Loaded(values[:count], all_errors)


def join_loaded(
    views: list[Loaded], present: NDArray[np.bool_], intake: Intake
) -> tuple[Prepared, list[str]]:
    """The samples whose views could all be read, and every sample's error or ""."""
    errors, was_read = [""] * len(present), present.copy()
    for index, view in enumerate(views):
        for row, error in zip(np.flatnonzero(present[:, index]), view.errors, strict=True):
            if error:
                errors[row], was_read[row, index] = errors[row] or intake.blame(index, error), False
    kept, arrays = (was_read == present).all(1), []
    for view, has in zip(views, was_read.T, strict=True):
        values = view.values if kept[has].all() else view.values[kept[has]]
        arrays.append(spread_out(values, has[kept]))
    return Prepared(arrays, present[kept]), errors


def _allocate(shape: tuple[int, ...], dtype: np.dtype[Any], spill: Path | None) -> NDArray[Any]:
    """In memory, or in a nameless file if that would take over half of what is free."""
    if prod(shape) * dtype.itemsize < max(1, free_memory() // 2):
        return np.empty(shape, dtype)
    if spill:
        spill.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=spill) as file:
        return np.memmap(file, dtype, "w+", shape=shape)
