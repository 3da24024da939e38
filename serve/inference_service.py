"""The Open Inference Protocol, for clients written for Triton, KServe or MLServer."""

import struct
from importlib import metadata
from math import prod
from typing import Any

import grpc
import numpy as np

from ..core.errors import InputError, NotFoundError
from ..core.preparation import Items
from ..protos import inference_pb2 as pb
from .batcher import Batcher
from .gate import Gate, Handler
from .limits import Limits
from .live_model import LiveModel, Served
from .messages import unpack_pixels

SERVICE_NAME = "inference.GRPCInferenceService"
OUTPUTS = {
    "cluster": "INT64",
    "name": "BYTES",
    "confidence": "FP32",
    "outlier_score": "FP32",
    "outlier": "BOOL",
    "error": "BYTES",
    "embedding": "FP32",
}

_LENGTH = struct.Struct("<I")  # before each element of a raw BYTES tensor


class InferenceService:
    def __init__(self, name: str, model: LiveModel, batcher: Batcher, gate: Gate) -> None:
        self._name, self._model, self._batcher, self._gate = name, model, batcher, gate

    def add_to(self, server: grpc.aio.Server) -> None:
        methods: dict[str, Handler] = {
            "ServerLive": self._live,
            "ServerReady": self._ready,
            "ModelReady": self._model_ready,
            "ServerMetadata": self._metadata,
            "ModelMetadata": self._model_metadata,
            "ModelInfer": self._infer,
        }
        handlers: dict[str, Any] = {
            method: grpc.unary_unary_rpc_method_handler(
                self._gate.unary(method, handle, is_probe=method in ("ServerLive", "ServerReady")),
                getattr(pb, f"{method}Request").FromString,
                getattr(pb, f"{method}Response").SerializeToString,
            )
            for method, handle in methods.items()
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE_NAME, handlers)]
        )

    # The port opens after warm-up and closes first at shutdown, so to answer is to be ready.
    async def _live(self, request: pb.ServerLiveRequest) -> pb.ServerLiveResponse:
        return pb.ServerLiveResponse(live=True)

    async def _ready(self, request: pb.ServerReadyRequest) -> pb.ServerReadyResponse:
        return pb.ServerReadyResponse(ready=True)

    async def _model_ready(self, request: pb.ModelReadyRequest) -> pb.ModelReadyResponse:
        current = request.version in ("", self._model.current.revision)
        return pb.ModelReadyResponse(ready=request.name == self._name and current)

    async def _metadata(self, request: pb.ServerMetadataRequest) -> pb.ServerMetadataResponse:
        return pb.ServerMetadataResponse(name="dcspc", version=metadata.version("dcspc"))

    async def _model_metadata(self, request: pb.ModelMetadataRequest) -> pb.ModelMetadataResponse:
        served = self._served(request.name, request.version)
        view = served.labeler.manifest.views[0]
        tensor = pb.ModelMetadataResponse.TensorMetadata
        shapes = {name: [-1] for name in OUTPUTS} | {"embedding": [-1, view.embedding_size]}
        return pb.ModelMetadataResponse(
            name=self._name,
            versions=[served.revision],
            platform="onnxruntime_onnx",
            inputs=[
                tensor(name="images", datatype="UINT8", shape=[-1, *view.preparation.shape]),
                tensor(name="files", datatype="BYTES", shape=[-1]),
            ],
            outputs=[tensor(name=one, datatype=OUTPUTS[one], shape=shapes[one]) for one in OUTPUTS],
        )

    async def _infer(self, request: pb.ModelInferRequest) -> pb.ModelInferResponse:
        served = self._served(request.model_name, request.model_version)
        wanted = list(dict.fromkeys(output.name for output in request.outputs) or OUTPUTS)
        if not OUTPUTS.keys() >= set(wanted):
            raise InputError(f"An output is unknown. The model has {', '.join(OUTPUTS)}.")
        items = unpack_input(request, self._batcher.limits)
        labels = await self._batcher.submit(served.labeler, items, "embedding" in wanted)
        reply = pb.ModelInferResponse(
            model_name=self._name,
            model_version=served.revision,
            id=request.id,
            parameters={"model_id": pb.InferParameter(string_param=labels.model_id)},
        )
        for name in wanted:
            column = getattr(labels, name)
            is_text = isinstance(column, list)
            shape = [len(column)] if is_text else column.shape
            reply.outputs.add(name=name, datatype=OUTPUTS[name], shape=shape)
            reply.raw_output_contents.append(_pack_texts(column) if is_text else column.tobytes())
        return reply

    def _served(self, name: str, version: str) -> Served:
        if name != self._name:
            raise NotFoundError(f"This server has one model, {self._name!r}. Ask for that name.")
        return self._model.get(version)


def unpack_input(request: pb.ModelInferRequest, limits: Limits) -> Items:
    if len(request.inputs) != 1 or len(request.raw_input_contents) > 1:
        raise InputError("Send exactly one input: `images` as UINT8, or `files` as BYTES.")
    tensor, raw = request.inputs[0], next(iter(request.raw_input_contents), None)
    shape = tensor.shape[:5]
    if raw is not None and tensor.HasField("contents"):
        raise InputError("The input has both raw and typed contents. Send one of them.")
    if tensor.datatype == "UINT8":
        if raw is None:
            values = np.array(tensor.contents.uint_contents, np.uint32)
            if values.max(initial=0) > 255:
                raise InputError("The UINT8 input has values above 255. Scale them to 0..255.")
            raw = values.astype(np.uint8).tobytes()
        return unpack_pixels(raw, [*shape, 1] if len(shape) == 3 else shape)
    if tensor.datatype != "BYTES":
        raise InputError("The input's datatype is not served. Send UINT8 pixels or BYTES files.")
    if len(shape) not in (1, 2) or shape[0] < 0 or prod(shape) != shape[0]:
        raise InputError(f"Files cannot have the shape {shape}. Send [N] or [N, 1].")
    limits.check_count(shape[0])
    files = list(tensor.contents.bytes_contents) if raw is None else _unpack_files(raw, shape[0])
    if len(files) != shape[0]:
        raise InputError(f"The contents are not the {shape[0]} files that the shape announces.")
    return files


def _unpack_files(raw: bytes, announced: int) -> list[bytes]:
    files: list[bytes] = []
    end = 0
    while end + _LENGTH.size <= len(raw) and len(files) < announced:
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        files.append(raw[start:end])
    if end != len(raw):
        raise InputError("The BYTES input is malformed. Put a 4-byte length before each file.")
    return files


def _pack_texts(texts: list[str]) -> bytes:
    return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, texts))
