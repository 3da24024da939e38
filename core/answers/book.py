"""What the steps in an answers file add up to."""

from dataclasses import dataclass, field

from ..model.manifest import Manifest, checksum
from .answers_file import AnswersFile
from .steps import Mark, Step, StepKey


@dataclass
class Audit:
    answered: float  # the share of the pile, when it was drawn
    predicted: dict[bytes, str] = field(default_factory=dict)  # by pixel key


class Book:
    """Answers hold for any model. The rest counts only for the first guess that it was made on."""

    checksum: str  # of the steps that teach

    def __init__(self, file: AnswersFile, guess: str = "") -> None:
        self._file, self.guess = file, guess
        self._read: dict[StepKey, Step] = {}  # a long read after an undo would hold up writers
        self._clear()
        self.refresh()

    def refresh(self) -> bool:
        """Whether the file has changed."""
        live = self._file.live_steps()
        if live == self._steps:
            return False
        if live[: len(self._steps)] != self._steps:
            self._clear()
        new = live[len(self._steps) :]
        unread = [key for key in new if key not in self._read]
        self._read.update(zip(unread, self._file.steps(unread), strict=True))
        for key in new:
            self._apply(step := self._read[key])
            self._steps.append(key)
            if step.action != "audit":
                self.checksum = checksum_after(self.checksum, key)
                self._regroupings_at[self.checksum] = len(self.regroupings)
        return True

    def answers(self) -> list[Mark]:
        """Each picture's latest, oldest first. Copies that were answered together all have one."""
        latest = {one.picture.pixels: one for one in self.marks.values()}
        marks = (one._replace(name=latest[one.picture.pixels].name) for one in self.marks.values())
        return [one for one in marks if one.name is not None]

    @property
    def asked_for(self) -> set[bytes]:
        """The content keys of the answers that nobody picked for being wrong."""
        return {key for key, one in self.marks.items() if one.asked}

    def regroupings_since(self, checksum: str) -> list[Step]:
        return self.regroupings[self._regroupings_at.get(checksum, 0) :]

    def _clear(self) -> None:
        self._steps: list[StepKey] = []
        self.checksum = ""
        self.marks: dict[bytes, Mark] = {}  # by content key, the latest last
        self.ever_given: set[tuple[bytes, str | None]] = set()  # content keys and names
        self.table_rows: set[str] = set()
        self.regroupings: list[Step] = []
        self._regroupings_at: dict[str, int] = {}
        self.audits: list[Audit] = []
        self._is_auditing = False

    def _apply(self, step: Step) -> None:
        if step.action == "audit":
            self._draw(step)
            return
        if step.action in ("answer", "examples"):
            self.table_rows.update(step.edit.table_rows)
            self.ever_given.update((one.picture.content, one.name) for one in step.marks)
        if step.answers_for(self.guess):
            for mark in step.marks:
                self.marks.pop(mark.picture.content, None)
                self.marks[mark.picture.content] = mark
        elif step.regroups(self.guess):
            self.regroupings.append(step)
        if renames := step.edit.renames:
            for key, mark in self.marks.items():
                if mark.name in renames:
                    self.marks[key] = mark._replace(name=renames[mark.name])
            for audit in self.audits:
                audit.predicted = {key: renames.get(n, n) for key, n in audit.predicted.items()}
        self._is_auditing = self._is_auditing and step.action in ("answer", "aside")
        if self._is_auditing:
            drawn = self.audits[-1].predicted
            self._is_auditing = all(one.picture.pixels in drawn for one in step.marks)

    def _draw(self, step: Step) -> None:
        """Draws make one audit for as long as nothing else is taught between them."""
        if step.guess == self.guess:
            if not self._is_auditing:
                self.audits.append(Audit(step.edit.answered))
            for mark in step.marks:
                self.audits[-1].predicted.setdefault(mark.picture.pixels, mark.name or "")
            self._is_auditing = True


def checksum_after(before: str, step: StepKey) -> str:
    return checksum(f"{before} {step}".encode())


def book_of(file: AnswersFile, manifest: Manifest) -> Book:
    return Book(file, file.guess_of(manifest.model_id))
