"""What the learner knows of a pile before any answer: its shape, and the first guess."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.model.fusion import scaled
from ..clustering.graph import Codes, Graph, Partition
from ..clustering.linear import Ridge
from ..clustering.steady import SteadyDirections

Rows = NDArray[np.int64]

NEIGHBOURS = 10
WALK = 6  # steps
STAND_INS, FEWEST_STAND_INS = 300, 8  # in all, and of one group


class Space:
    """Made once for a pile. All that follows takes time in proportion to its size."""

    def __init__(self, codes: Codes) -> None:
        codes = scaled(codes)
        self.ridge = Ridge(codes)
        self.steady = SteadyDirections(codes)(codes)
        self.graph = Graph(self.steady, NEIGHBOURS)
        places = self.ridge.axes.whitened(codes) * self.ridge.axes.spreads
        both = np.hstack([places, self.steady, np.full_like(codes[:, :1], 0.5)])
        self.features: Codes = both * np.float32(0.5**0.5)

    def __len__(self) -> int:
        return len(self.features)


class Guess:
    """Groups, which may be empty, with the names that a person has given them or ""."""

    def __init__(self, space: Space, groups: Partition, names: list[str]) -> None:
        self.space, self.groups, self.names = space, groups, names
        self.members = [np.flatnonzero(groups == group) for group in range(len(names))]

    @cached_property
    def remoteness(self) -> Codes:
        """Each sample's squared distance from its group's mean."""
        distances = np.zeros(len(self.groups), np.float32)
        for rows in filter(len, self.members):
            own = self.space.steady[rows]
            distances[rows] = np.square(own - own.mean(0)).sum(1)
        return distances

    @cached_property
    def typicality(self) -> Codes:
        """How often a short walk from a sample ends in its group's inner half, from 0 to 1.

        It is 1 for a quarter of each group, and 0 for an island of another kind within it.
        """
        ends = np.zeros((len(self.groups), len(self.names)), np.float32)
        for group, rows in enumerate(self.members):
            if len(rows):
                ends[rows, group] = self.remoteness[rows] <= np.median(self.remoteness[rows])
        for _ in range(WALK):
            ends = self.space.graph.averaged(ends)
        shares: Codes = ends[np.arange(len(ends)), self.groups]
        for rows in filter(len, self.members):
            shares[rows] = (shares[rows] + 1e-9) / (np.quantile(shares[rows], 0.75) + 1e-9)
        return shares.clip(max=1)

    @cached_property
    def most_typical_first(self) -> list[Rows]:
        merit = self.typicality - self.remoteness / 2
        return [rows[np.argsort(-merit[rows], kind="stable")] for rows in self.members]

    @cached_property
    def cleanness(self) -> NDArray[np.float64]:
        """The share of each group's edges that stay in it."""
        sureness = self.space.graph.sureness(self.groups)
        return np.array([sureness[rows].mean() if len(rows) else 0 for rows in self.members])

    @cached_property
    def stand_ins(self) -> Rows:
        """Members that serve as their group's answers until it has some."""
        random, count = np.random.default_rng(0), STAND_INS // len(self.names)
        drawn = (random.permutation(rows)[: max(count, FEWEST_STAND_INS)] for rows in self.members)
        return np.concatenate(list(drawn))
