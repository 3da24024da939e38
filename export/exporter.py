"""Writing the model folder."""

import copy
import os

from sklearn.utils.validation import check_is_fitted

from ..core.errors import InputError
from ..core.manifest import Manifest, Precision, View, checksum
from ..core.model_folder import StrPath, check_destination, write_model
from ..core.progress import Progress
from ..core.reader import Data, open_data
from ..train.estimator import Clusterer
from .checking import check_against_torch, check_agreement
from .precision import to_fp16, to_int8
from .tracing import trace
from .weights import centroids_bytes, load_model, weights_bytes

AGREEMENT_BATCHES = 64
FEWEST_TO_AGREE = 100  # fewer cannot show that 99% agree


def export_model(
    model: Clusterer | StrPath,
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
    if precision not in ("fp32", "fp16", "int8"):
        raise InputError(f"There is no precision {precision!r}. Choose fp32, fp16 or int8.")
    check_destination(folder, replace)
    if isinstance(model, str | os.PathLike):
        if images is None:
            raise InputError("A model folder holds no images to check the export on. Give some.")
        trained = load_model(model)
    else:
        check_is_fitted(model, "model_")
        trained, pixels = model.model_, model.sample_
    (view,) = (copy.deepcopy(one).cpu() for one in trained.views)
    if images is not None:
        many = AGREEMENT_BATCHES * view.preparation.batch_size
        wanted = view.check_size if precision == "fp32" else many
        pixels = open_data(images).prepared_sample(view.preparation, wanted)
    if precision != "fp32" and len(pixels) < min(FEWEST_TO_AGREE, sum(trained.cluster_sizes)):
        raise InputError(
            f"{len(pixels)} images cannot check {precision}. Give {FEWEST_TO_AGREE} or more."
        )

    progress = Progress(verbose)
    progress.say("Exporting to ONNX, and checking the graph against torch.")
    graph = trace(view).SerializeToString()
    check_against_torch(graph, view, pixels[: view.check_size])
    one_image_a_call = False
    if precision != "fp32":
        full = graph
        # Half of the images calibrate, so that agreement is also measured on some that did not.
        graph, one_image_a_call = (
            (to_fp16(view), False) if precision == "fp16" else to_int8(full, pixels[::2])
        )
        sizes = 1 if one_image_a_call else view.preparation.batch_size, view.preparation.batch_size
        progress.say(check_agreement(graph, full, precision, pixels, sizes))

    stored = View(
        name="images",
        preparation=view.preparation,
        encoder=view.encoder.config,
        head=view.head.config,
        embedding_size=view.head.centroids.shape[1],
        graph="model.onnx",
        centroids="centroids.npz",
        weights="weights.safetensors",
    )
    files = {
        stored.graph: graph,
        stored.centroids: centroids_bytes(view.head),
        stored.weights: weights_bytes(view),
    }
    checksums = {name: checksum(content) for name, content in files.items()}
    identity = checksums[stored.weights] + stored.model_dump_json()
    manifest = Manifest(
        model_id=checksum(identity.encode())[:16],
        method=trained.method,
        settings=trained.settings,
        seed=trained.seed,
        n_clusters=view.head.n_clusters,
        names=trained.names,
        cluster_sizes=trained.cluster_sizes,
        outlier_threshold=trained.outlier_threshold,
        precision=precision,
        one_image_a_call=one_image_a_call,
        views=[stored],
        checksums=checksums,
    )
    write_model(folder, manifest, files, replace)
    return manifest
