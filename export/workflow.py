"""All that `dcspc train` does: from an estimator and its data to the model, report and table."""

import dataclasses
import logging
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..core.answers.answers_file import AnswersFile
from ..core.answers.last_pile import in_run_folder, remember_paths
from ..core.errors import ModelError
from ..core.model.manifest import Manifest, Precision, checksum
from ..core.model.model_folder import (
    MANIFEST,
    StrPath,
    changing,
    check_destination,
    run_folder,
    write_model,
)
from ..core.model.training_record import TrainingRecord, write_record
from ..core.model.training_table import check_training_table, write_training_table
from ..core.model.unfinished import marked_unfinished, was_left_by
from ..core.progress import Progress
from ..core.sources.reader import Data, open_data
from ..core.sources.source import Source
from ..core.sources.spread_source import for_model
from ..report import write_report
from ..train.data.guidance import read_guidance
from ..train.devices import set_for_now
from ..train.engine.estimator import Clusterer
from ..train.engine.fit import Fit
from ..train.engine.quality import Quality
from .answer_checks import check_answers
from .corrective_examples import keep_as_answers
from .exporter import build_model, check_precision
from .matching import Matching, match_clusters
from .teaching import Teaching
from .trial import check_exportable
from .weights import check_loadable

log = logging.getLogger("dcspc")


@dataclasses.dataclass(frozen=True)
class Training:
    manifest: Manifest
    quality: Quality
    matching: Matching | None  # with the model that was replaced
    model: Path
    table: Path
    report: Path

    def __str__(self) -> str:
        return f"{self.quality}\nModel:  {self.model}\nLabels: {self.table}\nReport: {self.report}"


def train_model(
    estimator: Clusterer,
    data: Data,
    folder: StrPath,
    *,
    precision: Precision = "fp32",
    replace: bool = False,
    verbose: bool = False,
) -> Training:
    """Fit the estimator and export it. With `replace`, the old model's ids and names carry over."""
    check_precision(precision)
    folder, source, run = Path(folder), open_data(data), run_folder(folder)
    command, progress = (
        _command(estimator, source, precision),
        Progress(verbose or estimator.verbose),
    )
    replace = replace or was_left_by(command, folder)
    check_destination(folder, replace)
    check_training_table(folder)
    check_loadable(folder)  # the old model, whose names are to carry over
    check_exportable(estimator, precision)
    examples = _examples(estimator, source)
    are_answers = replace and bool(examples) and keep_as_answers(examples, source, folder)
    if are_answers:
        progress.say("The examples correct the old model, so they are kept as its answers.")
    with (
        set_for_now(estimator, "examples", None) if are_answers else nullcontext(),
        set_for_now(estimator, "run_dir", estimator.run_dir or run),
        set_for_now(estimator, "verbose", verbose or estimator.verbose),
    ):
        fit = estimator.fit(source).fit_
    spread = for_model(source, fit.model.spreading, strict=False)
    drawn = spread.subset(fit.roster.rows)
    drawn.opened_as = source.opened_as  # for the report's commands
    report = in_run_folder(folder, "report.html")
    with changing(folder):
        check_destination(folder, replace)  # another command may have been quicker
        check_training_table(folder)
        matching = _carry_names_over(fit, folder, source, progress)
        teaching = Teaching(fit, spread, AnswersFile(folder), examples, progress)
        manifest, files = build_model(
            fit, None if precision == "fp32" else drawn, precision, progress
        )
        if precision != "fp32":
            check_answers(manifest, files, spread, teaching.names)
        teaching.record(folder, manifest)
        remember_paths(folder, source)
        with marked_unfinished(folder, command, manifest.model_id):
            write_model(folder, manifest, files, replace)
            labels = fit.labels(manifest)
            found: dict[str, Any] = {
                "curves": fit.curves,
                "separations": fit.quality.cluster_separations,
                "verdict": fit.quality.verdict,
            }
            write_record(folder, TrainingRecord(model_id=manifest.model_id, **found))
            write_report(report, drawn, labels, manifest, model=folder, replace=True, **found)
            # Last, since the old table may be the examples, which a resumed command reads again.
            outputs, inputs = fit.drawn_outputs(), _inputs(estimator, source)
            table = write_training_table(folder, manifest, outputs, labels.id, labels.error, inputs)
    quality = dataclasses.replace(fit.quality, names=manifest.names)  # some may be new
    training = Training(manifest, quality, matching, folder, table, report)
    progress.say(training)
    return training


def _carry_names_over(
    fit: Fit, folder: Path, source: Source, progress: Progress
) -> Matching | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        progress.say(matching := match_clusters(fit, folder, source))
    except ModelError as error:
        log.warning("Ids and names start afresh, without the old model. %s", error)
        return None
    return matching


def _examples(estimator: Clusterer, source: Source) -> dict[int, str]:
    """By row, of a method that obeys them."""
    given = estimator.get_params()["examples"] if estimator.obeys_examples else None
    guidance = read_guidance(source, given, None)
    return {int(row): guidance.names[name] for row, name in guidance.examples}


def _inputs(estimator: Clusterer, source: Source) -> list[Path]:
    guides = (estimator.get_params().get(name) for name in ("examples", "pairs"))
    return [*source.read_from, *(Path(one) for one in guides if isinstance(one, str | os.PathLike))]


def _command(estimator: Clusterer, source: Source, precision: str) -> str:
    settings = sorted(estimator.get_params().items())
    return checksum(ascii([estimator.method, settings, precision, source.fingerprint()]).encode())
