"""Where the lines of a tree's top go. The report and the review's page both draw this."""

from math import log
from typing import NamedTuple

import numpy as np

from .tree import Numbers, Tree

FEWEST_FINER, MOST_FINER = 6, 24  # branches beyond the clusters
GAP = 0.04


class Branch(NamedTuple):
    cluster: int
    rows: Numbers  # its samples, with those nearest to a leaf's centre first


class Fork(NamedTuple):
    k: int  # the first cut that parts it
    x: float  # from 0 at the root to 1 at the branches
    y: float  # branch i lies at i + 0.5
    start: int  # the branches below it
    stop: int


class Outline(NamedTuple):
    branches: list[Branch]
    forks: list[Fork]
    lines: str  # an SVG path
    cut: float  # the x of the model's own clusters


def outline_of(tree: Tree, leaves: Numbers, remoteness: np.ndarray) -> Outline:
    """`leaves` are the samples', or -1 for those that are left out."""
    count = min(len(tree), tree.k + min(max(tree.k, FEWEST_FINER), MOST_FINER))
    first_shown, nodes, waiting = 2 * len(tree) - count, [], [2 * len(tree) - 2]
    while waiting:
        if (node := waiting.pop()) < first_shown:
            nodes.append(node)
        else:
            waiting += tree.children[node - len(tree)][::-1]
    order = np.argsort(remoteness, kind="stable")
    branches = [
        Branch(int(tree.cluster[own[0]]), order[np.isin(leaves[order], own)])
        for own in map(tree.under.__getitem__, nodes)
    ]

    def x_of(k: float) -> float:
        """With a gap for the line of the model's own cut, and another before the branches."""
        along = log(k - 1) / log(count) if count > 1 else 0
        return round((1 - 3 * GAP) * along + GAP * min(max(2 * (k - tree.k), 0), 2), 4)

    places = {node: Fork(0, 1, at + 0.5, at, at + 1) for at, node in enumerate(nodes)}
    forks, lines = [], ""
    for node in range(first_shown, 2 * len(tree) - 1):
        upper, lower = (places[one] for one in tree.children[node - len(tree)])
        k = 2 * len(tree) - node
        places[node] = fork = Fork(k, x_of(k), (upper.y + lower.y) / 2, upper.start, lower.stop)
        forks.append(fork)
        lines += f"M{upper.x} {upper.y:g}H{fork.x}V{lower.y:g}H{lower.x}"
    return Outline(branches, forks[::-1], lines, x_of(tree.k + 0.5))
