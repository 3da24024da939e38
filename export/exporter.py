"""Writing the model folder."""

import copy
import os

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..core.errors import InputError
from ..core.manifest import Manifest, View, checksum
from ..core.model_folder import StrPath, check_destination, write_model
from ..core.preparation import Pixels, Preparation
from ..core.reader import Data, open_data
from ..train.estimator import CHECK_IMAGES, Clusterer
from .checking import Graph, check_against_torch
from .tracing import trace
from .weights import centroids_bytes, load_model, weights_bytes


def export_model(
    model: Clusterer | StrPath, folder: StrPath, images: Data | None = None, *, replace: bool = False
) -> Manifest:
    """Export a fitted estimator, or a model folder again.

    The graph is checked on `images`, or on the sample of its training set that an estimator keeps.
    """
    check_destination(folder, replace)
    if isinstance(model, str | os.PathLike):
        if images is None:
            raise InputError("A model folder holds no images to check the export on. Give some.")
        trained = load_model(model)
    else:
        check_is_fitted(model, "model_")
        trained = model.model_
    (view,) = (copy.deepcopy(one).cpu() for one in trained.views)
    if images is None:
        assert isinstance(model, Clusterer)
        pixels = model.sample_
    else:
        pixels = open_data(images).prepared_sample(view.preparation, CHECK_IMAGES * view.preparation.batch_size)

    graph = trace(view).SerializeToString()
    check_against_torch(Graph(graph), view, pixels)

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
        views=[stored],
        checksums=checksums,
    )
    write_model(folder, manifest, files, replace)
    return manifest
