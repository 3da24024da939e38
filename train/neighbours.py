"""Each code's nearest others, in time and memory that grow about linearly."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

EXACT_UP_TO = 20_000
CELL_SIZE = 256  # codes in one cell of the approximate index
CELLS_SEARCHED = 16

Codes = NDArray[np.float32]


def nearest_neighbours(codes: Codes, count: int) -> NDArray[np.int64]:
    """(N, count) rows, nearest first. No row is its own neighbour."""
    count = min(count, len(codes) - 1)
    found = _search(codes, codes, count + 1)
    own = np.arange(len(codes))[:, None]
    # Among equal codes, a row need not come first in its own list.
    found = np.take_along_axis(found, np.argsort(found == own, axis=1, kind="stable"), 1)[:, :count]
    return np.where(found < 0, own, found)


def nearest_among(codes: Codes, queries: Codes, count: int) -> NDArray[np.int64]:
    """(Q, count) rows of `codes`, nearest first."""
    found = _search(codes, queries, min(count, len(codes)))
    return np.where(found < 0, found[:, :1], found)


def _search(codes: Codes, queries: Codes, count: int) -> NDArray[np.int64]:
    """-1 where the approximate index finds too few."""
    total, size = codes.shape
    index: Any = faiss.IndexFlatL2(size)
    if total > EXACT_UP_TO:
        index = faiss.IndexIVFFlat(index, size, total // CELL_SIZE)
        index.nprobe = CELLS_SEARCHED
        index.train(codes)
    index.add(codes)
    found: NDArray[np.int64] = index.search(queries, count)[1]
    return found
