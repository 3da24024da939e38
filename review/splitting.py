"""One cluster becomes several, as the tree branches, or else by the shape of its members."""

import numpy as np

from ..core.answers.steps import Mark
from ..core.errors import InputError
from ..core.model.fusion import scaled
from ..core.naming import check_cluster
from ..train.auto.grouping import group
from ..train.auto.recipe import Recipe
from ..train.clustering.centroids import k_means_labels
from ..train.clustering.graph import Partition
from ..train.clustering.threads import one_thread
from ..train.teaching.space import Rows
from .branching import parts_by_tree
from .state import State

FEWEST_FOR_A_GRAPH = 10  # members of a mean part


def split(state: State, cluster: int, count: int) -> None:
    check_cluster(cluster, len(state.names))
    rows = state.members(cluster)
    if not isinstance(count, int | np.integer) or not 2 <= count <= len(rows):
        raise InputError(
            f"Cluster {cluster} has {len(rows):,} different {state.pile.intake.noun}, and cannot "
            f"be split into {count!r}. Give a number from 2 up to that."
        )
    if (parts := parts_by_tree(state, cluster, count)) is None:
        parts = _parts(state, rows, count)
    free, number = state.free_number, state.groups[cluster]
    numbers = [*([] if number is None else [number]), *range(free, free + count)]
    marks, largest_first = [], np.argsort(-np.bincount(parts), kind="stable")
    for part, own in zip(largest_first, numbers, strict=False):
        marks += [Mark(state.pile.copies[row][0], None, group=own) for row in rows[parts == part]]
    names = dict.fromkeys(numbers[: len(largest_first)], state.names[cluster])
    state.add("split", marks, names=names)


@one_thread("blas")
def _parts(state: State, rows: Rows, count: int) -> Partition:
    codes = scaled(state.subject.codes[rows])
    if len(rows) < FEWEST_FOR_A_GRAPH * count:
        return k_means_labels(codes, count, seed=0, restarts=10)
    return group(codes, count, 0, Recipe())[0]
