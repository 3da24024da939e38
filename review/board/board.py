"""A `Review`'s changes, on one forecast. None waits for the learner."""

from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager

from ...core.answers.keys import Picture
from ...core.answers.steps import Edit, Mark, Step
from ...core.errors import InputError, ModelChangedError
from ...core.model.model_folder import changing, read_manifest
from ..spelling import Spelling
from .forecast import Forecast
from .standing import Standing
from .tally import Tally


class Board:
    """Each is on disk when its call returns. Those on rows return how many they have changed."""

    def __init__(self, tally: Tally, forecast: Forecast) -> None:
        self.tally, self.forecast, self.catalogue = tally, forecast, tally.catalogue
        self._standing = Standing(tally, forecast)

    @property
    def standing(self) -> Standing:
        if self._standing.version != self.tally.version:
            self._standing = Standing(self.tally, self.forecast)
        return self._standing

    def spelt(self, name: str) -> str:
        """As the class that has it spells it."""
        if not (name := Spelling(self.names)(name, "The name")):
            raise InputError("The name is empty. Give one.")
        return name

    def unnamed_among(self, rows: list[int]) -> int | None:
        """The first of their clusters that has no name."""
        clusters: dict[int, None] = dict.fromkeys(self.standing.cluster[rows].tolist())
        return next((one for one in clusters if not self.names[one]), None)

    def answer(self, rows: Iterable[int], name: str, asked: Container[int] = ()) -> int:
        return self._answer(dict.fromkeys(rows, self.spelt(name)), asked)

    def accept(self, rows: list[int], asked: Container[int] = ()) -> int:
        """Each gets the name that it has now, if it has one."""
        names, own = self.names, zip(rows, self.standing.cluster[rows].tolist(), strict=True)
        return self._answer({row: names[one] for row, one in own if names[one]}, asked)

    def set_aside(self, rows: Iterable[int]) -> int:
        is_aside = self.standing.is_aside
        return self._mark("aside", {row: None for row in rows if not is_aside[row]})

    def take_back(self, rows: Iterable[int]) -> int:
        is_open = self.standing.is_open
        return self._mark("answer", {row: None for row in rows if not is_open[row]})

    def undo(self, again: bool = False) -> str | None:
        action = self.tally.file.undo(self.catalogue.guess, again)
        self.tally.refresh()
        return action

    @contextmanager
    def regrouping(self) -> Iterator["Board"]:
        """Groups are numbered for one first guess, and by one process at a time."""
        with changing(model := self.tally.model):
            if self.tally.file.guess_of(read_manifest(model).model_id) != self.catalogue.guess:
                raise ModelChangedError(f"{model} has been trained anew. Wait for its clusters.")
            self.tally.refresh()
            yield self

    @property
    def groups(self) -> list[int | None]:
        return self.standing.groups

    @property
    def names(self) -> list[str]:
        return self.standing.names

    @property
    def free_number(self) -> int:
        return max(self.tally.guess.names) + 1

    def add(self, action: str, marks: list[Mark] | None = None, **edit: object) -> None:
        self.tally.add(Step(action, self.catalogue.guess, marks or [], Edit.model_validate(edit)))

    def pictures_in(self, cluster: int) -> list[Picture]:
        return [self.catalogue.pictures(row)[0] for row in self.standing.members(cluster)]

    def _answer(self, names: dict[int, str], asked: Container[int]) -> int:
        known, given = [*self.tally.names, None, None], self.tally.answers.tolist()
        new = {row: name for row, name in names.items() if known[given[row]] != name}
        return self._mark("answer", dict(new), asked)

    def _mark(self, action: str, names: dict[int, str | None], asked: Container[int] = ()) -> int:
        marks = [
            Mark(picture, name, row in asked)
            for row, name in names.items()
            for picture in self.catalogue.pictures(row)
        ]
        if marks:
            self.tally.add(Step(action, self.catalogue.guess, marks), names)
        return len(names)
