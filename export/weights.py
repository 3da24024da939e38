"""The torch side of a model folder: what `export` needs to run again."""

import io
from typing import Any

import numpy as np
from safetensors.torch import load, save
from torch import Tensor, nn

from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, read_file, read_manifest
from ..core.model.spreading_file import read_spreading
from ..core.model.tree import read_tree
from ..train.networks.head import Head
from ..train.networks.kinds import encoder_from, head_from
from ..train.networks.view_model import TrainedModel, ViewModel

HEAD = "head."  # before its tensors' names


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


def load_heads(folder: StrPath, manifest: Manifest) -> list[Head]:
    """Without the encoders, which may take seconds to build."""
    return [
        _head(view.head, load(read_file(folder, manifest, view.weights)), HEAD)
        for view in manifest.views
    ]


def heads_bytes(heads: list[Head]) -> bytes:
    return save({name: one.contiguous() for name, one in nn.ModuleList(heads).state_dict().items()})


def heads_from(configs: list[dict[str, Any]], content: bytes) -> list[Head]:
    return [_head(config, load(content), f"{view}.") for view, config in enumerate(configs)]


def _head(config: dict[str, Any], tensors: dict[str, Tensor], prefix: str) -> Head:
    head = head_from(config)
    head.load_state_dict({name: tensors[prefix + name] for name in head.state_dict()})
    return head


def load_model(folder: StrPath) -> TrainedModel:
    """Rebuild the torch modules from a model folder, with no network access."""
    manifest = read_manifest(folder)
    views = []
    for stored in manifest.views:
        view = ViewModel(
            stored.name,
            stored.preparation,
            encoder_from(stored.encoder),
            head_from(stored.head),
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
        spreading=read_spreading(folder, manifest),
        tree=read_tree(folder, manifest),
    )
