"""The model's tree, over the clusters as they now stand."""

from typing import NamedTuple

import numpy as np

from ..core.model.outline import Fork, outline_of
from ..core.model.tree import Numbers, Tree
from ..train.teaching.heads import outputs_by, split_views
from .state import State


class Branch(NamedTuple):
    cluster: int
    ids: list[str]  # the most typical first


class Branching(NamedTuple):
    branches: list[Branch]
    forks: list[Fork]
    lines: str
    cut: float


def tree_now(state: State) -> tuple[Tree, Numbers] | None:
    """And the leaf of each of the pile's samples."""
    if not state.opened_tree:
        return None
    (tree, heads), size = state.opened_tree, len(state.pile)
    codes, clusters = state.pile.codes, state.outputs["cluster"][:size]
    leaves = tree.leaves_of(codes, outputs_by(heads, split_views(codes, heads))["cluster"])
    # A leaf that the pile has no member of goes where its centre does.
    empty = np.setdiff1d(np.arange(len(tree)), leaves)
    theirs = outputs_by(state.clusters.heads, split_views(tree.centres, heads))["cluster"][empty]
    tree = tree.regrouped(np.r_[leaves, empty], np.r_[clusters, theirs], len(state.names))
    leaves, rows = tree.leaves_of(codes, clusters), state.pile.row_of
    return tree.counted(leaves[rows[rows >= 0]]), leaves


def branching_of(state: State) -> Branching | None:
    if not (found := tree_now(state)):
        return None
    tree, leaves = found
    leaves[[row for row in state.course.aside if row < len(leaves)]] = -1
    branches, *rest = outline_of(tree, leaves, state.outputs["outlier_score"][: len(leaves)])
    named = [Branch(one.cluster, state.pile.ids_of(one.rows)) for one in branches]
    return Branching(named, *rest)  # type: ignore[arg-type]


def parts_by_tree(state: State, cluster: int, count: int) -> Numbers | None:
    """Of the cluster's members, unless its branch has too few leaves."""
    if not (found := tree_now(state)):
        return None
    tree, leaves = found
    leaves = leaves[state.members(cluster)]
    parts = np.zeros(len(leaves), np.int64)
    for first, second in tree.children[::-1]:
        sides = [np.isin(leaves, tree.under[one]) for one in (first, second)]
        if sides[0].any() and sides[1].any():
            parts[sides[1]] = parts.max() + 1
        if parts.max() + 1 == count:
            return parts
    return None
