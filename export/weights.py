"""The torch side of a model folder: what `export` needs to run again."""

import io
from contextlib import suppress
from importlib import metadata
from typing import Any

import numpy as np
from safetensors.torch import load, save
from torch import Tensor, nn

from ..core.errors import ModelError
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, read_file, read_manifest
from ..core.model.spreading_file import read_spreading
from ..core.model.tree import read_tree
from ..train.engine.tensor_files import starting_with
from ..train.networks.head import Head
from ..train.networks.kinds import encoder_from, head_from
from ..train.networks.view_model import TrainedModel, ViewModel

HEAD, ENCODER, SCALING = "head.", "encoder.", "scaling."  # before their tensors' names


def weights_bytes(view: ViewModel) -> bytes:
    weights = {ENCODER + name: one for name, one in view.encoder.stored_weights().items()}
    weights |= view.head.state_dict(prefix=HEAD) | view.scaling.state_dict(prefix=SCALING)
    return save({name: one.cpu().contiguous() for name, one in weights.items()})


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


def check_loadable(folder: StrPath) -> None:
    """Refuse a model whose encoder the installed libraries cannot rebuild. A damaged one passes."""
    with suppress(ModelError):
        networks = [view.encoder.get("network", {}) for view in read_manifest(folder).views]
        if any(map(_may_have_changed, filter(None, networks))):
            load_model(folder)


def _may_have_changed(network: dict[str, Any]) -> bool:
    is_same = network.get("transformers_version") == metadata.version("transformers")
    return not is_same or network.get("model_type") == "timm_wrapper"


def load_model(folder: StrPath) -> TrainedModel:
    """Rebuild the torch modules from a model folder, with no network access."""
    manifest = read_manifest(folder)
    views = []
    for stored in manifest.views:
        tensors = load(read_file(folder, manifest, stored.weights))
        encoder = encoder_from(stored.encoder, starting_with(ENCODER, tensors))
        view = ViewModel(
            stored.name, stored.preparation, encoder, _head(stored.head, tensors, HEAD)
        )
        view.scaling.load_state_dict(starting_with(SCALING, tensors))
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
