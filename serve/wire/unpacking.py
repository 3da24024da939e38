"""A request's views, checked against the model and made into the batcher's items."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.decoding.arrays import BandsLast, Ready
from ...core.errors import InputError
from ...core.inputs.images import Items
from ...core.inputs.intake import Intake
from ...core.inputs.vectors import Vectors
from .limits import Limits


class Sent(NamedTuple):
    """One view. Bytes or an array, never a path: no request makes the server open a file."""

    name: str
    items: Items  # of the samples that have it
    present: NDArray[np.bool_] | None = None  # None if all do


def items_of(views: Sequence[Sent], intake: Intake, limits: Limits) -> Items:
    """Whatever could fail a whole batch fails here, before it is shared with other callers."""
    indices = intake.indices_of(view.name for view in views)
    for index, (name, items, present) in zip(indices, views, strict=True):
        preparation = intake.preparations[index]
        preparation.check(items)
        if preparation.kind == "vector" and len(items) and not isinstance(items, np.ndarray):
            raise InputError(f"{intake.names[index]} takes vectors of {preparation}, not files.")
        are_floats = isinstance(items, np.ndarray) and items.dtype.kind == "f"
        if preparation.kind == "image" and are_floats and "float" not in preparation.how.levels:
            raise InputError("The model was not trained on FP32 images. Send pixels as UINT8.")
        if present is not None and present.sum() != len(items):
            raise InputError(
                f"`present` marks {present.sum()} samples as having {name}, and {len(items)} came."
            )
    counts = {len(view.items if view.present is None else view.present) for view in views}
    if len(counts) > 1:
        raise InputError(
            f"The views hold unequal numbers of samples: {sorted(counts)}. "
            "Mark those that lack a view in `present`."
        )
    limits.check_count(count := counts.pop())
    if len(intake) == 1 and len(views[0].items) == count:
        return views[0].items
    samples: list[dict[str, Any]] = [{} for _ in range(count)]
    for index, (_, items, present) in zip(indices, views, strict=True):
        rows = range(count) if present is None else np.flatnonzero(present).tolist()
        for row, item in zip(rows, items, strict=True):
            samples[row][intake.names[index]] = item
    if not all(samples):
        raise InputError(
            f"Sample {list(map(bool, samples)).index(False)} has no view. Give it one."
        )
    return samples


def unpack_pixels(
    data: bytes, shape: Sequence[int], prepared: bool = False, kind: str = "u1"
) -> NDArray[Any]:
    if len(shape) != 4 or shape[0] < 0 or min(shape[1:]) < 1:
        raise InputError(
            f"Pixels of shape {tuple(shape)} are not images. Send (count, height, width, channels)."
        )
    if (size := prod(shape) * np.dtype(kind).itemsize) != len(data):
        raise InputError(
            f"Pixels of shape {tuple(shape)} take {size} bytes, and {len(data)} came. "
            "Send every value once."
        )
    return (
        np.frombuffer(data, kind)
        .reshape(shape if data else (0, 1, 1, 1))
        .view(Ready if prepared else BandsLast)
    )


def unpack_vectors(data: bytes, size: int) -> Vectors:
    if size < 1 or len(data) % (4 * size):
        raise InputError(f"{len(data)} bytes are not float32 vectors of size {size}.")
    return np.frombuffer(data, "<f4").reshape(-1, size if data else 1)
