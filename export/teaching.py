"""The answers beside a model also hold for the one that replaces it."""

import copy
import logging
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.answers.keys import Picture, content_key, pixel_keys
from ..core.answers.last_pile import remember_sample
from ..core.answers.renaming import keep_old_names
from ..core.answers.steps import Mark, Saved, Step
from ..core.errors import ModelError
from ..core.machine import usable_cores
from ..core.model.manifest import Manifest
from ..core.model.model_folder import read_manifest
from ..core.parallel import ordered_map
from ..core.progress import Progress
from ..core.sources.source import Source
from ..train.engine.fit import Fit
from ..train.engine.frozen_features import outputs_of
from ..train.networks.view_model import TrainedModel
from ..train.teaching.course import Clusters, Course, FirstGuess, Subject
from ..train.teaching.heads import split_views
from .weights import heads_bytes

log = logging.getLogger("dcspc")


def answered_rows(source: Source, book: Book) -> dict[int, Mark]:
    """By the files' contents, which hold for any encoder."""
    if not (answers := {one.picture.content: one for one in book.answers()}):
        return {}
    parts = ordered_map(
        lambda one: list(map(content_key, one.items)), source.batches(64), usable_cores()
    )
    keys = [key for part in parts for key in part]
    if missing := len(answers.keys() - set(keys)):
        log.warning(
            "%s of the %s answers are for pictures that the data lacks, so this command leaves "
            "them out. They stay in the answers file.",
            f"{missing:,}",
            f"{len(answers):,}",
        )
    return {row: answers[key] for row, key in enumerate(keys) if key in answers}


class Seen(NamedTuple):
    picture: Picture
    cluster: int
    code: bytes


def seen_by(model: TrainedModel, source: Source, rows: list[int]) -> dict[int, Seen]:
    """For the readable ones of ascending `rows`."""
    intake, found, places = model.intake, {}, iter(rows)
    for chunk in source.subset(rows).batches(4 * intake.batch_size):
        prepared, errors = intake.prepare_all(chunk.items)
        outputs, pixels = outputs_of(model, prepared), pixel_keys(prepared)
        for at, (error, row) in enumerate(zip(errors, places, strict=False)):
            if not error:
                picture = Picture(content_key(chunk.items[at]), pixels[at], chunk.ids[at])
                found[row] = Seen(
                    picture,
                    int(outputs["cluster"][at]),
                    outputs["embedding"][at].tobytes(),
                )
    return found


class Teaching:
    """A new fit learns the answers, with its own clusters as their first guess."""

    def __init__(
        self,
        fit: Fit,
        source: Source,
        file: AnswersFile,
        examples: dict[int, str],
        progress: Progress,
    ) -> None:
        model, self._file = fit.model, file
        heads = [copy.deepcopy(view.head).cpu() for view in model.views]
        self.first = FirstGuess(uuid.uuid4().hex[:16], heads, list(model.names))
        self._book = Book(file, self.first.model_id)
        self._clusters = self.first.untaught()
        self._guessed = fit.outputs["embedding"], fit.outputs["cluster"]
        self._codes: dict[bytes, bytes] = {}
        self.names: dict[int, str] = {}  # by the source's rows
        marks = answered_rows(source, self._book)
        own = self._keep(fit, source, {r: n for r, n in examples.items() if r not in marks})
        if marks:
            self._teach(fit, source, marks | own)
            count = len({one.picture.content for one in marks.values()})  # copies count once
            progress.say(f"The model has learned {count:,} answers from {file.path}.")

    def record(self, folder: Path, manifest: Manifest) -> None:
        """Before the model in `folder` is replaced."""
        with suppress(ModelError):
            keep_old_names(self._file, read_manifest(folder).names, manifest.names)
        guess = manifest.model_id
        if self._file.path.exists():
            record_save(self._file, manifest, self.first, self._clusters, self._book, self._codes)
            guess = self.first.model_id
        remember_sample(folder, guess, *self._guessed)

    def _keep(self, fit: Fit, source: Source, examples: dict[int, str]) -> dict[int, Mark]:
        """A review must obey this fit's examples too. The next fit has its own."""
        if not examples:
            return {}
        seen = seen_by(fit.model, source, sorted(examples))
        marks = {row: Mark(one.picture, examples[row], asked=True) for row, one in seen.items()}
        codes = {one.picture.pixels: one.code for one in seen.values()}
        self._file.add(Step("examples", self.first.model_id, list(marks.values())), codes)
        self._book.refresh()
        for row, one in seen.items():
            if fit.model.names[one.cluster] == examples[row]:  # all, but for copies with two names
                self._clusters.answered[one.cluster] += 1
                self.names[row] = examples[row]
        fit.model.settings["answers"] = len(self.names)
        return marks

    def _teach(self, fit: Fit, source: Source, marks: dict[int, Mark]) -> None:
        seen = seen_by(fit.model, source, sorted(marks))
        drawn = np.array(fit.roster.rows)[fit.roster.is_readable]
        codes, rows = list(fit.outputs["embedding"][~np.isin(drawn, list(seen))]), {}
        places: dict[bytes, int] = {}
        for row, (picture, _, code) in seen.items():
            if picture.pixels not in places:
                places[picture.pixels] = len(codes)
                codes.append(np.frombuffer(code, np.float32))
            rows[picture.content] = rows[marks[row].picture.pixels] = places[picture.pixels]
            self._codes[marks[row].picture.pixels] = code
        subject = Subject(self.first, split_views(np.stack(codes), self.first.heads), rows)
        course = Course.of(subject, self._book)
        self._clusters = course.clusters
        self.names = {row: course.answers[rows[one[0].content]][0] for row, one in seen.items()}
        fit.take_heads(self._clusters.heads, self._clusters.names)
        fit.model.settings["answers"] = len(course.answers)
        fit.quality = replace(fit.quality, cluster_sizes=fit.model.cluster_sizes)
        if len(self._clusters.names) > len(self.first.names):
            fit.quality = replace(fit.quality, cluster_separations=[])


def record_save(
    file: AnswersFile,
    manifest: Manifest,
    first: FirstGuess,
    clusters: Clusters,
    book: Book,
    codes: Mapping[bytes, bytes],
) -> None:
    """Before the model itself is written, so that none is ever without its first guess."""
    saved = Saved(
        guess=first.model_id,
        guess_names=first.names,
        guess_heads=[head.config for head in first.heads],
        groups=clusters.groups,
        names=clusters.names,
        answered=clusters.answered,
        steps=book.checksum,
    )
    file.add_saved(manifest.model_id, saved, heads_bytes(first.heads), codes)
