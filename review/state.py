"""A model, a pile and an answers file, and the clusters that they now add up to."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.answers.keys import Picture
from ..core.answers.last_pile import last_sample, remember_paths
from ..core.answers.steps import Edit, Mark, Step
from ..core.errors import ModelChangedError
from ..core.model.fusion import Arrays
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, changing, read_manifest
from ..core.model.tree import read_tree
from ..export.teaching import record_save
from ..export.weights import heads_from
from ..train.clustering.graph import Codes
from ..train.networks.head import Head
from ..train.teaching.course import Clusters, Course, FirstGuess, Subject
from ..train.teaching.heads import outputs_by, split_views
from ..train.teaching.space import Rows
from .pile import Pile

log = logging.getLogger("dcspc")


class State:
    """The pile's samples have the first rows. After them come those that it has to do without."""

    def __init__(self, model: StrPath, manifest: Manifest, heads: list[Head], pile: Pile) -> None:
        self.model, self.manifest, self.pile, self.file = model, manifest, pile, AnswersFile(model)
        self.heads, self.first = heads, FirstGuess(manifest.model_id, heads, manifest.names)
        if found := self.file.saved(manifest.model_id):
            saved, weights = found
            guessed = heads_from(saved.guess_heads, weights)
            self.first = FirstGuess(saved.guess, guessed, saved.guess_names)
        elif count := manifest.settings.get("answers"):
            log.warning(
                "The model has learned %s answers, which %s lacks. If you have their file, move it "
                "there first. Otherwise its labels are only a first guess, and some may change.",
                f"{count:,}",
                self.file.path,
            )
        tree = read_tree(model, manifest)
        self.opened_tree = (tree, heads) if tree else None  # with the heads that it is cut as
        self._is_recorded = bool(found)
        self.book = Book(self.file, self.first.model_id)
        self._absent: set[bytes] | None = None
        self._learn()

    def refresh(self) -> None:
        """Another process may have written too."""
        checksum = self.book.checksum
        is_renamed = not self._is_recorded and self._follow_names()
        if (self.book.refresh() and self.book.checksum != checksum) or is_renamed:
            self._learn()

    @contextmanager
    def regrouping(self) -> Iterator["State"]:
        """Groups are numbered for one first guess, and by one process at a time."""
        with changing(self.model):
            self.on_disk()
            self.refresh()
            yield self

    def add(self, action: str, marks: list[Mark] | None = None, **edit: object) -> None:
        self.record_the_start()
        step = Step(action, self.first.model_id, marks or [], Edit.model_validate(edit))
        self.file.add(step, self.codes_of(step.marks_with_codes))

    @property
    def groups(self) -> list[int | None]:
        return self.clusters.groups

    @property
    def names(self) -> list[str]:
        return self.clusters.names

    @property
    def free_number(self) -> int:
        used = (number for step in self.book.regroupings for number in step.edit.names)
        return max([len(self.first.names) - 1, *used]) + 1

    def members(self, cluster: int) -> Rows:
        return np.flatnonzero(self.outputs["cluster"][: len(self.pile)] == cluster)

    def pictures_in(self, cluster: int) -> list[Picture]:
        return [self.pile.copies[row][0] for row in self.members(cluster)]

    @property
    def is_saved(self) -> bool:
        on_disk, (_, names, heads, _) = self.on_disk(), self.clusters
        is_ours = heads is self.heads and on_disk.model_id == self.manifest.model_id
        return is_ours and names == on_disk.names

    def codes_of(self, marks: list[Mark]) -> dict[bytes, bytes]:
        return {
            one.picture.pixels: self.pile.codes[row].tobytes()
            for one in marks
            for row in self.subject.rows_of(one.picture)
            if row < len(self.pile)
        }

    def on_disk(self) -> Manifest:
        """The model as it is now, which another process may have saved."""
        manifest = read_manifest(self.model)
        guess = self.file.guess_of(manifest.model_id)
        if (guess, manifest.precision) != (self.first.model_id, self.manifest.precision):
            raise ModelChangedError(
                f"{self.model} has been trained or exported anew. Your answers are kept: "
                "open the review again."
            )
        return manifest

    @cached_property
    def clusters(self) -> Clusters:
        """The saved model's own, for as long as it has learned all that there is."""
        found = self.file.saved(self.manifest.model_id)
        if found and found[0].steps == self.book.checksum:
            saved = Clusters(found[0].groups, found[0].names, self.heads, found[0].answered)
            if not self.overruled(saved, outputs_by(saved.heads, self.subject.views)):
                return saved
        return self.course.clusters if found or self.book.checksum else self.first.untaught()

    @cached_property
    def outputs(self) -> Arrays:
        return outputs_by(self.clusters.heads, self.subject.views)

    def overruled(self, clusters: Clusters, outputs: Arrays) -> list[int]:
        given = self.course.answers.items()
        return [row for row, (name, _) in given if clusters.names[outputs["cluster"][row]] != name]

    def saved_as(self, manifest: Manifest) -> None:
        self.manifest, self.heads, self._is_recorded = manifest, self.clusters.heads, True

    def _learn(self) -> None:
        regrouped = (mark for step in self.book.regroupings for mark in step.marks)
        pictures = (one.picture for one in (*self.book.marks.values(), *regrouped))
        rows = self.pile.rows
        absent = {
            one.pixels for one in pictures if one.pixels not in rows and one.content not in rows
        }
        if self._absent is None or not absent <= self._absent:
            self._absent, self.subject = absent, self._subject_with(sorted(absent))
        self.course = Course.of(self.subject, self.book)
        for name in ("clusters", "outputs"):
            vars(self).pop(name, None)

    def _subject_with(self, absent: list[bytes]) -> Subject:
        stored = self.file.codes(self.first.model_id, absent)
        rows = self.pile.rows | {key: row for row, key in enumerate(stored, len(self.pile))}
        marked = (np.frombuffer(code, np.float32)[None] for code in stored.values())
        codes = np.concatenate([self.pile.codes, *marked, self.background])
        return Subject(self.first, split_views(codes, self.first.heads), rows)

    @cached_property
    def background(self) -> Codes:
        """Of the clusters that the pile has few of, or a new folder alone would unlearn them."""

        def clusters_of(codes: Codes) -> np.ndarray:
            return outputs_by(heads, split_views(codes, heads))["cluster"]

        heads, count = self.first.heads, len(self.first.names)
        sizes = np.bincount(clusters_of(self.pile.codes), minlength=count)
        if (codes := last_sample(self.model, self.first.model_id)) is None:
            codes = _centroids_as_samples(heads)
        theirs = clusters_of(codes)
        return codes[(2 * sizes < np.bincount(theirs, minlength=count))[theirs]]  # type: ignore[no-any-return]

    def _follow_names(self) -> bool:
        """Until the answers file knows the model, `dcspc name` changes only the manifest."""
        manifest, found = read_manifest(self.model), self.file.saved(self.first.model_id)
        names, self._is_recorded = found[0].guess_names if found else manifest.names, bool(found)
        if names == self.first.names or not (found or manifest.model_id == self.first.model_id):
            return False
        self.first = self.subject.first = self.first._replace(names=names)
        self.subject.forget_guess()
        return True

    def record_the_start(self) -> None:
        if not self._is_recorded:
            with changing(self.model):
                self.refresh()
                if not self._is_recorded:
                    record_save(
                        self.file, self.manifest, self.first, self.first.untaught(), self.book, {}
                    )
            remember_paths(self.model, self.pile.source)
            self._is_recorded = True


def _centroids_as_samples(heads: list[Head]) -> Codes:
    """Each has one view, and lacks the others."""
    tables = [head.centroids.numpy() for head in heads]
    blocks = [
        [
            one if one is table else np.full((len(table), one.shape[1]), np.nan, "f4")
            for one in tables
        ]
        for table in tables
    ]
    return np.block(blocks)
