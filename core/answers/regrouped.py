"""The first guess's groups, as names, merges and splits have left them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .steps import Edit


class Regrouping(NamedTuple):
    edit: Edit
    rows: NDArray[np.int64]
    moved_to: ArrayLike  # each of those rows' group


class Regrouped(NamedTuple):
    groups: NDArray[np.int64]  # each sample's number
    numbers: list[int]  # of those that are left, in the order of the clusters
    names: dict[int, str]  # that a person has given
    heirs: dict[int, int]  # of those that were merged away


def regrouped(
    groups: NDArray[np.int64], first: list[str], steps: Iterable[Regrouping]
) -> Regrouped:
    """Each cluster keeps its id, except that the last one fills the gap that a merge leaves."""
    groups, names = groups.copy(), dict(enumerate(first))
    numbers, heirs = list(names), dict[int, int]()
    for edit, rows, moved_to in steps:
        names = {group: edit.renames.get(name, name) for group, name in names.items()}
        given = {heirs.get(group, group): name for group, name in edit.names.items()}
        names |= given  # the saved model may still have a cluster that was merged
        numbers += [group for group in given if group not in numbers]
        groups[rows] = moved_to
        for group, into in edit.joins.items():
            groups[groups == group] = into
            numbers[numbers.index(group)] = numbers[-1]
            numbers.pop()
            heirs = {old: into if now == group else now for old, now in heirs.items()}
            heirs[group] = into
    return Regrouped(groups, numbers, names, heirs)
