"""A graph is kept only if it gives each answered image its answer."""

from collections.abc import Mapping

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import book_of
from ..core.errors import ModelError
from ..core.inputs.reading import NOTHING_STATED, Stated
from ..core.model.fusion import fuse
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, read_file, read_manifest
from ..core.model.spreading_file import read_spreading
from ..core.sources.source import Source
from ..core.sources.spread_source import for_model
from .checking import Graph
from .teaching import answered_rows


def check_export(
    model: StrPath, manifest: Manifest, files: Mapping[str, bytes], source: Source
) -> None:
    """A precision is kept only if the answers that the model has learned still hold."""
    count, file = manifest.settings.get("answers"), AnswersFile(model)
    old = read_manifest(model)
    if not count or manifest.precision == old.precision == "fp32":
        return
    source = for_model(source, read_spreading(model, old), strict=False)
    rows = sorted(answered_rows(source, book_of(file, old)))
    if not rows and manifest.precision != "fp32":
        raise ModelError(
            f"{model} has learned {count:,} answers, and none can be checked in "
            f"{manifest.precision}. Give their pictures as DATA, with {file.path} in its place."
        )
    graphs = {one.graph for one in manifest.views}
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
    for chunk in source.subset(rows).batches(4 * size):
        prepared, errors = intake.prepare_all(chunk.items)
        each = [one.run(prepared.view(view), size) for view, one in enumerate(graphs)]
        clusters = fuse(each, prepared.present)["cluster"]
        for one, cluster, error, row in zip(chunk.ids, clusters, errors, places, strict=False):
            if not error:
                found[row] = one, manifest.names[cluster]
    return found
