"""Writing the model folder."""

import copy
import logging
import os
from typing import Any

from numpy.typing import NDArray

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.errors import InputError
from ..core.model.manifest import (
    Manifest,
    Precision,
    View,
    checksum,
    id_of_model,
    oldest_format_for,
)
from ..core.model.model_folder import (
    StrPath,
    changing,
    check_destination,
    read_file,
    read_manifest,
    write_model,
)
from ..core.model.spreading_file import SPREADING, spreading_bytes
from ..core.model.tree import TREE
from ..core.progress import Progress
from ..core.sources.reader import Data, open_data
from ..core.sources.spread_source import for_model
from ..core.sources.view_columns import columns_for
from ..train.engine.estimator import Clusterer
from ..train.engine.fit import Fit
from ..train.engine.predictor import fit_of
from ..train.networks.view_model import TrainedModel, ViewModel, check_size
from .answer_checks import check_export
from .checking import check_against_torch, check_agreement
from .graphs import head_alone, whole_graph
from .quantising import to_int8
from .weights import centroids_bytes, load_model, weights_bytes

AGREEMENT_BATCHES = 64
FEWEST_TO_AGREE = 100  # fewer cannot show that 99% agree

log = logging.getLogger("dcspc")


def export_model(
    model: Clusterer | Fit | StrPath,
    folder: StrPath,
    images: Data | None = None,
    *,
    precision: Precision = "fp32",
    replace: bool = False,
    verbose: bool = False,
) -> Manifest:
    """Export a fitted estimator, or a model folder again.

    The graph is checked on `images`, or on the sample of its training set that an estimator keeps.
    """
    check_destination(folder, replace)
    source = None if images is None else open_data(images)  # an iterator can be read only once
    # The model may be this very folder, whose names must not change meanwhile.
    with changing(folder):
        manifest, files = build_model(model, source, precision, Progress(verbose))
        if isinstance(model, str | os.PathLike) and source is not None:
            check_export(model, manifest, files, source)
            AnswersFile(model).copy_to(AnswersFile(folder))
        elif Book(AnswersFile(folder)).answers():
            log.warning("This model lacks the answers beside %s until a review saves it.", folder)
        write_model(folder, manifest, files, replace)
    return manifest


def build_model(
    model: Clusterer | Fit | StrPath, images: Data | None, precision: Precision, progress: Progress
) -> tuple[Manifest, dict[str, bytes]]:
    """All that the folder will hold, checked."""
    check_precision(precision)
    if isinstance(model, str | os.PathLike):
        if images is None:
            raise InputError("A model folder holds no images to check the export on. Give some.")
        trained, old = load_model(model), read_manifest(model)
        weights = [read_file(model, old, view.weights) for view in old.views]  # the id follows them
    else:
        trained, samples = fit_of(model).model, fit_of(model).checks
        weights = list(map(weights_bytes, trained.views))
    if images is not None:
        samples = _samples_of(images, trained, precision)
    fewest = min(map(len, samples))
    if precision != "fp32" and fewest < min(FEWEST_TO_AGREE, sum(trained.cluster_sizes)):
        raise InputError(
            f"{fewest} images cannot check {precision}. Give {FEWEST_TO_AGREE} or more."
        )

    progress.say("Exporting to ONNX, and checking the graph against torch.")
    views, files, heads, one_image_a_call = [], {}, {}, False
    for index, (original, sample) in enumerate(zip(trained.views, samples, strict=True)):
        view = original if original.head.centroids.is_cpu else copy.deepcopy(original).cpu()
        suffix = f"-{index}" if len(samples) > 1 else ""
        views.append(stored := _describe(view, suffix))
        files[stored.graph], scales_by_batch = _graph(view, sample, precision, progress)
        if head := head_alone(view):
            heads[view.name] = name = f"head{suffix}.onnx"
            files[name] = head
        files[stored.centroids] = centroids_bytes(view.head)
        files[stored.weights] = weights[index]
        one_image_a_call |= scales_by_batch
    if trained.spreading:
        files[SPREADING] = spreading_bytes(trained.spreading)
    if trained.tree:
        files[TREE] = trained.tree.to_bytes()
    checksums = {name: checksum(content) for name, content in files.items()}
    manifest = Manifest(
        format_version=oldest_format_for(views, files),
        model_id=id_of_model(views, checksums),
        method=trained.method,
        settings=trained.settings,
        seed=trained.seed,
        n_clusters=len(trained.names),
        names=trained.names,
        cluster_sizes=trained.cluster_sizes,
        outlier_threshold=trained.outlier_threshold,
        precision=precision,
        one_image_a_call=one_image_a_call,
        views=views,
        checksums=checksums,
        heads=heads,
        spreading=SPREADING if trained.spreading else None,
        tree=TREE if trained.tree else None,
    )
    return manifest, files


def check_precision(precision: str) -> None:
    if precision not in ("fp32", "fp16", "int8"):
        raise InputError(f"There is no precision {precision!r}. Choose fp32, fp16 or int8.")


def _samples_of(images: Data, trained: TrainedModel, precision: Precision) -> list[NDArray[Any]]:
    source = for_model(open_data(images), trained.spreading)
    columns, samples = columns_for(source, trained.intake), []
    for index, view in enumerate(trained.views):
        if index not in columns:
            raise InputError(f"The data has no {view.name} view to check its graph on. Give some.")
        many = AGREEMENT_BATCHES * view.preparation.batch_size
        wanted = check_size(view.preparation) if precision == "fp32" else many
        samples.append(columns[index].prepared_sample(view.preparation, wanted))
    return samples


def _graph(
    view: ViewModel,
    sample: NDArray[Any],
    precision: Precision,
    progress: Progress,
) -> tuple[bytes, bool]:
    """Checked; and whether it takes its scales from its batch."""
    full = whole_graph(view)
    check_against_torch(full, view, sample[: check_size(view.preparation)])
    if precision == "fp32":
        return full, False
    # Half of the images calibrate, so that agreement is also measured on some that did not.
    graph, by_batch = (
        (whole_graph(view, half=True), False) if precision == "fp16" else to_int8(full, sample[::2])
    )
    sizes = 1 if by_batch else view.preparation.batch_size, view.preparation.batch_size
    progress.say(check_agreement(graph, full, precision, sample, sizes))
    return graph, by_batch


def _describe(view: ViewModel, suffix: str) -> View:
    return View(
        name=view.name,
        preparation=view.preparation,
        encoder=view.encoder.config,
        head=view.head.config,
        embedding_size=view.head.centroids.shape[1],
        graph=f"model{suffix}.onnx",
        centroids=f"centroids{suffix}.npz",
        weights=f"weights{suffix}.safetensors",
    )
