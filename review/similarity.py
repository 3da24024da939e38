"""The samples most like one."""

import numpy as np

from ..core.model.fusion import Codes

BLOCK = 2048  # rows, whose differences fit in the processor's cache


def most_like(codes: Codes, row: int, count: int) -> list[int]:
    gaps = (codes[at : at + BLOCK] - codes[row] for at in range(0, len(codes), BLOCK))
    distances = np.concatenate([np.einsum("ij,ij->i", one, one) for one in gaps])
    order = np.argsort(distances, kind="stable")
    rows: list[int] = order[order != row][:count].tolist()
    return rows
