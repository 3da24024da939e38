"""Which samples to ask about."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..clustering.centroids import k_means_labels
from ..clustering.threads import one_thread
from .learner import Lesson
from .space import Guess, Rows

SHORTLIST = 5  # times the questions
AVERSION = 0.7  # to asking about two that are alike
SPREAD_OVER = 2000  # members of a group
NEW_CLASS_SHARE, CHECK_SHARE = 0.2, 0.2  # of the questions
CHECK_AFTER = 2  # answers a group


@one_thread("blas")
def questions(
    lesson: Lesson,
    is_unnamed: list[bool],
    strange: list[Rows],
    is_open: NDArray[np.bool_],
    count: int,
) -> list[int]:
    """First the heart of each unnamed group and possible new class, and then the doubtful."""
    guess, count = lesson.guess, min(count, int(is_open.sum()))
    heard = np.bincount(guess.groups[lesson.rows], minlength=len(guess.names))
    open_members = [rows[is_open[rows]] for rows in guess.most_typical_first]
    need = np.array(list(map(len, open_members))) / (1 + heard)
    hearts = [
        open_members[group][0]
        for group in np.argsort(-need, kind="stable")
        if is_unnamed[group] and need[group]
    ]
    newcomers = [rows[0] for rows in strange][: round(NEW_CLASS_SHARE * count)]
    checks = [open_members[group][0] for group in _on_one_answer(lesson, need) if need[group]]
    firsts = [*hearts[: count - len(newcomers)], *newcomers, *checks[: round(CHECK_SHARE * count)]]
    picked = list(dict.fromkeys(map(int, firsts)))[:count]
    if not len(lesson.rows):
        picked += _spread_over_groups(guess, open_members, picked, count)
    is_open = is_open.copy()
    is_open[picked] = False
    return picked + _doubtful(lesson, np.flatnonzero(is_open), count - len(picked))


def _on_one_answer(lesson: Lesson, need: NDArray[np.float64]) -> list[int]:
    """Groups whose name a single slip may have given. A clean one would never be in doubt."""
    guess, groups = lesson.guess, lesson.guess.groups[lesson.rows]
    confirmed = np.bincount(groups, lesson.of_groups[groups] == lesson.classes, len(need))
    if len(lesson.rows) < CHECK_AFTER * len(need):
        return []
    order = np.argsort(-need, kind="stable").tolist()
    return [group for group in order if confirmed[group] == 1 and not guess.names[group]]


def _spread_over_groups(
    guess: Guess, members: list[Rows], picked: list[int], count: int
) -> list[int]:
    """Before any answer, doubt says little. A large group may hide a second kind."""
    sizes = np.array(list(map(len, members)))
    had = np.bincount(guess.groups[picked], minlength=len(sizes))
    shares = had.copy()
    for _ in range(count - len(picked)):
        shares[(sizes / (shares + 0.5) * (shares < sizes)).argmax()] += 1
    found: list[int] = []
    for group in np.flatnonzero(shares > had):
        rows = members[group][:: 1 + len(members[group]) // max(SPREAD_OVER, 2 * count)]
        codes = guess.space.steady[rows]
        parts = k_means_labels(codes, int(shares[group]), seed=0, restarts=1)
        for part in np.setdiff1d(parts, parts[np.isin(rows, picked)]):
            own = codes[parts == part]
            found.append(int(rows[parts == part][(own @ own.mean(0)).argmax()]))
    return found[: count - len(picked)]


def _doubtful(lesson: Lesson, rows: Rows, count: int) -> list[int]:
    """Those with the smallest margins, but not several of one sort."""
    if not count:
        return []
    shares = np.pad(softmax(lesson.logits[rows], axis=1), ((0, 0), (1, 0)))
    second, best = np.partition(shares, -2, axis=1)[:, -2:].T
    order = np.argsort(best - second, kind="stable")[: SHORTLIST * count]
    rows, doubts = rows[order], (1 - best + second)[order].astype(np.float64)
    codes, found = lesson.guess.space.steady[rows], []
    for _ in range(count):
        found.append(int(rows[place := doubts.argmax()]))
        doubts *= 1 - AVERSION * np.square((codes @ codes[place]).clip(0))
        doubts[place] = -np.inf
    return found
