"""What the page can ask for without the learner. Each takes milliseconds."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ...core.ids import path_of, spelt
from .. import regrouping
from .tab import Json, Tab, sections

NEIGHBOURS = 12
LONGEST_PATH = 4096
MOST_UNREADABLE = 1000  # that are listed


def poll(tab: Tab) -> None:
    """Every reply carries the news."""


def catch_up(tab: Tab) -> None:
    tab.catch_up()


def ask(tab: Tab, rows: list[int]) -> list[Json]:
    """A screen of questions, with the latest guesses."""
    tab.catch_up()
    tab.desk.asked.update((tab.board.catalogue.key, row) for row in tab.checked(rows))
    return tab.by_guess(rows)


def members(
    tab: Tab, key: str, shown: Literal["open", "checked", "all"], doubtful_first: bool
) -> list[Json]:
    standing = tab.board.standing
    if key not in standing.keys:
        return []
    rows = standing.members(standing.id_of(key), doubtful_first)
    return sections(
        [("", rows if shown == "all" else rows[standing.is_open[rows] == (shown == "open")])]
    )


def listing(tab: Tab, name: Literal["outliers", "aside", "changes"]) -> list[Json]:
    standing = tab.board.standing
    if name == "changes":
        return sections(tab.moves)
    if name == "aside":
        return sections([("", np.flatnonzero(standing.is_aside))])
    return sections([("", standing.outliers(tab.desk.manifest.outlier_threshold))])


def search(tab: Tab, text: Annotated[str, Field(max_length=LONGEST_PATH)]) -> list[Json]:
    catalogue = tab.board.catalogue
    return sections([("", catalogue.rows_of(catalogue.ids[at] for at in catalogue.search(text)))])


def unreadable(tab: Tab) -> Json:
    catalogue = tab.board.catalogue
    places = np.flatnonzero(catalogue.row_of < 0).tolist()
    files = [
        {"path": _paths(tab, at)[0], "error": spelt(catalogue.errors[at])}
        for at in places[:MOST_UNREADABLE]
    ]
    return {"count": len(places), "files": files}


def tiles(tab: Tab, rows: list[int]) -> list[Json]:
    return list(map(tab.tile, tab.checked(rows)))


def detail(tab: Tab, row: int) -> Json:
    board, (row,) = tab.board, tab.checked([row])
    scores = board.standing.scores(row)
    return tab.tile(row) | {
        "paths": [path for at in board.catalogue.places(row) for path in _paths(tab, at)],
        "scores": [{"cluster": board.standing.keys[one], "score": score} for one, score in scores],
        "outlierScore": float(board.forecast.outlier_score[row]),
        "neighbours": tiles(tab, board.catalogue.most_like(row, NEIGHBOURS)),
    }


def map_clusters(tab: Tab) -> list[int]:
    """Each sample's, or -1 if it is set aside."""
    standing = tab.board.standing
    return np.where(standing.is_aside, -1, standing.cluster).tolist()  # type: ignore[no-any-return]


def answer(tab: Tab, rows: list[int], name: str) -> Json:
    name = tab.board.spelt(name)
    return {"name": name, "changed": tab.board.answer(tab.checked(rows), name, tab.asked())}


def accept(tab: Tab, rows: list[int]) -> Json:
    """Or gives the key of a cluster that must be named first."""
    if (unnamed := tab.board.unnamed_among(tab.checked(rows))) is not None:
        return {"unnamed": tab.board.standing.keys[unnamed], "changed": 0}
    return {"unnamed": None, "changed": tab.board.accept(rows, tab.asked())}


def set_aside(tab: Tab, rows: list[int]) -> int:
    return tab.board.set_aside(tab.checked(rows))


def take_back(tab: Tab, rows: list[int]) -> int:
    return tab.board.take_back(tab.checked(rows))


def undo(tab: Tab, again: bool) -> str | None:
    return tab.board.undo(again)


def name(tab: Tab, key: str, name: str) -> str:
    """The cluster's key from now on."""
    with tab.regrouping() as board:
        group = board.groups[cluster := board.standing.id_of(key)]
        key = str(board.free_number if group is None else group)
        regrouping.name(board, cluster, name)
    return key


def rename(tab: Tab, key: str, name: str) -> str:
    """The cluster's whole class. Returns the key of the cluster that has its members."""
    with tab.regrouping() as board:
        name = regrouping.rename(board, board.names[board.standing.id_of(key)], name)
        return key if key in board.standing.keys else board.standing.keys[board.names.index(name)]


def merge(tab: Tab, keys: list[str]) -> str:
    """The key of the merged cluster."""
    with tab.regrouping() as board:
        name = regrouping.merge(board, list(map(board.standing.id_of, keys)))
        left = [key for key in keys if key in board.standing.keys]
        return left[0] if left else board.standing.keys[board.names.index(name)]


def _paths(tab: Tab, place: int) -> list[str]:
    paths = tab.pictures.paths(place) or [path_of(tab.board.catalogue.ids[place])]
    return list(map(spelt, paths))


CALLS = (
    *(poll, catch_up, ask, members, listing, search, unreadable, tiles, detail, map_clusters),
    *(answer, accept, set_aside, take_back, undo),
)
REGROUPINGS = name, rename, merge  # which take their own locks
