"""Groups of outliers, which may be classes that the model has not met."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from ..clustering.graph import Codes, Graph
from .space import Rows

STRANGE_FROM = 0.8  # the mean rank of the outlier scores around a sample, from 0 to 1
FEWEST, FEWEST_OUTLIERS = 4, 2  # members


def strange_groups(graph: Graph, scores: Codes) -> list[Rows]:
    """The hills of strangeness in the graph. The largest is first, and so is each one's peak."""
    ranks = around = (rankdata(scores) / len(scores)).astype(np.float32)[:, None]
    for _ in range(2):
        around = (ranks + 3 * graph.averaged(around)) / 4
    heights = around[:, 0] - STRANGE_FROM
    rows = np.argsort(-heights, kind="stable")[: np.sum(heights > 0)]
    edges, peaks = sparse.csr_array(graph.edges[rows][:, rows] > 0), np.arange(len(rows))
    for place in range(len(rows)):  # each joins its highest neighbour, which has come before it
        peaks[place] = peaks[
            edges.indices[slice(*edges.indptr[place : place + 2])].min(initial=place)
        ]
    outliers, masses = (np.bincount(peaks, one[rows]) for one in (scores > 1, heights))
    is_group = (np.bincount(peaks) >= FEWEST) & (outliers >= FEWEST_OUTLIERS)
    return [rows[peaks == peak] for peak in np.argsort(-masses, kind="stable") if is_group[peak]]
