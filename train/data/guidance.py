"""What the user knows of a few samples: their names, or which are the same or different."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ...core.annotations.examples_and_pairs import read_known
from ...core.errors import InputError
from ...core.sources.source import PathsSource, Source

Examples = str | os.PathLike[str] | Mapping[Any, Any]  # a file, or {id: name}
Pairs = str | os.PathLike[str] | Sequence[Sequence[Any]]  # a file, or (id, id, is_same)
Rows = NDArray[np.int64]

PARTNERS = 20  # of each kind, for an example
CLAIMS_A_CLUSTER = 1 / 3  # the share of a name's examples that gives it a second cluster


def _no_pairs() -> Rows:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Guidance:
    names: list[str] = field(default_factory=list)
    examples: Rows = field(default_factory=_no_pairs)  # (E, 2): a row, and its name's index
    pairs: Rows = field(default_factory=_no_pairs)  # (P, 2)
    same: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))

    @property
    def rows(self) -> Rows:
        return np.union1d(self.examples[:, 0], self.pairs)

    @property
    def counts(self) -> dict[str, int]:
        """All that a model records of it."""
        counts = {"examples": len(self.examples), "pairs": len(self.pairs)}
        return {name: count for name, count in counts.items() if count}

    @property
    def fingerprint(self) -> str:
        parts = (self.examples, self.pairs, self.same)
        return hashlib.sha256(b"|".join(one.tobytes() for one in parts)).hexdigest()

    def check_fits(self, k: int | None) -> None:
        if k is not None and k < len(self.names):
            raise InputError(
                f"The examples have {len(self.names)} names ({', '.join(self.names[:20])}), and "
                f"k is {k}. Give a k of at least {len(self.names)}, or mend a misspelt name."
            )

    def moved(self, new_rows: Rows) -> Self:
        """For a set in which row i has become `new_rows[i]`."""
        examples = np.stack([new_rows[self.examples[:, 0]], self.examples[:, 1]], 1)
        return replace(self, examples=examples, pairs=new_rows[self.pairs])

    def among(self, rows: list[int], ids: list[str], errors: list[str]) -> Self:
        """For the readable ones of the samples at `rows`."""
        for place in np.searchsorted(rows, self.rows):
            if errors[place]:
                raise InputError(
                    f"{ids[place]} is in the examples or pairs, and cannot be read "
                    f"({errors[place]}). Mend it, or remove its line."
                )
        new_rows = np.zeros(rows[-1] + 1, np.int64)
        new_rows[rows] = np.cumsum(np.array(errors) == "") - 1
        return self.moved(new_rows)

    def all_pairs(self, seed: int) -> tuple[Rows, NDArray[np.bool_]]:
        """Those given, and some of those that the examples imply."""
        random, (rows, named) = np.random.default_rng(seed), self.examples.T
        pairs, same = [self.pairs], [self.same]
        for row, name in self.examples:
            for is_same in (True, False):
                others = random.permutation(rows[((named == name) == is_same) & (rows != row)])
                pairs.append(np.stack(np.broadcast_arrays(row, others[:PARTNERS]), 1))
                same.append(np.full(len(pairs[-1]), is_same))
        return np.concatenate(pairs), np.concatenate(same)

    def cluster_names(self, clusters: Rows, k: int) -> list[str]:
        """Each name goes to its own best cluster, and to any other that holds much of it."""
        votes = np.zeros((k, len(self.names)))
        np.add.at(votes, (clusters[self.examples[:, 0]], self.examples[:, 1]), 1)
        names = [""] * k
        for cluster, row in enumerate(votes):
            if (is_its := (row >= CLAIMS_A_CLUSTER * votes.sum(0)) & (2 * row > row.sum())).any():
                names[cluster] = self.names[is_its.argmax()]
        for cluster, name in zip(*linear_sum_assignment(votes, maximize=True), strict=True):
            if votes[cluster, name]:
                names[cluster] = self.names[name]
        return names

    def wanted_groups(self, groups: Rows) -> Rows:
        """For each example, a group of its name: its own if that is one, or else the name's first.

        Every name gets a group. Any other group with several examples takes their commonest.
        """
        own, named = groups[self.examples[:, 0]], self.examples[:, 1]
        votes = np.zeros((len(self.names), groups.max() + 1))
        np.add.at(votes, (named, own), 1)
        firsts = linear_sum_assignment(votes, maximize=True)[1]
        is_claimed = (votes >= np.minimum(2, CLAIMS_A_CLUSTER * votes.sum(1, keepdims=True))).any(0)
        names = np.where(is_claimed, votes.argmax(0), -1)
        names[firsts] = np.arange(len(firsts))
        return np.where(names[own] == named, own, firsts[named])

    def outcome(self, clusters: Rows, names: list[str]) -> str:
        said = []
        if self.names:
            met = sum(names[clusters[row]] == self.names[name] for row, name in self.examples)
            said.append(
                f"{met:,} of {len(self.examples):,} examples are in a cluster of their name."
            )
        if len(self.pairs):
            first, second = clusters[self.pairs.T]
            met = int(np.sum((first == second) == self.same))
            said.append(f"{met:,} of {len(self.pairs):,} pairs are satisfied.")
        return " ".join(said)


def read_guidance(source: Source, examples: Examples | None, pairs: Pairs | None) -> Guidance:
    if examples is None and pairs is None:
        return Guidance()
    known = read_known(source.ids(), examples, pairs, isinstance(source, PathsSource))
    names = sorted(set(known.names.values()), key=str.casefold)
    named = sorted((row, names.index(name)) for row, name in known.names.items())
    ends = sorted(known.pairs)  # the order of a file's lines changes nothing
    return Guidance(
        names,
        np.array(named, np.int64).reshape(-1, 2),
        np.array(ends, np.int64).reshape(-1, 2),
        np.array([known.pairs[pair] for pair in ends], bool),
    )
