"""A labelling job of any size: images in, a table or sorted folders out."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from ...core.errors import InputError
from ...core.files import check_output
from ...core.model import tables
from ...core.model.labels import Labels
from ...core.model.manifest import USUAL_OUTLIERS, Manifest
from ...core.model.model_folder import StrPath
from ...core.model.table_files import replacing_table
from ...core.progress import Progress
from ...core.sources.reader import Data, open_data
from ...core.sources.source import Source, fingerprint_of
from ..interface import Labeling, from_one_model
from .journal import JOURNAL_SUFFIX, Journal, open_journal
from .retrying import check_awaited, folders_of, retry_failed_files
from .sorting import Sorter

LINKED = "linked"  # among a journal's facts, once sorting has begun
SAVE_EVERY_SECONDS = 1.0
SAVE_EVERY_ROWS = 4096
FEWEST_USUAL, USUAL_IF_UNKNOWN = 0.06, 0.15  # shares of outliers


@dataclass
class Summary:
    labelled: int = 0
    unreadable: int = 0
    outliers: int = 0
    passed_over: int = 0
    passed_over_text: str = ""
    first_error: str = ""
    noun: str = "images"
    missing: dict[str, int] = field(default_factory=dict)  # how many samples lack each view
    usual_outliers: float = 1.0  # their share among new images of the kinds that were trained on
    table: Path | None = None  # where it was written

    @classmethod
    def of(cls, source: Source, manifest: Manifest) -> Self:
        intake, views = manifest.intake(), source.views()
        missing = dict.fromkeys(intake.names, len(source)) if views else {}
        for name, count in views.items():
            if count:
                missing[intake.names[intake.indices_of([name])[0]]] -= count
        usual = manifest.settings.get(USUAL_OUTLIERS, USUAL_IF_UNKNOWN)
        return cls(
            passed_over=source.passed_over,
            passed_over_text=source.passed_over_text(),
            noun=intake.noun,
            missing=missing,
            usual_outliers=usual if manifest.outlier_threshold >= 1 else 1.0,
        )

    def count(self, parts: Iterable[Labels]) -> Iterator[Labels]:
        for labels in parts:
            failed = [row for row, error in enumerate(labels.error) if error]
            if failed and not self.first_error:
                self.first_error = f"{labels.id[failed[0]]}: {labels.error[failed[0]]}"
            self.unreadable += len(failed)
            self.labelled += len(labels) - len(failed)
            self.outliers += int(labels.outlier.sum())
            yield labels

    @property
    def has_many_outliers(self) -> bool:
        """Three standard errors over the usual share."""
        usual = max(self.usual_outliers, FEWEST_USUAL) * self.labelled
        return self.outliers > max(usual + 3 * usual**0.5, 3)

    def __str__(self) -> str:
        outliers = "1 is an outlier" if self.outliers == 1 else f"{self.outliers:,} are outliers"
        text = f"Labelled {self.labelled:,} {self.noun}; {outliers}."
        if self.has_many_outliers:
            text += (
                f" That is {self.outliers / self.labelled:.0%}, far more than in training: there"
                " may be a kind here that the model has not met."
            )
        for name, count in self.missing.items():
            text += f" {count:,} lack {name}." * bool(count)
        if self.unreadable:
            text += f" {self.unreadable:,} could not be read (the first is {self.first_error})."
        if self.passed_over:
            text += f" Passed over {self.passed_over_text}."
        return text


def label_to_stream(
    labeling: Labeling,
    data: Data,
    out: BinaryIO,
    form: str = "csv",
    *,
    embeddings: bool = False,
    runner_up: bool = False,
) -> Summary:
    """Rows are written as they come, for pipes."""
    source = open_data(data)
    summary = Summary.of(source, labeling.manifest)
    tables.write(
        summary.count(labeling.stream(source, embeddings=embeddings, runner_up=runner_up)),
        out,
        form,
    )
    return summary


def label_to_files(
    labeling: Labeling,
    data: Data,
    table: StrPath | None = None,
    *,
    sorter: Sorter | None = None,
    embeddings: bool = False,
    runner_up: bool = False,
    replace: bool = False,
    verbose: bool = False,
) -> Summary:
    """The table appears only when it is whole. An interrupted job goes on when called again."""
    progress, path = Progress(verbose), None if table is None else Path(table)
    if path:
        tables.format_of(path)
        check_output(path, replace, "a table from dcspc", tables.is_ours)
        journal_path = Path(f"{path}{JOURNAL_SUFFIX}")
    elif sorter:
        journal_path = sorter.journal_path()
    else:
        raise InputError("The job has no output. Give a table, a sorter or both.")
    source, manifest = open_data(data), labeling.manifest
    summary = Summary.of(source, manifest)

    def stream(source: Source, start: int = 0) -> Iterator[Labels]:
        parts = labeling.stream(source, embeddings=embeddings, runner_up=runner_up, start=start)
        return from_one_model(parts, manifest)

    options = str((embeddings, runner_up, labeling.stated))
    facts = {"model": manifest.revision, "data": source.fingerprint(), "options": options}
    with sorter.claimed() if sorter else nullcontext(), open_journal(journal_path) as journal:
        check_awaited(journal)
        folders = folders_of(source)
        if (linked := journal.facts.get(LINKED)) and linked == _despite_links(source):
            facts["data"] = journal.facts["data"]
        _label_the_rest(journal, source, stream, facts, progress)
        retry_failed_files(journal, source, stream, folders)
        for _ in summary.count(journal):
            pass
        if sorter and folders:
            journal.note(LINKED, _despite_links(source))
        sorting = sorter and sorter.staged(source, journal, manifest, labeling.stated, progress)
        with sorting or nullcontext():  # the folders appear a moment after the table
            if path:
                summary.table = path if summary.labelled else _errors_apart(path)
                with replacing_table(summary.table, source.read_from) as out:
                    tables.write(journal, out, tables.format_of(path))
    return summary


def _label_the_rest(
    journal: Journal,
    source: Source,
    stream: Callable[[Source, int], Iterator[Labels]],
    facts: dict[str, str],
    progress: Progress,
) -> None:
    if changed := journal.begin(facts):
        what = " and the ".join(changed)
        progress.say(f"The {what} changed since the last attempt, so the job starts afresh.")
    elif len(journal):
        progress.say(f"Resuming after {len(journal):,} images.")
    with progress.task("Labelling", len(source), len(journal)) as task:
        for labels in _gathered(stream(source, len(journal))):
            journal.append(labels)
            task.advance(len(labels))


def _despite_links(source: Source) -> str:
    """Fingerprint the data without its files' times of change, which a hard link moves."""
    return fingerprint_of(source.each(), with_ctime=False)


def _errors_apart(path: Path) -> Path:
    """A table without a single label never takes another's place."""
    holds_a_table = path.is_file() and path.stat().st_size
    return path.with_name(f"{path.stem}.errors{path.suffix}") if holds_a_table else path


def _gathered(parts: Iterable[Labels]) -> Iterator[Labels]:
    """Fewer, larger parts, since saving one waits for the disk."""
    waiting: list[Labels] = []
    rows, since = 0, time.monotonic()
    for labels in parts:
        waiting.append(labels)
        rows += len(labels)
        if rows >= SAVE_EVERY_ROWS or time.monotonic() - since > SAVE_EVERY_SECONDS:
            yield Labels.join(waiting)
            waiting, rows, since = [], 0, time.monotonic()
    if waiting:
        yield Labels.join(waiting)
