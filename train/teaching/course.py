"""A model's clusters, as a person's answers, names, merges and splits have left them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.answers.book import Book
from ...core.answers.keys import Picture
from ...core.answers.regrouped import Regrouping, regrouped
from ...core.answers.steps import Mark, Step
from ...core.model.fusion import joined
from ..clustering.graph import Codes
from ..networks.head import Head
from ..networks.taught_head import TaughtHead
from .heads import Answered, classes_of, outputs_by, taught_heads
from .learner import Lesson
from .naming import names_by_vote
from .novelty import strange_groups
from .space import Guess, Rows, Space

TINY_CLASS = 3  # members


class FirstGuess(NamedTuple):
    model_id: str
    heads: list[Head]
    names: list[str]

    def untaught(self) -> "Clusters":
        count = len(self.names)
        return Clusters(list(range(count)), self.names, self.heads, [0] * count)


class Clusters(NamedTuple):
    groups: list[int | None]  # in the answers file's numbers; None for a class that has no group
    names: list[str]
    heads: list[Head]
    answered: list[int]  # how many samples in each


class Subject:
    """The samples to learn, each once. A view's code is NaN where a sample lacks it."""

    def __init__(self, first: FirstGuess, views: list[Codes], rows: Mapping[bytes, int]) -> None:
        """`rows` has each known picture's, by its content key and by its pixel key."""
        self.first, self.views, self._rows = first, views, rows
        self.first_outputs = outputs_by(first.heads, views)
        self.codes = joined(views, self.first_outputs["cluster"])
        self.space = Space(self.codes)
        self._guess: tuple[object, Guess, list[int]] | None = None

    def rows_of(self, picture: Picture) -> set[int]:
        return {self._rows[key] for key in picture[:2] if key in self._rows}

    def guess(self, book: Book) -> tuple[Guess, list[int]]:
        """And its groups' numbers in the answers file."""
        if not self._guess or self._guess[0] != book.regroupings:
            steps = map(self._regrouping, book.regroupings)
            groups, numbers, names, _ = regrouped(
                self.first_outputs["cluster"], self.first.names, steps
            )
            places = np.zeros(max(numbers) + 1, np.int64)
            places[numbers] = np.arange(len(numbers))
            guess = Guess(self.space, places[groups], [names.get(one, "") for one in numbers])
            self._guess = list(book.regroupings), guess, numbers
        return self._guess[1:]

    def _regrouping(self, step: Step) -> Regrouping:
        moves = {row: one.group for one in step.marks for row in self.rows_of(one.picture)}
        return Regrouping(step.edit, np.array(list(moves), np.int64), np.array([*moves.values()]))

    def forget_guess(self) -> None:
        self._guess = None

    @cached_property
    def strange_groups(self) -> list[Rows]:
        return strange_groups(self.space.graph, self.first_outputs["outlier_score"])

    @cached_property
    def inherited(self) -> dict[int, str]:
        """Of a model without its answers file: the pinned, and the members of tiny classes."""
        clusters, names = self.first_outputs["cluster"], self.first.names
        is_kept = np.zeros(len(clusters), bool)
        for head, codes in zip(self.first.heads, self.views, strict=True):
            if isinstance(head, TaughtHead):
                sure = np.flatnonzero(self.first_outputs["confidence"] == 1)
                is_kept[sure] |= head.pinned(torch.from_numpy(codes[sure])).numpy() >= 0
                is_kept |= np.bincount(clusters)[clusters] <= TINY_CLASS
        rows = np.flatnonzero(is_kept).tolist()
        return {row: names[clusters[row]] for row in rows if names[clusters[row]]}


@dataclass(frozen=True)
class Course:
    """One state of the answers. It learns only as much as is asked of it."""

    subject: Subject
    guess: Guess
    numbers: list[int]
    answers: dict[int, tuple[str, bool]]  # by row: the name, and whether it was asked for
    is_regrouped: bool
    aside: list[int]  # rows that teach nothing, and are never asked about

    @classmethod
    def of(cls, subject: Subject, book: Book) -> "Course":
        latest: dict[int, Mark] = {}
        for mark in book.marks.values():
            for row in subject.rows_of(mark.picture):
                latest[row] = mark
        answers = {
            row: (name, False) for row, name in subject.inherited.items() if row not in latest
        }
        answers |= {row: (one.name, one.asked) for row, one in latest.items() if one.name}
        is_regrouped = any(step.marks or step.edit.joins for step in book.regroupings)
        aside = [row for row, one in latest.items() if one.action == "aside"]
        return cls(subject, *subject.guess(book), answers, is_regrouped, aside)

    @cached_property
    def names(self) -> list[str]:
        """Of the groups, and then of the classes that have no group."""
        given = list(dict.fromkeys(name for name, _ in self.answers.values()))
        index = {name: at for at, name in enumerate(given)}
        answers = np.array([index[name] for name, _ in self.answers.values()], np.int64)
        names = names_by_vote(self.guess, self._rows, answers, self._asked, given)
        return names + [name for name in given if name not in names]

    @cached_property
    def classes(self) -> Rows:
        return classes_of(self.names)

    @cached_property
    def lesson(self) -> Lesson:
        of_names = dict(zip(self.names, self.classes.tolist(), strict=True))
        classes = np.array([of_names[name] for name, _ in self.answers.values()], np.int64)
        return Lesson(
            self.guess, self.classes[: len(self.numbers)], self._rows, classes, self._asked
        )

    @cached_property
    def clusters(self) -> Clusters:
        subject = self.subject
        groups = [*self.numbers, *[None] * (len(self.names) - len(self.numbers))]
        if not (self.answers or self.is_regrouped):
            return Clusters(groups, self.names, subject.first.heads, [0] * len(groups))
        targets = self._targets()
        answered = Answered(self._rows, targets[self._rows].argmax(1), self.classes)
        heads = taught_heads(subject.first.heads, subject.views, targets, answered)
        clusters = outputs_by(heads, subject.views)["cluster"][self._rows]
        counts = np.bincount(clusters, minlength=len(groups)).tolist()
        return Clusters(groups, self.names, heads, counts)

    @cached_property
    def _rows(self) -> Rows:
        return np.array(list(self.answers), np.int64)

    @cached_property
    def _asked(self) -> NDArray[np.bool_]:
        return np.array([asked for _, asked in self.answers.values()], bool)

    def _targets(self) -> Codes:
        """Where groups share a name, a sample stays in its own, or else joins the nearest."""
        guess, steady = self.guess, self.subject.space.steady
        means = np.zeros((len(self.names), steady.shape[1]), np.float32)
        for group, rows in enumerate(guess.members):
            means[group] = steady[rows].sum(0) / max(1, len(rows))
        nearness, rows = steady @ means.T, np.arange(len(steady))
        nearness[rows, guess.groups] = np.inf
        targets: NDArray[np.float32] = np.zeros_like(nearness)
        for one, shares in enumerate(self.lesson.probabilities.T):
            siblings = np.flatnonzero(self.classes == one)
            targets[rows, siblings[nearness[:, siblings].argmax(1)]] = shares
        return targets
