"""Whole clusters at once. Each change is one step in the answers file."""

import numpy as np

from ..core.answers.steps import Mark
from ..core.errors import InputError
from ..core.naming import check_cluster
from ..train.auto.grouping import group
from ..train.auto.recipe import Recipe
from ..train.clustering.centroids import k_means_labels
from ..train.clustering.graph import Partition
from ..train.clustering.threads import one_thread
from ..train.teaching.space import Rows, scaled
from .state import State

FEWEST_FOR_A_GRAPH = 10  # members of a mean part


def name(state: State, cluster: int, new: str) -> None:
    number, marks = _as_a_group(state, cluster)
    state.add("name", marks, names={number: new})


def rename(state: State, old: str, new: str) -> None:
    if not old or old not in state.course.names:
        known = ", ".join(filter(None, dict.fromkeys(state.course.names))) or "none yet"
        raise InputError(f"There is no class {old!r}. The names are: {known}.")
    if not new:
        raise InputError("The new name is empty. Give one.")
    state.add("rename", renames={old: new})


def merge(state: State, clusters: list[int]) -> None:
    """A class that has no other cluster takes its answers along."""
    if len(clusters) < 2:
        raise InputError("Give two or more clusters to merge.")
    for cluster in clusters:
        check_cluster(cluster, len(state.clusters.names))
    groups, names = state.clusters[:2]
    kept = next(filter(None, (names[one] for one in clusters)), "")
    others = {name for cluster, name in enumerate(names) if cluster not in clusters}
    renames = {names[one]: kept for one in clusters if names[one] not in {"", kept, *others}}
    numbers = [number for one in clusters if (number := groups[one]) is not None]
    joins = dict.fromkeys(numbers[1:], numbers[0]) if numbers else {}
    state.add("merge", names=dict.fromkeys(numbers[:1], kept), joins=joins, renames=renames)


def split(state: State, cluster: int, count: int) -> None:
    rows = _members(state, cluster)
    if not isinstance(count, int | np.integer) or not 2 <= count <= len(rows):
        raise InputError(
            f"Cluster {cluster} has {len(rows):,} different {state.pile.intake.noun}, and cannot "
            f"be split into {count!r}. Give a number from 2 up to that."
        )
    parts, free = _parts(state, rows, count), _free_number(state)
    number = state.clusters.groups[cluster]
    numbers = [*([] if number is None else [number]), *range(free, free + count)]
    marks, largest_first = [], np.argsort(-np.bincount(parts), kind="stable")
    for part, own in zip(largest_first, numbers, strict=False):
        marks += _moves(state, rows[parts == part], own)
    names = dict.fromkeys(numbers[: len(largest_first)], state.clusters.names[cluster])
    state.add("split", marks, names=names)


@one_thread("blas")
def _parts(state: State, rows: Rows, count: int) -> Partition:
    codes = scaled(state.subject.codes[rows])
    if len(rows) < FEWEST_FOR_A_GRAPH * count:
        return k_means_labels(codes, count, seed=0, restarts=10)
    return group(codes, count, 0, Recipe())[0]


def _as_a_group(state: State, cluster: int) -> tuple[int, list[Mark]]:
    """A class that only answers have made becomes a group, of its members as they stand."""
    rows = _members(state, cluster)
    if (number := state.clusters.groups[cluster]) is not None:
        return number, []
    return _free_number(state), _moves(state, rows, _free_number(state))


def _moves(state: State, rows: Rows, number: int) -> list[Mark]:
    return [Mark(state.pile.copies[row][0], None, group=number) for row in rows]


def _members(state: State, cluster: int) -> Rows:
    check_cluster(cluster, len(state.clusters.names))
    return np.flatnonzero(state.outputs["cluster"][: len(state.pile)] == cluster)


def _free_number(state: State) -> int:
    used = (number for step in state.book.regroupings for number in step.edit.names)
    return max([len(state.first.names) - 1, *used]) + 1
