"""The torch side of a model folder: what `export` needs to run again."""

import io

import numpy as np
from safetensors.torch import load, save

from ..core.model.model_folder import StrPath, read_file, read_manifest
from ..train.networks.head import Head
from ..train.networks.kinds import encoder_from
from ..train.networks.view_model import TrainedModel, ViewModel


def weights_bytes(view: ViewModel) -> bytes:
    return save({name: value.cpu().contiguous() for name, value in view.state_dict().items()})


def centroids_bytes(head: Head) -> bytes:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        centroids=head.centroids.cpu().numpy(),
        cluster=head.centroid_cluster.cpu().numpy(),
        bias=head.bias.cpu().numpy(),
    )
    return buffer.getvalue()


def load_model(folder: StrPath) -> TrainedModel:
    """Rebuild the torch modules from a model folder, with no network access."""
    manifest = read_manifest(folder)
    views = []
    for stored in manifest.views:
        view = ViewModel(
            stored.name,
            stored.preparation,
            encoder_from(stored.encoder),
            Head(**stored.head),
        )
        view.load_state_dict(load(read_file(folder, manifest, stored.weights)))
        views.append(view)
    return TrainedModel(
        views=views,
        method=manifest.method,
        settings=manifest.settings,
        seed=manifest.seed,
        cluster_sizes=manifest.cluster_sizes,
        names=manifest.names,
        outlier_threshold=manifest.outlier_threshold,
    )
