"""The slow half of the app: a `Review`, in a process of its own. Samples go by their ids."""

import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.answers.answers_file import AnswersFile
from ...core.answers.last_pile import in_run_folder
from ...core.files import replacing
from ...core.model.fusion import Codes
from ...core.model.manifest import Manifest
from ...core.model.model_folder import changing, read_manifest, run_folder
from ..board import stored
from ..board.catalogue import Catalogue
from ..board.forecast import Forecast
from ..review import Review
from .order import Order

MAP = "map.npz"

Section = tuple[str, list[str]]  # a title, and ids


class Learner:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._open()

    def forecast(self, known_pile: str) -> tuple[Catalogue | None, Forecast]:
        """With its catalogue, if that is not the known one."""
        order = self._order
        if self._identity(read_manifest(order.model)) != self._model:  # changed from outside
            self._open()
        board = self._review.board()
        is_new = board.catalogue.key != known_pile
        if order.origin:
            for record in [board.catalogue] * is_new + [board.forecast]:
                stored.store(order.model, record, order.origin)
        return board.catalogue if is_new else None, board.forecast

    def next(self, count: int, audit: bool) -> list[str]:
        return self._review.next(count, audit=audit)

    def estimate(self) -> dict[str, float] | None:
        return vars(found) if (found := self._review.estimate()) else None

    def split(self, key: str, count: int) -> None:
        with changing(self._order.model):  # or a merge could shift the ids meanwhile
            self._review.split(self._review.board().standing.id_of(key), count)

    def tree(self) -> dict[str, object] | None:
        """Its clusters go by their keys."""
        with changing(self._order.model):
            found, keys = self._review.tree(), self._review.board().standing.keys
        if not found:
            return None
        branches = [(keys[one.cluster], one.ids) for one in found.branches]
        forks = [one._asdict() for one in found.forks]
        return found._asdict() | {"branches": branches, "forks": forks}

    def new_classes(self) -> list[Section]:
        groups = self._review.new_classes()
        return [(f"Group {number}", ids) for number, ids in enumerate(groups, 1)]

    def duplicates(self) -> list[Section]:
        """Exact copies are in their near ones' group."""
        return [(f"{len(ids)} alike", ids) for ids in self._review.duplicates(near=True)]

    def mistakes(self) -> list[Section]:
        found: dict[str, list[str]] = {}
        for one in self._review.mistakes():
            title = f"Answered {one.answer}, but more like {one.likelier or 'an unnamed cluster'}"
            found.setdefault(title, []).append(one.id)
        return list(found.items())

    def map(self) -> tuple[str, Codes]:
        """Its catalogue's key, and a point for each row."""
        pile, model = self._review.board().catalogue, self._order.model
        with (
            suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
            np.load(run_folder(model) / MAP) as kept,
        ):
            if kept["pile"] == pile.key:
                return pile.key, kept["points"]
        points = self._review.map()[[pile.places(row)[0] for row in range(len(pile))]]
        with suppress(OSError), replacing(in_run_folder(model, MAP)) as out:
            np.savez(out, pile=pile.key, points=points)
        return pile.key, points

    def save(self) -> None:
        self._model = self._identity(self._review.save())

    def table(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self._review.write_table(path := Path(folder, "labels.csv"))
            return path.read_bytes().decode()

    def sort_into(self, folder: str, copy: bool, symlink: bool) -> int:
        return self._review.sort_into(folder, copy=copy, symlink=symlink)

    def _open(self) -> None:
        model, _, device, stated, verbose = self._order
        manifest = read_manifest(model)
        source = self._order.source()
        self._review = Review(model, source, device=device, verbose=verbose, **vars(stated))
        self._model = self._identity(manifest)

    def _identity(self, manifest: Manifest) -> tuple[str, ...]:
        guess = AnswersFile(self._order.model).guess_of(manifest.model_id)
        return manifest.model_id, manifest.precision, guess
