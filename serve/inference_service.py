"""The Open Inference Protocol, for clients written for Triton, KServe or MLServer."""

from importlib import metadata
from typing import Any

import grpc

from ..core.errors import InputError, NotFoundError
from ..protos import inference_pb2 as pb
from .batcher import Batcher
from .gate import Gate, Handler
from .inference_inputs import LENGTH, describe_inputs, unpack_inputs
from .live_model import LiveModel, Served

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
ON_REQUEST = {"runner_up": "INT64", "runner_up_score": "FP32"}
ALL_OUTPUTS = OUTPUTS | ON_REQUEST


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
        width = sum(view.embedding_size for view in served.labeler.manifest.views)
        tensor = pb.ModelMetadataResponse.TensorMetadata
        shapes = {name: [-1] for name in ALL_OUTPUTS} | {"embedding": [-1, width]}
        return pb.ModelMetadataResponse(
            name=self._name,
            versions=[served.revision],
            platform="onnxruntime_onnx",
            inputs=describe_inputs(served.labeler.intake),
            outputs=[
                tensor(name=one, datatype=kind, shape=shapes[one])
                for one, kind in ALL_OUTPUTS.items()
            ],
        )

    async def _infer(self, request: pb.ModelInferRequest) -> pb.ModelInferResponse:
        served = self._served(request.model_name, request.model_version)
        wanted = list(dict.fromkeys(output.name for output in request.outputs) or OUTPUTS)
        if not ALL_OUTPUTS.keys() >= set(wanted):
            raise InputError(f"An output is unknown. The model has {', '.join(ALL_OUTPUTS)}.")
        items = unpack_inputs(request, served.labeler.intake, self._batcher.limits)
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
            reply.outputs.add(name=name, datatype=ALL_OUTPUTS[name], shape=shape)
            reply.raw_output_contents.append(_pack_texts(column) if is_text else column.tobytes())
        return reply

    def _served(self, name: str, version: str) -> Served:
        if name != self._name:
            raise NotFoundError(f"This server has one model, {self._name!r}. Ask for that name.")
        return self._model.get(version)


def _pack_texts(texts: list[str]) -> bytes:
    return b"".join(LENGTH.pack(len(text)) + text for text in map(str.encode, texts))
