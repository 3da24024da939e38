"""The answers file as arrays over one pile, so that a step or an undo counts in milliseconds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.answers.answers_file import AnswersFile
from ...core.answers.book import checksum_after
from ...core.answers.regrouped import Regrouping, regrouped
from ...core.answers.steps import Step, StepKey
from ...core.model.model_folder import StrPath
from .catalogue import Catalogue, Rows

OPEN, ASIDE = -1, -2  # in place of an answer
CODES_AT_ONCE = 300


class _Digest(NamedTuple):
    step: Step  # without its marks
    rows: Rows
    values: NDArray[np.int64]  # each row's answer, or the group that it has moved to
    names: set[str]


class Tally:
    checksum: str  # as the book's
    answers: NDArray[np.int64]  # by row: a place in `names`, OPEN or ASIDE
    audit: Rows  # the latest draw
    spoken: set[str]  # in a step that stands, of this pile or another
    _steps: list[StepKey]

    def __init__(self, model: StrPath, catalogue: Catalogue) -> None:
        self.model, self.catalogue, self.file = model, catalogue, AnswersFile(model)
        self.names: list[str] = []  # all that have ever been an answer
        self._places: dict[str, int] = {}
        self._digests: dict[StepKey, _Digest] = {}
        self._unwritten: list[bytes] = []
        self.version = 0
        self._clear()
        self._regroup()
        self.refresh()

    def refresh(self) -> None:
        """Another process may have written too."""
        if (live := self.file.live_steps()) == self._steps:
            return
        unread = [key for key in live if key not in self._digests]
        self._digests.update(zip(unread, map(self._digest, self.file.steps(unread)), strict=True))
        regroupings = len(self._regroupings)
        if live[: len(self._steps)] != self._steps:
            self._clear()
            regroupings = -1
        for key in live[len(self._steps) :]:
            self._apply(key)
        if len(self._regroupings) != regroupings:
            self._regroup()
        self._steps, self.version = live, self.version + 1

    def add(self, step: Step, by_row: Mapping[int, str | None] | None = None) -> None:
        """The embeddings of thousands would hold it up, so `write_codes` has those still to do.

        `by_row` has the names in its marks, which spares looking each picture up.
        """
        keys = [one.picture.pixels for one in step.marks_with_codes]
        added = self.file.add(step, self._codes_of(keys[:CODES_AT_ONCE]))
        self._unwritten += keys[CODES_AT_ONCE:]
        self._digests[added] = self._digest(step, by_row)
        self.refresh()

    def find_unwritten(self) -> None:
        """Those that a killed server has left."""
        pile, written = self.catalogue, self.file.keys_with_codes(self.catalogue.guess)
        keys = (pile.pictures(row)[0].pixels for row in np.flatnonzero(self.answers >= 0).tolist())
        self._unwritten = [key for key in keys if key not in written]

    def write_codes(self) -> bool:
        """Some of them. Returns whether more are left."""
        if self._unwritten:
            self.file.add_codes(
                self.catalogue.guess, self._codes_of(self._unwritten[:CODES_AT_ONCE])
            )
            del self._unwritten[:CODES_AT_ONCE]
        return bool(self._unwritten)

    def renames_since(self, checksum: str) -> list[dict[str, str]]:
        since = self._regroupings_at.get(checksum, len(self._regroupings))
        return [one.edit.renames for one in self._regroupings[since:]]

    def _codes_of(self, keys: list[bytes]) -> dict[bytes, bytes]:
        codes, rows = self.catalogue.codes, self.catalogue.rows_by_key
        return {key: codes[rows[key]].tobytes() for key in keys}

    def _clear(self) -> None:
        self._steps = []
        self._regroupings: list[Regrouping] = []
        self._regroupings_at = {"": 0}
        self.checksum, self.audit = "", np.zeros(0, np.int64)
        self.answers, self.spoken = np.full(len(self.catalogue), OPEN), set()

    def _apply(self, key: StepKey) -> None:
        (step, rows, values, names), guess = self._digests[key], self.catalogue.guess
        if step.action == "audit":
            self.audit = rows if step.guess == guess else self.audit
            return
        if step.answers_for(guess):
            self.answers[rows] = values
            self.spoken |= names
        elif step.regroups(guess):
            self._regroupings.append(Regrouping(step.edit, rows, values))
        if renames := step.edit.renames:
            self.spoken = {renames.get(name, name) for name in self.spoken}
            places = [self._place(renames.get(name, name)) for name in self.names[:]]
            self.answers = np.array([*places, ASIDE, OPEN])[self.answers]
        self.checksum = checksum_after(self.checksum, key)
        self._regroupings_at[self.checksum] = len(self._regroupings)

    def _regroup(self) -> None:
        pile = self.catalogue
        self.guess = regrouped(pile.first_clusters, pile.first_names, self._regroupings)

    def _digest(self, step: Step, by_row: Mapping[int, str | int | None] | None = None) -> _Digest:
        names = dict.fromkeys(one.name for one in step.marks if one.name)
        values: dict[str | int | None, int] = {name: self._place(name) for name in names}
        values[None] = ASIDE if step.action == "aside" else OPEN
        found = by_row or self._by_row(step)
        given = np.array([values.get(one, one) for one in found.values()], np.int64)
        rows = np.fromiter(found, np.int64)
        return _Digest(Step(step.action, step.guess, [], step.edit), rows, given, set(names))

    def _by_row(self, step: Step) -> dict[int, str | int | None]:
        """Each marked row's name, or the group that it has moved to."""
        found, rows = {}, self.catalogue.rows_by_key
        for (content, pixels, _), name, _, group, _ in step.marks:
            value = (name or None) if group is None else group
            found[rows.get(content, -1)] = found[rows.get(pixels, -1)] = value
        found.pop(-1, None)
        return found

    def _place(self, name: str) -> int:
        if name not in self._places:
            self._places[name] = len(self.names)
            self.names.append(name)
        return self._places[name]
