"""What the page can ask of the learner. These take seconds, so none holds the lock meanwhile."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ...core.errors import InputError
from ...core.ids import spelt
from .tab import Json, Tab, sections

AUDITED = 60  # in one draw

Count = Annotated[int, Field(ge=1, le=500)]


def questions(tab: Tab, count: Count) -> list[int]:
    """They are for `ask`. The person may have gone on to a grid, which must not change now."""
    tab.desk.learn()
    return tab.board.catalogue.rows_of(tab.desk.remote("next", count, False))


def draw_audit(tab: Tab) -> None:
    tab.desk.learn()
    tab.desk.remote("next", AUDITED, True)


def audit(tab: Tab, count: Count) -> Json:
    """The next of the drawn that have no answer. The estimate waits until there are none."""
    with tab.desk.lock:
        tab.board.tally.refresh()
        drawn = tab.board.tally.audit
        left = drawn[tab.board.standing.is_open[drawn]].tolist()
        found = {"drawn": len(drawn), "left": len(left), "sections": tab.by_guess(left[:count])}
        found["aside"] = int(tab.board.standing.is_aside[drawn].sum())
    return found | {"estimate": tab.desk.remote("estimate") if len(drawn) and not left else None}


def findings(tab: Tab, name: Literal["new_classes", "duplicates", "mistakes"]) -> list[Json]:
    rows_of = tab.board.catalogue.rows_of
    return sections((title, rows_of(ids)) for title, ids in tab.desk.remote(name))


def map_points(tab: Tab) -> list[float]:
    """x and y of each sample in turn."""
    pile, points = tab.desk.remote("map")
    if pile != tab.board.catalogue.key:
        raise InputError("The pile has changed. Reload the page.")
    return points.ravel().astype(np.float64).round(4).tolist()  # type: ignore[no-any-return]


def tree(tab: Tab) -> Json | None:
    tab.desk.learn()
    _check_pile(tab)
    if not (found := tab.desk.remote("tree")):
        return None
    rows_of = tab.board.catalogue.rows_of
    branches = [{"cluster": key, "rows": rows_of(ids)} for key, ids in found["branches"]]
    return dict(found, branches=branches)


def split(tab: Tab, key: str, count: int) -> None:
    tab.desk.learn()
    _check_pile(tab)
    tab.desk.remote("split", key, count)


def save(tab: Tab) -> None:
    tab.desk.learn()
    tab.desk.remote("save")
    tab.desk.learn()


def table(tab: Tab) -> str:
    tab.desk.learn()
    return str(tab.desk.remote("table"))


def sort_into(
    tab: Tab,
    folder: Annotated[str, Field(pattern=r"^[^\x00]+$")],
    copy: bool,
    symlink: bool = False,
) -> Json:
    tab.desk.learn()
    count = tab.desk.remote("sort_into", folder, copy, symlink)
    return {"count": count, "folder": spelt(Path(folder).expanduser().absolute())}


def _check_pile(tab: Tab) -> None:
    if tab.desk.latest.tally is not tab.board.tally:
        raise InputError("The pile or the model has changed. Look at its clusters again.")


ERRANDS = questions, draw_audit, audit, findings, map_points, tree, split, save, table, sort_into
