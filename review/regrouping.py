"""Whole clusters at once. Each change is one step in the answers file."""

from typing import Protocol

from ..core.answers.keys import Picture
from ..core.answers.steps import Mark
from ..core.errors import InputError
from ..core.naming import check_cluster
from .spelling import Spelling


class Clustering(Protocol):
    @property
    def groups(self) -> list[int | None]: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def free_number(self) -> int: ...
    def pictures_in(self, cluster: int) -> list[Picture]: ...
    def add(self, action: str, marks: list[Mark] | None = None, **edit: object) -> None: ...


def name(now: Clustering, cluster: int, new: str) -> None:
    """A class that only answers have made becomes a group, of its members as they stand."""
    check_cluster(cluster, len(now.names))
    new, marks = Spelling(now.names)(new, "The name"), []
    if (number := now.groups[cluster]) is None:
        number = now.free_number
        marks = [Mark(one, None, group=number) for one in now.pictures_in(cluster)]
    now.add("name", marks, names={number: new})


def rename(now: Clustering, old: str, new: str) -> str:
    """Returns the new name as it is spelt here."""
    if not old or old not in now.names:
        known = ", ".join(filter(None, dict.fromkeys(now.names))) or "none yet"
        raise InputError(f"There is no class {old!r}. The names are: {known}.")
    if not (new := Spelling(one for one in now.names if one != old)(new, "The new name")):
        raise InputError("The new name is empty. Give one.")
    now.add("rename", renames={old: new})
    return new


def merge(now: Clustering, clusters: list[int]) -> str:
    """A class that has no other cluster takes its answers along. Returns the name that is kept."""
    if len(clusters := list(dict.fromkeys(clusters))) < 2:
        raise InputError("Give two or more clusters to merge.")
    groups, names = now.groups, now.names
    for cluster in clusters:
        check_cluster(cluster, len(names))
    kept = next(filter(None, (names[one] for one in clusters)), "")
    others = {name for cluster, name in enumerate(names) if cluster not in clusters}
    renames = {names[one]: kept for one in clusters if names[one] not in {"", kept, *others}}
    numbers = [number for one in clusters if (number := groups[one]) is not None]
    joins = dict.fromkeys(numbers[1:], numbers[0]) if numbers else {}
    now.add("merge", names=dict.fromkeys(numbers[:1], kept), joins=joins, renames=renames)
    return kept
