"""From each view's outputs to a sample's. `fuse` is the one step outside the graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Codes = NDArray[np.float32]


def fuse(views: Sequence[Arrays], present: NDArray[np.bool_]) -> Arrays:
    """`views[v]` has a row for each sample that has view v. Every sample has at least one."""
    if len(views) == 1:
        return views[0]

    def columns(name: str, missing: float) -> list[NDArray[Any]]:
        return [
            spread_out(one[name], has, missing) for one, has in zip(views, present.T, strict=True)
        ]

    scores = np.sum(columns("scores", 0), 0) / present.sum(1, keepdims=True, dtype=np.float32)
    fused = {
        "cluster": scores.argmax(1),
        "confidence": scores.max(1),
        "scores": scores,
        "outlier_score": np.max(columns("outlier_score", 0), 0),  # one strange view is enough
    }
    if "embedding" in views[0]:
        fused["embedding"] = np.concatenate(columns("embedding", np.nan), 1)
    return fused


def spread_out(rows: NDArray[Any], has: NDArray[np.bool_], missing: float = 0) -> NDArray[Any]:
    """`rows` at the places where `has` is true."""
    if has.all():
        return rows
    whole = np.full((len(has), *rows.shape[1:]), missing, rows.dtype)
    whole[has] = rows
    return whole


def views_in(embeddings: Codes, sizes: list[int]) -> list[Codes]:
    return list(map(np.ascontiguousarray, np.split(embeddings, np.cumsum(sizes)[:-1], 1)))


def scaled(codes: Codes) -> Codes:
    """Centred, with a total variance of 1."""
    centred: Codes = codes - codes.mean(0)
    return centred / np.float32(np.sqrt(centred.var(0).sum()) or 1)


def joined(views: list[Codes], groups: NDArray[np.int64]) -> Codes:
    """Each view gets the same spread, and a missing one, which is NaN, its group's mean."""
    if len(views) == 1:
        return views[0]
    blocks = []
    for view in views:
        block, has = np.zeros_like(view), ~np.isnan(view[:, 0])
        if has.any():
            block[has] = scaled(view[has])
        for group in np.intersect1d(groups[has], groups[~has]):
            block[~has & (groups == group)] = block[has & (groups == group)].mean(0)
        blocks.append(block)
    return np.hstack(blocks)
