"""Where each sample is now: as last learned, but for all that has been said since."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from .catalogue import Rows
from .forecast import Forecast
from .tally import ASIDE, OPEN, Tally


class Cluster(NamedTuple):
    id: int
    name: str
    size: int  # copies count once, and those set aside not at all
    checked: int  # the members that have an answer


class Standing:
    groups: list[int | None]  # of each cluster; None for a class that only answers have made
    names: list[str]
    cluster: Rows  # by row

    def __init__(self, tally: Tally, forecast: Forecast) -> None:
        self.forecast, self.version, answers = forecast, tally.version, tally.answers
        self.is_open, self.is_aside, self.is_checked = (
            answers == OPEN,
            answers == ASIDE,
            answers >= 0,
        )
        given = [tally.names[at] for at in np.flatnonzero(np.bincount(answers[self.is_checked]))]
        taught = forecast.taught_names
        for renames in tally.renames_since(forecast.steps):
            taught = [renames.get(name, name) for name in taught]
        taught = [name if name in tally.spoken else "" for name in taught]

        guess, voted = tally.guess, dict(zip(forecast.groups, taught, strict=True))
        self.names = [guess.names.get(one) or voted.get(one, "") for one in guess.numbers]
        alone = (name for one, name in zip(forecast.groups, taught, strict=True) if one is None)
        self.names += [
            one for one in dict.fromkeys([*alone, *given]) if one not in ("", *self.names)
        ]
        self.groups = [*guess.numbers, *[None] * (len(self.names) - len(guess.numbers))]

        by_group = np.full(max([*guess.numbers, *guess.names]) + 1, -1)
        by_group[guess.numbers] = range(len(guess.numbers))
        by_name = {name: at for at, name in reversed(list(enumerate(self.names))) if name}
        by_number = {number: at for at, number in enumerate(guess.numbers)}
        heirs = [
            by_name.get(name, -1) if one is None else by_number.get(guess.heirs.get(one, one), -1)
            for one, name in zip(forecast.groups, taught, strict=True)
        ]
        self._heirs = np.array([*heirs, -1])  # of the forecast's clusters
        learned = self._heirs[forecast.ranked[:, 0]]
        self.cluster = np.where(
            forecast.follows_group | (learned < 0), by_group[guess.groups], learned
        )

        # An answer outranks both. Of the clusters with its name, a sample keeps its own.
        self.classes = np.array([by_name.get(name, at) for at, name in enumerate(self.names)])
        rows = np.flatnonzero(self.is_checked)
        wanted = np.array([by_name.get(name, -1) for name in tally.names], int)[answers[rows]]
        place = wanted
        for own in (learned[rows], self.cluster[rows]):
            place = np.where((own >= 0) & (self.classes[own] == wanted), own, place)
        self.cluster[rows] = place

    @cached_property
    def clusters(self) -> list[Cluster]:
        sizes, checked = (
            np.bincount(self.cluster[counted], minlength=len(self.names)).tolist()
            for counted in (~self.is_aside, self.is_checked)
        )
        return [
            Cluster(at, *one) for at, one in enumerate(zip(self.names, sizes, checked, strict=True))
        ]

    @cached_property
    def keys(self) -> list[str]:
        """Unlike its id, a cluster's key outlasts the merges of others."""
        pairs = zip(self.groups, self.names, strict=True)
        return [f"class-{name}" if group is None else str(group) for group, name in pairs]

    def id_of(self, key: str) -> int:
        if key not in self.keys:
            raise InputError("That cluster is gone. It has been merged or renamed.")
        return self.keys.index(key)

    def members(self, cluster: int, doubtful_first: bool = False) -> Rows:
        rows, starts = self._by_cluster
        return rows[starts[cluster] : starts[cluster + 1]][:: -1 if doubtful_first else 1]

    def typical(self, cluster: int, count: int) -> Rows:
        """Of the surer half, the nearest to a centroid. An answer makes any stray look sure."""
        rows = self.members(cluster)
        rows = rows[: max(count, min(len(rows) // 2, 50 * count))]
        return rows[np.argsort(self.forecast.outlier_score[rows], kind="stable")[:count]]

    def scores(self, row: int) -> list[tuple[int, float]]:
        """Its likeliest classes, each as one of its clusters."""
        found: dict[int, tuple[int, float]] = {}
        clusters = self._heirs[self.forecast.ranked[row]].tolist()
        for cluster, score in zip(clusters, self.forecast.scores[row].tolist(), strict=True):
            if cluster >= 0:
                first, earlier = found.get(self.classes[cluster], (cluster, 0))
                found[self.classes[cluster]] = first, earlier + score
        return list(found.values())

    def outliers(self, threshold: float) -> Rows:
        """The farthest first."""
        scores = self.forecast.outlier_score
        rows = np.flatnonzero((scores > threshold) & ~self.is_aside)
        return rows[np.argsort(-scores[rows], kind="stable")]

    def moves_since(self, before: "Standing") -> dict[tuple[int, int], Rows]:
        """By the old and the new cluster, the commonest first. `before` is of the same tally."""
        own = np.array([self._like(before, at) for at in range(len(before.names))])[before.cluster]
        has_moved = (own >= 0) & (self.classes[own] != self.classes[self.cluster])
        rows = np.flatnonzero(self.is_open & has_moved)
        pairs = own[rows] * len(self.names) + self.cluster[rows]
        found, counts = np.unique(pairs, return_counts=True)
        largest_first = found[np.argsort(-counts, kind="stable")].tolist()
        return {divmod(one, len(self.names)): rows[pairs == one] for one in largest_first}

    def _like(self, other: "Standing", cluster: int) -> int:
        """Both have the same groups. A class without one may have got one, or be gone."""
        if other.groups[cluster] is not None:
            return cluster
        return self.names.index(name) if (name := other.names[cluster]) in self.names else -1

    @cached_property
    def _by_cluster(self) -> tuple[Rows, Rows]:
        rows = self.forecast.surest_first
        rows = rows[~self.is_aside[rows]]
        rows = rows[np.argsort(self.cluster[rows].astype(np.uint16), kind="stable")]
        return rows, np.searchsorted(self.cluster[rows], np.arange(len(self.names) + 1))
