"""Each code's nearest others, in time and memory that grow about linearly."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

EXACT_UP_TO = 20_000
CELL_SIZE = 256  # codes in one cell of the approximate search
CELLS_SEARCHED = 16
CELL_ROUNDS = 10
BLOCK_VALUES = 2**22  # distances held at one time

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


def distances_to(codes: Codes, found: NDArray[np.int64]) -> Codes:
    """From each code to its row of `found`."""
    points, size = (
        torch.from_numpy(codes),
        max(1, BLOCK_VALUES // 16 // found[0].size // codes[0].size),
    )
    distances = points.new_empty(found.shape)
    blocks = (one.split(size) for one in (points, torch.from_numpy(found), distances))
    for own, rows, result in zip(*blocks, strict=True):
        result.copy_((points[rows] - own[:, None]).norm(dim=2))
    return distances.numpy()


def _search(codes: Codes, queries: Codes, count: int) -> NDArray[np.int64]:
    """-1 where the approximate search finds too few.

    In torch, since faiss brings a second OpenMP runtime, which can crash a process on macOS.
    """
    centre = codes.mean(0)  # far from 0, a matrix product loses the small distances
    points, asked = (torch.from_numpy(one - centre).float() for one in (codes, queries))
    search = _in_cells if len(codes) > EXACT_UP_TO else _exactly
    return search(points, asked, count)[1].numpy()


def _exactly(points: Tensor, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The squared distances, less each query's own squared length, and the rows."""
    lengths, size = points.square().sum(1), max(1, BLOCK_VALUES // len(points))
    # Made once. Small results between large passing blocks would keep malloc from reusing those.
    block = points.new_empty(min(size, len(queries)), len(points))
    distances = points.new_empty(len(queries), count)
    rows = torch.empty(len(queries), count, dtype=torch.long)
    for some, *results in zip(
        *(one.split(size) for one in (queries, distances, rows)), strict=True
    ):
        squares = torch.addmm(lengths, some, points.T, alpha=-2, out=block[: len(some)])
        torch.topk(squares, count, largest=False, out=tuple(results))
    return distances, rows


def _in_cells(points: Tensor, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each query looks only in the cells with the nearest centres."""
    centres = _cell_centres(points)
    cell_of = _exactly(centres, points, 1)[1][:, 0]
    searched = _exactly(centres, queries, min(CELLS_SEARCHED, len(centres)))[1]
    distances = torch.full((len(queries), count), torch.inf)
    rows = torch.full((len(queries), count), -1)
    for cell in cell_of.unique():
        members, askers = (cell_of == cell).nonzero()[:, 0], (searched == cell).nonzero()[:, 0]
        near, found = _exactly(points[members], queries[askers], min(count, len(members)))
        best = torch.cat([distances[askers], near], 1).topk(count, largest=False)
        rows[askers] = torch.cat([rows[askers], members[found]], 1).gather(1, best.indices)
        distances[askers] = best.values
    return distances, rows


def _cell_centres(points: Tensor) -> Tensor:
    """A few rounds of k-means."""
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    centres = points[order[: len(points) // CELL_SIZE]]
    for _ in range(CELL_ROUNDS):
        cell_of = _exactly(centres, points, 1)[1][:, 0]
        sizes = cell_of.bincount(minlength=len(centres))[:, None]
        sums = torch.zeros_like(centres).index_add_(0, cell_of, points)
        centres = torch.where(sizes > 0, sums / sizes, centres)
    return centres
