"""What a person can do with a model and a pile."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.answers.last_pile import last_pile, remember_paths
from ..core.answers.steps import Mark
from ..core.answers.table import write_answers
from ..core.errors import InputError
from ..core.ids import path_of
from ..core.inputs.levels import ValueRange
from ..core.inputs.reading import Bands
from ..core.model.labels import LabelMaker, Labels
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath
from ..core.model.runtime import DeviceName
from ..core.naming import check_cluster
from ..core.progress import Progress
from ..core.sources.folder_source import folder_names_in
from ..core.sources.reader import Data, open_data
from ..export.weights import load_heads
from ..serve import Labeler, Sorter
from ..train.teaching.questions import questions
from . import lists, regrouping, results, saving, splitting
from .board.board import Board
from .board.standing import Cluster
from .board.tally import Tally
from .branching import Branching, branching_of
from .correcting import Correction, Given, by_row, new_edits
from .estimate import Estimate, estimate_of
from .forecasting import catalogue_of, forecast_of
from .mapping import map_of
from .pile import Pile
from .similarity import most_like
from .spelling import Spelling
from .state import State

log = logging.getLogger("dcspc")


class Review:
    """Each change is on disk when its call returns. The model itself changes only with `save`."""

    def __init__(
        self,
        model: StrPath,
        data: Data | None = None,
        *,
        device: DeviceName = "auto",
        value_range: ValueRange | None = None,
        bands: Bands | None = None,
        frame: int | str | None = None,
        verbose: bool = False,
    ) -> None:
        model = Path(model).absolute()
        labeler = Labeler(model, device, value_range=value_range, bands=bands, frame=frame)
        heads = load_heads(model, labeler.manifest)
        source = last_pile(model) if data is None else open_data(data)
        self._pile = Pile(model, labeler, labeler.read(source), Progress(verbose))
        self._state = State(model, labeler.manifest, heads, self._pile)
        self._is_pile_given = data is not None
        self._asked: set[int] = set()
        self._tables: list[Path] = []
        self._tally: Tally | None = None
        remember_paths(model, source)

    def next(self, count: int = 20, *, audit: bool = False) -> list[str]:
        """The unanswered whose answers teach most, or a random sample of them for `estimate`."""
        _check_count(count)
        state, is_open = self._now(), self._unanswered()
        if audit:
            rows = self._draw_audit(np.flatnonzero(is_open), count)
        else:
            is_spared = is_open & ~self._drawn()  # or the audit would get only its hard ones
            is_open = is_spared if is_spared.sum() >= count else is_open
            course, unnamed = state.course, [not name for name in state.course.names]
            strange = [one[is_open[one]] for one in self._strange() if is_open[one].any()]
            rows = questions(course.lesson, unnamed, strange, is_open, count)
        self._asked.update(rows)
        return self._pile.ids_of(rows)

    def answer(self, answers: Mapping[Any, Any]) -> None:
        """{id: name}. A new name makes a new class, and None takes an answer back."""
        if not hasattr(answers, "items"):
            raise InputError("Give the answers as a dict from each id to its name.")
        self._answer(("", one, name) for one, name in answers.items())

    def accept(self, ids: Iterable[Any], name: str | None = None) -> None:
        """Answer each with `name`, or else with the name that it has now."""
        if isinstance(ids, str):
            ids = [ids]
        if name is not None:
            return self._answer(("", one, name) for one in ids)
        state = self._now()
        names = {
            one: state.clusters.names[state.outputs["cluster"][self._pile.row(one)]] for one in ids
        }
        if unnamed := [one for one, own in names.items() if not own]:
            raise InputError(f"{unnamed[0]} is in a cluster with no name. Name it, or give a name.")
        return self.answer(names)

    def set_aside(self, ids: Iterable[Any]) -> None:
        """They lose any answer, teach nothing and are not asked about. `answer` brings one back."""
        state, pile = self._now(), self._pile
        rows = {pile.row(one) for one in ([ids] if isinstance(ids, str) else ids)}
        new = sorted(rows - set(state.course.aside))
        if marks := [Mark(one, None) for row in new for one in pile.copies[row]]:
            state.add("aside", marks)

    def aside(self) -> list[str]:
        return [one.id for row in self._aside() for one in self._pile.copies[row]]

    def answer_from_folders(self) -> None:
        """Each image's sub-folder is its answer. Copies in different ones get none."""
        pile, names = self._pile, {}
        for pictures in pile.copies:
            ids = [one.id for one in pictures]
            folders = set(map(path_of, folder_names_in(ids, "the pile's folder")))
            if len(folders) == 1:
                names[ids[0]] = folders.pop()
            else:
                log.warning("These are one picture, so it gets no answer: %s.", ", ".join(ids))
        self.answer(names)

    def correct(self, table: StrPath) -> Correction:
        """Answer from an examples file, or from what has been edited in a labels table."""
        state, pile, path = self._now(), self._pile, Path(table).expanduser().absolute()
        before, known = self.labels(), self.answers()
        rows = new_edits(state, path, before, self._is_pile_given)
        given = ((f"{one.entry.place}: ", one.entry.ids[0], one.entry.value) for one in rows)
        self._answer(given, [one.key for one in rows if one.key])
        self._tables.append(path)
        answers, names = self.answers(), zip(pile.ids, before.name, self.labels().name, strict=True)
        moves = Counter((old, new) for one, old, new in names if old != new and one not in answers)
        return Correction(len(answers.items() - known.items()), moves, pile.intake.noun)

    def answers(self) -> dict[str, str]:
        """Those for this pile, by id."""
        given, copies = self._now().course.answers.items(), self._pile.copies
        return {
            one.id: name for row, (name, _) in given if row < len(copies) for one in copies[row]
        }

    def export_answers(self, path: StrPath) -> None:
        """As an examples file."""
        write_answers(self.answers().items(), Path(path))

    def undo(self) -> str | None:
        """Take back the last change, whoever made it. Returns what it was, if there was one."""
        return self._state.file.undo(self._state.first.model_id)

    def redo(self) -> str | None:
        return self._state.file.undo(self._state.first.model_id, again=True)

    def name(self, cluster: int, name: str | None) -> None:
        """A hint about its members, which leaves their answers as they are. "" takes it away."""
        with self._state.regrouping() as state:
            regrouping.name(state, cluster, name or "")

    def rename(self, old: str, new: str) -> None:
        """A class, with its answers. Under another's name, it joins that one."""
        with self._state.regrouping() as state:
            regrouping.rename(state, old, new or "")

    def merge(self, *clusters: int | Sequence[int]) -> None:
        """They become the first, under the first name among them."""
        with self._state.regrouping() as state:
            regrouping.merge(state, np.r_[*clusters].tolist() if clusters else [])

    def split(self, cluster: int, count: int = 2) -> None:
        """The largest part keeps the id, and all keep the name."""
        with self._state.regrouping() as state:
            splitting.split(state, cluster, count)

    def board(self) -> Board:
        """All that has been learned so far, for changes that must not wait for the learner."""
        self._state.record_the_start()
        return self._latest_board()

    def clusters(self) -> list[Cluster]:
        """Each one's id, name and size, and how many of its members have an answer."""
        return self._latest_board().standing.clusters

    def members(self, cluster: int, *, doubtful_first: bool = False) -> list[str]:
        """The surest first. Copies come once."""
        standing = self._latest_board().standing
        check_cluster(cluster, len(standing.names))
        return self._pile.ids_of(standing.members(cluster, doubtful_first))

    def search(self, text: str) -> list[str]:
        """By any part of an id as it is spelt on disk, or a whole path, in any case or accents."""
        return [self._pile.ids[at] for at in self._latest_board().catalogue.search(text)]

    def map(self) -> NDArray[np.float32]:
        """A place from 0 to 1 for each row of `labels()`, as (N, 2). NaN if it cannot be read."""
        points = map_of(self._state.subject.space.steady[: len(self._pile)])
        return np.r_[points, np.full_like(points[:1], np.nan)][self._pile.row_of]

    def tree(self) -> Branching | None:
        """The top of the model's tree, if it has one: the clusters, and some finer branches."""
        return branching_of(self._now())

    def labels(self, *, embeddings: bool = False, runner_up: bool = False) -> Labels:
        """The whole pile, as the model would label it if it were saved now."""
        state = self._now()
        outputs = saving.outputs_by_id(state)
        if not embeddings:
            del outputs["embedding"]
        make = LabelMaker(saving.described(state.manifest, state))
        return make(outputs, list(self._pile.ids), list(self._pile.errors), runner_up)

    def write_table(self, path: StrPath) -> None:
        """As `dcspc label` would after a save, but those set aside have no label."""
        results.write_table(self._state, self.labels(), Path(path).expanduser(), self._tables)

    def sort_into(self, folder: StrPath, *, copy: bool = False, symlink: bool = False) -> int:
        """Sort the pile by class, less those set aside, and return how many were sorted.

        Args:
            folder: A new or empty one. It gets hard links, or copies where there can be none.
            copy: Make copies in any case.
            symlink: Make symbolic links, which break when the originals are moved or deleted.
        """
        sorter = Sorter(Path(folder).expanduser(), copy=copy, symlink=symlink)
        return results.sort_into(self._state, self.labels(), sorter)

    def estimate(self) -> Estimate | None:
        return estimate_of(self._now().book)

    def new_classes(self) -> list[list[str]]:
        """Groups of outliers that have no answer yet, each with its most central member first."""
        return [self._pile.ids_of(rows) for rows in self._strange()]

    def mistakes(self, count: int | None = None) -> list[lists.Mistake]:
        """The answers that the others speak against, the least likely first."""
        return lists.mistakes(self._pile, self._now().course)[:count]

    def duplicates(self, near: bool = False) -> list[list[str]]:
        """Groups of ids that prepare to the same pixels, or with `near` to nearly the same."""
        state, pile = self._state, self._pile
        if not near:
            return lists.copies(pile, list(range(len(pile))))
        codes = state.subject.codes[: len(pile)]
        return lists.copies(pile, lists.near_firsts(pile, state.manifest, codes))

    def similar(self, image_id: Any, count: int = 20) -> list[str]:
        _check_count(count)
        codes = self._state.subject.codes[: len(self._pile)]
        return self._pile.ids_of(most_like(codes, self._pile.row(image_id), count))

    @property
    def is_saved(self) -> bool:
        """Whether the model has learned all that has been said."""
        return self._now().is_saved

    def save(self, folder: StrPath | None = None, *, replace: bool = False) -> Manifest:
        """In the model's place, or in another folder, which gets a copy of the answers."""
        return saving.save(self._state, folder or self._state.model, replace, self._tables)

    def _now(self) -> State:
        self._state.refresh()
        return self._state

    def _answer(self, given: Iterable[Given], table_rows: list[str] | None = None) -> None:
        """Only the wrong rows of a table get edited, so those never count as asked."""
        state = self._now()
        names, known = by_row(given, self._pile, Spelling(state.course.names)), state.course.answers
        aside = set(state.course.aside)
        asked = set() if table_rows else self._asked | set(np.flatnonzero(self._drawn()))
        marks = [
            Mark(picture, name, row in asked)
            for row, name in names.items()
            for picture in self._pile.copies[row]
            if name != known.get(row, [None])[0]
            or row in aside
            or (name and picture.content not in state.book.marks)
        ]
        if marks:
            state.add("answer", marks, table_rows=table_rows or [])

    def _latest_board(self) -> Board:
        state, tally = self._now(), self._tally
        if not tally or tally.catalogue.first_names != state.first.names:
            tally = self._tally = Tally(state.model, catalogue_of(state))
        tally.refresh()
        return Board(tally, forecast_of(state, tally.catalogue))

    def _aside(self) -> list[int]:
        return [row for row in self._now().course.aside if row < len(self._pile)]

    def _unanswered(self) -> NDArray[np.bool_]:
        is_open = np.arange(len(self._state.subject.space)) < len(self._pile)
        is_open[self._state.course.lesson.rows] = is_open[self._state.course.aside] = False
        return is_open

    def _drawn(self) -> NDArray[np.bool_]:
        is_drawn, rows = np.zeros(len(self._state.subject.space), bool), self._pile.rows
        for audit in self._state.book.audits[-1:]:
            is_drawn[[rows[key] for key in audit.predicted if key in rows]] = True
        return is_drawn

    def _draw_audit(self, rest: NDArray[np.int64], count: int) -> list[int]:
        state, pile = self._state, self._pile
        random = np.random.default_rng([state.manifest.seed, len(rest)])
        rows: list[int] = random.permutation(rest)[:count].tolist()
        names, clusters = state.clusters.names, state.outputs["cluster"]
        if marks := [Mark(pile.copies[row][0], names[clusters[row]]) for row in rows]:
            state.add("audit", marks, answered=1 - len(rest) / (len(pile) - len(self._aside())))
        return rows

    def _strange(self) -> list[NDArray[np.int64]]:
        state, size = self._now(), len(self._pile)
        groups = state.subject.strange_groups
        is_open, own = self._unanswered(), (rows[rows < size] for rows in groups)
        return [rows for rows in own if len(rows) and is_open[rows].all()]


def _check_count(count: int) -> None:
    if not isinstance(count, int | np.integer) or count < 0:
        raise InputError(f"The count cannot be {count!r}. Give a whole number from 0.")
