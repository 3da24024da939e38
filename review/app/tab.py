"""One browser tab's view. It keeps its forecast until it asks, so nothing moves under a click."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.ids import path_of, spelt
from ...core.model.model_folder import changing
from ..board.board import Board
from ..board.catalogue import Rows
from .desk import Desk

COVERS = 8  # pictures that stand for a cluster

Json = dict[str, Any]


class Tab:
    """All but its catalogue, which never changes, needs the desk's lock."""

    def __init__(self, desk: Desk) -> None:
        self.desk, (tally, self.pictures, forecast) = desk, desk.latest
        self.board = Board(tally, forecast)
        self.moves: list[tuple[str, Rows]] = []  # that the last lesson made
        self._view, self._sent = 0, object()

    def catch_up(self) -> None:
        """For another pile, the page reloads instead, so that no row changes its meaning."""
        if board := self._newer_board():
            moves, self.board = board.standing.moves_since(self.board.standing), board
            titles = (f"{self.title(old)} → {self.title(new)}" for old, new in moves)
            self.moves = list(zip(titles, moves.values(), strict=True))
            self._view += 1

    def news(self) -> Json | None:
        """All that every screen shows, if it has changed since the last call."""
        desk, is_saved = self.desk, self.desk.is_saved
        self.board.tally.refresh()
        facts = {
            "version": f"{self._view}.{self.board.tally.version}",
            "isSaved": is_saved,
            "isLearning": desk.is_learning,
            "trouble": desk.trouble,
            "hasNewPile": desk.latest.tally is not self.board.tally,
        }
        if (facts, desk.latest.forecast) == self._sent:
            return None
        self._sent = facts, desk.latest.forecast
        board, standing, guess = self.board, self.board.standing, self.board.catalogue.guess
        return facts | {
            "model": spelt(desk.order.model),
            "pile": board.catalogue.key,
            "noun": self.pictures.intake.noun,
            "views": self.pictures.intake.names,
            "sheet": self.pictures.intake.sheet,
            "aside": int(standing.is_aside.sum()),
            "copies": int(np.sum(board.catalogue.row_of >= 0)) - len(board.catalogue),
            "moved": sum(len(rows) for _, rows in self.moves),
            "wouldMove": self._would_move(),
            "canUndo": board.tally.file.can_undo(guess),
            "canRedo": board.tally.file.can_undo(guess, again=True),
            "clusters": [
                one._asdict()
                | {"key": key, "title": self.title(one.id), "look": int(standing.classes[one.id])}
                | {"covers": standing.typical(one.id, COVERS).tolist()}
                for one, key in zip(standing.clusters, standing.keys, strict=True)
            ],
        }

    def title(self, cluster: int) -> str:
        return self.board.names[cluster] or f"Cluster {cluster}"

    def tile(self, row: int) -> Json:
        standing, catalogue = self.board.standing, self.board.catalogue
        own, scores, places = (
            int(standing.cluster[row]),
            standing.scores(row),
            catalogue.places(row),
        )
        others = [one for one, _ in scores if standing.classes[one] != standing.classes[own]]
        status = (
            "open" if standing.is_open[row] else "aside" if standing.is_aside[row] else "checked"
        )
        return {
            "row": row,
            "file": spelt(path_of(catalogue.ids[places[0]])),
            "copies": len(places),
            "status": status,
            "cluster": standing.keys[own],
            "runnerUp": standing.keys[others[0]] if others else None,
        }

    def by_guess(self, rows: list[int]) -> list[Json]:
        """Like ones side by side are quicker to check."""
        classes, cluster = self.board.standing.classes, self.board.standing.cluster
        return sections([("", sorted(rows, key=lambda row: classes[cluster[row]]))])

    @contextmanager
    def regrouping(self) -> Iterator[Board]:
        """The model's lock comes first. A save holds it for seconds, and other tabs must go on."""
        with changing(self.desk.order.model), self.desk.lock, self.board.regrouping() as board:
            yield board

    def checked(self, rows: list[int]) -> list[int]:
        if rows and not 0 <= min(rows) <= max(rows) < len(self.board.catalogue):
            raise InputError("The pile has no such sample. Reload the page.")
        return rows

    def asked(self) -> set[int]:
        own = (row for pile, row in self.desk.asked if pile == self.board.catalogue.key)
        return {*own, *self.board.tally.audit.tolist()}

    def _newer_board(self) -> Board | None:
        tally, _, forecast = self.desk.latest
        is_newer = tally is self.board.tally and forecast is not self.board.forecast
        return Board(tally, forecast) if is_newer else None

    def _would_move(self) -> int | None:
        if not (board := self._newer_board()):
            return None
        return sum(map(len, board.standing.moves_since(self.board.standing).values()))


def sections(found: Iterable[tuple[str, Rows | list[int]]]) -> list[Json]:
    """A listing for the page. None is empty, and no sample comes twice."""
    return [
        {"title": title, "rows": np.asarray(rows).tolist()} for title, rows in found if len(rows)
    ]
