"""The answers beside a model also hold for the one that replaces it, or is exported from it."""

import copy
import logging
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.answers.keys import Picture, content_key, pixel_keys
from ..core.answers.last_pile import remember_sample
from ..core.answers.renaming import keep_old_names
from ..core.answers.steps import Mark, Saved
from ..core.errors import ModelError
from ..core.inputs.reading import NOTHING_STATED, Stated
from ..core.machine import usable_cores
from ..core.model.fusion import fuse
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, read_file, read_manifest
from ..core.parallel import ordered_map
from ..core.progress import Progress
from ..core.sources.source import Source
from ..train.engine.fit import Fit
from ..train.engine.frozen_features import outputs_of
from ..train.networks.view_model import TrainedModel
from ..train.teaching.course import Clusters, Course, FirstGuess, Subject
from ..train.teaching.heads import split_views
from .checking import Graph
from .weights import heads_bytes

log = logging.getLogger("dcspc")


def answered_rows(source: Source, book: Book) -> dict[int, Mark]:
    """By the files' contents, which hold for any encoder."""
    if not (answers := {one.picture.content: one for one in book.answers()}):
        return {}
    parts = ordered_map(
        lambda one: list(map(content_key, one.items)), source.chunks(64), usable_cores()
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


def seen_by(
    model: TrainedModel, source: Source, rows: list[int]
) -> dict[int, tuple[Picture, int, bytes]]:
    """For the readable ones of ascending `rows`: the picture, its cluster and its embedding."""
    intake, found, places = model.intake, {}, iter(rows)
    for chunk in source.subset(rows).chunks(4 * intake.batch_size):
        prepared, errors = intake.prepare_all(chunk.items)
        outputs, pixels = outputs_of(model, prepared), pixel_keys(prepared)
        for at, (error, row) in enumerate(zip(errors, places, strict=False)):
            if not error:
                picture = Picture(content_key(chunk.items[at]), pixels[at], chunk.ids[at])
                found[row] = (
                    picture,
                    int(outputs["cluster"][at]),
                    outputs["embedding"][at].tobytes(),
                )
    return found


class Teaching:
    """A new fit learns the answers, with its own clusters as their first guess."""

    def __init__(self, fit: Fit, source: Source, file: AnswersFile, progress: Progress) -> None:
        model, self._file = fit.model, file
        heads = [copy.deepcopy(view.head).cpu() for view in model.views]
        self.first = FirstGuess(uuid.uuid4().hex[:16], heads, list(model.names))
        self._book = Book(file, self.first.model_id)
        self._clusters = Clusters(list(range(len(model.names))), model.names, heads)
        self._guessed = fit.outputs["embedding"], fit.outputs["cluster"]
        self._codes: dict[bytes, bytes] = {}
        self.names: dict[int, str] = {}  # by the source's rows
        if marks := answered_rows(source, self._book):
            self._teach(fit, source, marks)
            progress.say(f"The model has learned {len(self.names):,} answers from {file.path}.")

    def record(self, folder: Path, manifest: Manifest) -> None:
        """Before the model in `folder` is replaced."""
        with suppress(ModelError):
            keep_old_names(self._file, read_manifest(folder).names, manifest.names)
        guess = manifest.model_id
        if self._file.path.exists():
            record_save(self._file, manifest, self.first, self._clusters, self._book, self._codes)
            guess = self.first.model_id
        remember_sample(folder, guess, *self._guessed)

    def _teach(self, fit: Fit, source: Source, marks: dict[int, Mark]) -> None:
        seen = seen_by(fit.model, source, list(marks))
        drawn = np.array(fit.roster.rows)[fit.roster.is_readable]
        codes, rows = list(fit.outputs["embedding"][~np.isin(drawn, list(seen))]), {}
        places: dict[bytes, int] = {}
        for row, (picture, _, code) in seen.items():
            if picture.pixels not in places:
                places[picture.pixels] = len(codes)
                codes.append(np.frombuffer(code, np.float32))
            rows[picture.content] = places[picture.pixels]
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
        steps=book.checksum,
    )
    file.add_saved(manifest.model_id, saved, heads_bytes(first.heads), codes)


def check_export(
    model: StrPath, manifest: Manifest, files: Mapping[str, bytes], source: Source
) -> None:
    """Another precision is kept only if the answers that the model has learned still hold."""
    count, file = manifest.settings.get("answers"), AnswersFile(model)
    if not count or manifest.precision == read_manifest(model).precision:
        return
    rows = sorted(answered_rows(source, Book(file)))
    if not rows and manifest.precision != "fp32":
        raise ModelError(
            f"{model} has learned {count:,} answers, and none can be checked in "
            f"{manifest.precision}. Give their pictures as DATA, with {file.path} in its place."
        )
    old, graphs = read_manifest(model), {one.graph for one in manifest.views}
    names = _names_by(old, {name: read_file(model, old, name) for name in graphs}, source, rows)
    check_answers(manifest, files, source, {row: name for row, (_, name) in names.items()})


def check_answers(
    manifest: Manifest,
    files: Mapping[str, bytes],
    source: Source,
    names: Mapping[int, str],
    stated: Stated = NOTHING_STATED,
) -> None:
    """Raises unless the graphs give each of these rows its name."""
    found = _names_by(manifest, files, source, sorted(names), stated)
    if lost := [one for row, (one, name) in found.items() if name != names[row]]:
        raise ModelError(
            f"In {manifest.precision}, {len(lost):,} of {len(found):,} answered "
            f"{manifest.intake().noun} would lose their answers, such as {lost[0]}. Nothing was "
            "written. Use --precision fp32, or keep the precision that the model was reviewed in."
        )


def _names_by(
    manifest: Manifest,
    files: Mapping[str, bytes],
    source: Source,
    rows: list[int],
    stated: Stated = NOTHING_STATED,
) -> dict[int, tuple[str, str]]:
    """The id and the name of each of the ascending `rows` that can be read."""
    if not rows:
        return {}
    graphs, intake = [Graph(files[view.graph]) for view in manifest.views], manifest.intake(stated)
    size, found, places = 1 if manifest.one_image_a_call else intake.batch_size, {}, iter(rows)
    for chunk in source.subset(rows).chunks(4 * size):
        prepared, errors = intake.prepare_all(chunk.items)
        each = [one.run(prepared.view(view), size) for view, one in enumerate(graphs)]
        clusters = fuse(each, prepared.present)["cluster"]
        for one, cluster, error, row in zip(chunk.ids, clusters, errors, places, strict=False):
            if not error:
                found[row] = one, manifest.names[cluster]
    return found
