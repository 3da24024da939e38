"""Each code's nearest others, in time and memory that grow about linearly."""

from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

EXACT_UP_TO = 20_000
CELL_SIZE = 256  # codes in one cell of the approximate index
CELLS_SEARCHED = 16


def nearest_neighbours(codes: NDArray[np.float32], count: int) -> NDArray[np.int64]:
    """(N, count) rows, nearest first. No row is its own neighbour."""
    total, size = codes.shape
    count = min(count, total - 1)
    index: Any = faiss.IndexFlatL2(size)
    if total > EXACT_UP_TO:
        index = faiss.IndexIVFFlat(index, size, total // CELL_SIZE)
        index.nprobe = CELLS_SEARCHED
        index.train(codes)
    index.add(codes)
    found: NDArray[np.int64] = index.search(codes, count + 1)[1]
    own = np.arange(total)[:, None]
    # Among equal codes, a row need not come first in its own list.
    found = np.take_along_axis(found, np.argsort(found == own, axis=1, kind="stable"), 1)[:, :count]
    return np.where(found < 0, own, found)
