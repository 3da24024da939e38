"""When answers give an unnamed group their name."""

import numpy as np
from numpy.typing import NDArray

from .space import Guess, Rows

VOTES_FROM = 0.25  # typicality. A stray says nothing of the group that it has strayed into.
SPILT = 0.2  # of a name's offered answers. Accepting a whole class takes in its neighbours' edges.
PLENTY = 3  # votes, of which the commonest wins
CENTRAL_SHARE, FEWEST_CENTRAL = 0.05, 3
CLEAN_FROM, TYPICAL_IN_A_CLEAN_ONE = 0.97, 0.6


def names_by_vote(
    guess: Guess, rows: Rows, answers: Rows, asked: NDArray[np.bool_], names: list[str]
) -> list[str]:
    """Each group's name. `answers` are indices into `names`.

    One answer is enough only on a member that is surely of the group's kind, and with a name that
    no other group has.
    """
    groups, typicality = guess.groups[rows], guess.typicality[rows]
    votes, weights, offered = np.zeros((3, len(guess.names), len(names) or 1))
    np.add.at(offered, (groups, answers), ~asked)
    sizes = np.array([len(one) for one in guess.members])[:, None]
    is_spilt = (offered < SPILT * offered.sum(0)) & (2 * offered < sizes)
    counts = (typicality >= VOTES_FROM) & (asked | ~is_spilt[groups, answers])
    np.add.at(votes, (groups, answers), counts)
    np.add.at(weights, (groups, answers), typicality)
    ranks, given = votes + weights / 100, list(guess.names)
    for group in np.argsort(-ranks.max(1), kind="stable"):
        best = ranks[group].argmax()
        if given[group] or not votes[group, best]:
            continue
        is_lone = votes[group, best] == 1 and votes[group].sum() < PLENTY
        if not is_lone or (
            names[best] not in given
            and _speaks_for_its_group(
                guess, int(group), rows[(groups == group) & (answers == best)]
            )
        ):
            given[group] = names[best]
    return given


def _speaks_for_its_group(guess: Guess, group: int, rows: Rows) -> bool:
    members = guess.most_typical_first[group]
    central = members[: max(FEWEST_CENTRAL, round(CENTRAL_SHARE * len(members)))]
    is_typical = guess.typicality[rows].max() >= TYPICAL_IN_A_CLEAN_ONE
    return bool(
        np.isin(rows, central).any() or (is_typical and guess.cleanness[group] >= CLEAN_FROM)
    )
