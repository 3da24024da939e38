"""A frozen encoder's graph, from pixels to features. Tracing is slow, so the store keeps it."""

import copy
from contextlib import suppress
from importlib import metadata
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from ...core.cache import code_key
from ...core.errors import ModelError
from ...core.inputs.intake import AnyPreparation
from ...core.machine import usable_cores
from ...core.model.feature_store import FeatureStore
from ...core.model.runtime import Runtime
from ...core.model.stored_encoder import FEATURES
from ..data.scaling import to_signed
from ..devices import computing
from .dinov2_graph import dinov2_graph, is_dinov2
from .pretrained import PretrainedEncoder
from .tracing import trace

LARGEST_GRAPH = 2**31  # bytes, in protobuf
TOLERANCE = 2e-3  # between onnxruntime and torch

_TRACED_BY = ("torch", "transformers", "onnx", "onnxscript")
_in_use: WeakKeyDictionary[PretrainedEncoder, bytes] = WeakKeyDictionary()  # from fit to export


class PixelsToFeatures(nn.Module):
    def __init__(self, encoder: PretrainedEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.encoder.features(to_signed(pixels).to(self.encoder.mean.dtype)).float()


def frozen_graph(encoder: PretrainedEncoder, preparation: AnyPreparation) -> bytes:
    """In fp32."""
    if encoder not in _in_use:
        _in_use[encoder] = _made(encoder, preparation)
    return _in_use[encoder]


def _made(encoder: PretrainedEncoder, preparation: AnyPreparation) -> bytes:
    if sum(one.nbytes for one in encoder.state_dict().values()) >= LARGEST_GRAPH:
        raise ModelError("The encoder's weights are over the 2 GiB that an ONNX file holds.")
    if is_dinov2(encoder):
        with suppress(AttributeError, ValueError):  # transformers has rearranged its modules
            return dinov2_graph(encoder, preparation.shape).SerializeToString()
    libraries = _TRACED_BY + ("timm",) * ("pretrained_cfg" in encoder.config["network"])
    maker = str(
        [code_key("train.networks", "train.data"), *map(metadata.version, libraries)]
    ).encode()
    store, key = FeatureStore(), f"{encoder.fingerprint()} {preparation.shape}".encode()
    if not (graph := store.get(maker, [key]).get(key)):
        graph = _traced(PixelsToFeatures(copy.deepcopy(encoder).cpu()), preparation)
        store.put(maker, {key: graph})
    return graph


def _traced(network: PixelsToFeatures, preparation: AnyPreparation) -> bytes:
    graph = trace(network, preparation, FEATURES).SerializeToString()
    pixels = np.random.default_rng(0).integers(0, 256, (3, *preparation.shape), np.uint8)
    got = Runtime(graph, preparation, "cpu", usable_cores()).run(pixels, [FEATURES])[FEATURES]
    with torch.no_grad(), computing():
        if not np.abs(got - network(torch.from_numpy(pixels)).numpy()).max() <= TOLERANCE:
            raise ModelError(
                "The encoder's ONNX graph differs from torch's. "
                "Upgrade torch, onnxscript and onnxruntime, or choose another --encoder."
            )
    return graph
