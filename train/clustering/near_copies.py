"""Bursts of nearly the same sample, as from a video or a camera trap."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .graph import Codes
from .neighbours import distances_to, nearest_neighbours

LONGEST_BURST = 100
GAP = 1.6  # the next sample is this many times as far as the last of a burst
CLOSE = 0.6  # of the usual distance to the nearest sample that is no copy
BY_CHANCE = 0.01  # of the samples may have one so close. That binds in a few dimensions only.
COMMON = 0.25  # of the samples are in bursts
# A larger burst may be all there is of its kind, and would vanish as one sample.
BURSTS_A_PILE, BURSTS_A_CLUSTER = 30, 3


def first_near_copies(codes: Codes, at_least: int = 0) -> NDArray[np.int64]:
    """For each row, the first of its burst. Even a small pile may have bursts of `at_least`.

    A rare kind has a gap around it too. But its members are as far apart as any neighbours, or else
    it is unusually far from the rest. Only where bursts are common is that second sign ignored.
    """
    rows = np.arange(len(codes))
    longest = min(LONGEST_BURST, max(at_least, len(codes) // BURSTS_A_PILE), len(codes) - 1)
    if longest < 2:
        return rows
    found = nearest_neighbours(codes, longest)
    distances = distances_to(codes, found)
    before_gap = distances[:, 1:] > GAP * distances[:, :-1]

    def up_to_last(marks: NDArray[np.bool_]) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = (marks * np.arange(1, found.shape[1])).max(1)
        return counts

    usual = np.median(distances[rows, up_to_last(before_gap)])
    close = min(CLOSE, BY_CHANCE ** (1 / max(1, codes.shape[1] - 1)))
    copies = up_to_last(before_gap & (distances[:, :-1] < close * usual))
    if np.mean(copies > 0) < COMMON:
        copies[distances[rows, copies] > GAP * usual] = 0
    linked, places = (np.arange(found.shape[1]) < copies[:, None]).nonzero()
    links = sparse.coo_array(
        (np.ones(len(linked)), (linked, found[linked, places])), [len(rows)] * 2
    )
    bursts = sparse.csgraph.connected_components(links, directed=False)[1]
    return _up_to(longest, np.unique(bursts, return_index=True)[1][bursts])


def within_clusters(firsts: NDArray[np.int64], k: int) -> NDArray[np.int64]:
    """Without the bursts that are large enough to be one of k clusters."""
    return _up_to(len(firsts) / k / BURSTS_A_CLUSTER, firsts)


def _up_to(longest: float, firsts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(np.bincount(firsts)[firsts] <= longest, firsts, np.arange(len(firsts)))
