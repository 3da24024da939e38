"""From an estimator and its data to the model folder, the report and the table."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import ModelError
from .options import say

if TYPE_CHECKING:
    from ..core.model.manifest import Manifest
    from ..core.sources.source import Source
    from ..train import Clusterer

# In MODEL.run, while the model is there and its report or table is not: whose model that is.
UNFINISHED = "unfinished.json"


def is_unfinished(folder: Path) -> bool:
    from ..core.model.model_folder import run_folder

    return (run_folder(folder) / UNFINISHED).exists()


def train_and_save(
    estimator: "Clusterer",
    source: "Source",
    folder: Path,
    precision: Any = "fp32",
    replace: bool = False,
) -> None:
    from ..core.files import replacing
    from ..core.model.model_folder import (
        MANIFEST,
        changing,
        check_destination,
        run_folder,
        write_model,
    )
    from ..core.progress import Progress
    from ..core.sources.folder_source import OUTPUT_MARKER
    from ..export import check_exportable, match_clusters
    from ..export.exporter import build_model

    run, command = run_folder(folder), _command(estimator, source, precision)
    replace = replace or _was_left_by(command, folder)
    check_destination(folder, replace)
    check_exportable(estimator, precision)
    estimator.fit(source)
    fitted_on = source.subset(estimator.rows_)
    run.mkdir(parents=True, exist_ok=True)
    (run / OUTPUT_MARKER).touch()
    with changing(folder):
        check_destination(folder, replace)  # another command may have been quicker
        if (folder / MANIFEST).exists():
            try:
                say(match_clusters(estimator, folder, source))
            except ModelError as error:
                say(f"Ids and names start afresh, without the old model. {error}")
        checked_on = None if precision == "fp32" else fitted_on
        manifest, files = build_model(estimator, checked_on, precision, Progress(verbose=True))
        with replacing(run / UNFINISHED) as out:
            out.write(json.dumps([command, manifest.model_id]).encode())
        write_model(folder, manifest, files, replace)
        report, table = _write_beside(folder, manifest, estimator, fitted_on, source.read_from)
        (run / UNFINISHED).unlink()
    say(estimator.quality_)
    say(f"Model:  {folder}\nLabels: {table}\nReport: {report}")


def _write_beside(
    folder: Path,
    manifest: "Manifest",
    estimator: "Clusterer",
    fitted_on: "Source",
    read_from: tuple[Path, ...],
) -> tuple[Path, Path]:
    from ..core.model.curves import write_curves
    from ..core.model.model_folder import run_folder
    from ..core.model.training_table import write_training_table
    from ..report import write_report

    labels, report = estimator.training_labels(manifest), run_folder(folder) / "report.html"
    write_curves(folder, manifest, estimator.curves_)
    write_report(report, fitted_on, labels, manifest, curves=estimator.curves_, replace=True)
    # Last, since the old table may be the examples, which an interrupted command reads again.
    guides = (estimator.get_params().get(name) for name in ("examples", "pairs"))
    inputs = [*read_from, *(Path(one) for one in guides if isinstance(one, str | os.PathLike))]
    outputs = estimator.training_outputs()
    return report, write_training_table(folder, manifest, outputs, labels.id, labels.error, inputs)


def _command(estimator: "Clusterer", source: "Source", precision: str) -> str:
    settings = sorted(estimator.get_params().items())
    return str([estimator.method, settings, precision, source.fingerprint()])


def _was_left_by(command: str, folder: Path) -> bool:
    from ..core.model.model_folder import read_manifest, run_folder

    try:
        left = json.loads((run_folder(folder) / UNFINISHED).read_bytes())
        return bool(left == [command, read_manifest(folder).model_id])
    except (OSError, ValueError, ModelError):
        return False
