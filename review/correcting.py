"""Answers as people give them, checked against each other; and what came of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.annotations.corrections import Row, edited, read_table
from ..core.errors import InputError
from ..core.model.labels import Labels
from .pile import Pile
from .spelling import Spelling
from .state import State

MOST_LISTED = 8
SAME_SCORE = 0.01  # of outliers, in a table of the same pictures

Given = tuple[str, object, object]  # where it stands, the id and the name


@dataclass(frozen=True)
class Correction:
    answers: int  # that were new
    moves: Counter[tuple[str, str]]  # the other inputs that have followed, by old and new name
    noun: str

    def __str__(self) -> str:
        if not self.answers:
            return (
                "The table has no new answer. Only a name that you have changed counts, and not a "
                "cluster or an empty cell. To overrule an answer, give a table of only id and name."
            )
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


def new_edits(state: State, path: Path, now: Labels, is_pile_given: bool) -> list[Row]:
    """The rows that are answers. An edit that has been taken once is not taken again."""
    pile, places = state.pile, {one: at for at, one in enumerate(now.id)}

    def recall(given: str, confidence: float) -> int | None:
        at = places.get(given, -1)
        is_known = at >= 0 and abs(now.confidence[at] - confidence) < 2e-6 < 1 - confidence
        return int(now.cluster[at]) if is_known else None

    rows = read_table(path, pile.lookup)
    scored = [one for one in rows if one.outlier_score >= 0 and one.entry.ids[0] in places]
    gaps = [abs(one.outlier_score - now.outlier_score[places[one.entry.ids[0]]]) for one in scored]
    if gaps and not is_pile_given and np.nanmedian(gaps) > SAME_SCORE:
        raise InputError(
            f"{path} does not seem to be of the last pile, {state.pile.place}, or else it is of an "
            "older model. Give the pile that it is of as DATA."
        )
    namings = [state.on_disk().names, *state.file.notes("names"), state.clusters.names]
    rows = [one for one in edited(rows, namings, recall) if one.key not in state.book.table_rows]
    pile.lookup.learn_prefix(one.entry.ids[0] for one in rows)
    return rows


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
