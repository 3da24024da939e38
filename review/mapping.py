"""A pile on a plane: t-SNE of a sample, and each of the rest beside its nearest in that."""

import numpy as np

from ..core.model.fusion import Codes
from ..report.selection import on_a_plane
from ..train.clustering.neighbours import nearest_among

LAID_OUT = 2500
NEIGHBOURS = 6
REACH = 0.04  # of the map. A neighbour beyond it is on another island, and pulls no further.
SCATTER = 0.003


def map_of(codes: Codes) -> Codes:
    """(N, 2), from 0 to 1."""
    random = np.random.default_rng(0)
    sample = random.permutation(len(codes))[:LAID_OUT]
    laid_out = on_a_plane(codes[sample])
    if laid_out is None:
        return random.random((len(codes), 2), np.float32)
    around = laid_out[nearest_among(codes[sample], codes, NEIGHBOURS)]
    pulls = around - around[:, :1]
    pulls *= REACH / np.linalg.norm(pulls, axis=2, keepdims=True).clip(REACH)
    points = around[:, 0] + pulls.mean(1) + random.normal(0, SCATTER, (len(codes), 2))
    points[sample] = laid_out
    return np.asarray(points.clip(0, 1), np.float32)
