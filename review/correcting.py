"""Answers as people give them, checked against each other; and what came of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..core.errors import InputError
from ..core.naming import cleaned_name
from .pile import Pile

MOST_LISTED = 8

Given = tuple[str, object, object]  # where it stands, the id and the name


@dataclass(frozen=True)
class Correction:
    answers: int  # that were new
    moves: Counter[tuple[str, str]]  # the other inputs that have followed, by old and new name
    noun: str

    def __str__(self) -> str:
        if not self.answers:
            return "The table has no new answer."
        total = self.moves.total()
        lines = [
            f"Took {self.answers:,} answer{'s' * (self.answers > 1)}. "
            f"Other {self.noun} whose name has changed with them: {total:,}."
        ]
        listed = self.moves.most_common(MOST_LISTED)
        lines += [
            f"{n:>7,}  {old or '(no name)'} -> {new or '(no name)'}" for (old, new), n in listed
        ]
        if rest := total - sum(count for _, count in listed):
            lines.append(f"{rest:>7,}  others")
        return "\n".join(lines)


class Spelling:
    """Names that differ only in letter case are one, as they were first spelt."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {name.casefold(): name for name in known}
        self._seen = {name: name for name in known}

    def __call__(self, given: object, subject: str) -> str:
        if (written := str(given)) not in self._seen:
            name = cleaned_name(written, subject)
            self._seen[written] = self._known.setdefault(name.casefold(), name)
        return self._seen[written]


def by_row(given: Iterable[Given], pile: Pile, spelling: Spelling) -> dict[int, str | None]:
    names: dict[int, str | None] = {}
    firsts: dict[int, object] = {}
    for place, written, value in given:
        row, subject = pile.row(written, place), f"{place}The answer for {written}"
        name = None if value is None else spelling(value, subject)
        if name == "" or value != value:  # NaN, as from an empty cell
            raise InputError(f"{subject} is empty. Give a name, or None to take an answer back.")
        if names.setdefault(row, name) != name:
            raise InputError(
                f"{place}{written} is called {name!r}, and {firsts[row]} {names[row]!r}, but they "
                "are the same picture. Give them one name."
            )
        firsts.setdefault(row, written)
    return names
