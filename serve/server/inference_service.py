"""The Open Inference Protocol, for clients written for Triton, KServe or MLServer."""

from importlib import metadata

from ...core.errors import InputError, NotFoundError
from ...protos import inference_pb2 as pb
from .batcher import Batcher
from .call_guard import Call, Gate, Handler
from .inference_inputs import LENGTH, describe_inputs, unpack_inputs
from .live_model import LiveModel, Served
from .turns import Request

SERVICE = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"]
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
LONGEST_ID = 4096


class InferenceService:
    def __init__(self, name: str, model: LiveModel, batcher: Batcher) -> None:
        self._name, self._model, self._batcher = name, model, batcher

    def add_to(self, gate: Gate) -> None:
        methods: dict[str, Handler] = {
            "ServerLive": self._live,
            "ServerReady": self._ready,
            "ModelReady": self._model_ready,
            "ServerMetadata": self._metadata,
            "ModelMetadata": self._model_metadata,
            "ModelInfer": self._infer,
        }
        gate.serve(SERVICE, methods, ("ServerLive", "ServerReady"), f"inference.{SERVICE.name}")

    # The port opens after warm-up and closes first at shutdown, so to answer is to be ready.
    async def _live(self, call: Call) -> pb.ServerLiveResponse:
        await call.read()
        return pb.ServerLiveResponse(live=True)

    async def _ready(self, call: Call) -> pb.ServerReadyResponse:
        await call.read()
        return pb.ServerReadyResponse(ready=True)

    async def _model_ready(self, call: Call) -> pb.ModelReadyResponse:
        request = await call.read()
        current = request.version in ("", self._model.current.revision)
        return pb.ModelReadyResponse(ready=request.name == self._name and current)

    async def _metadata(self, call: Call) -> pb.ServerMetadataResponse:
        await call.read()
        return pb.ServerMetadataResponse(name="dcspc", version=metadata.version("dcspc"))

    async def _model_metadata(self, call: Call) -> pb.ModelMetadataResponse:
        request = await call.read()
        served = self._served(request.name, request.version)
        width = sum(view.embedding_size for view in served.labeler.manifest.views)
        tensor = pb.ModelMetadataResponse.TensorMetadata
        shapes = {name: [-1] for name in ALL_OUTPUTS} | {"embedding": [-1, width]}
        return pb.ModelMetadataResponse(
            name=self._name,
            versions=[served.revision],
            platform="onnx_onnxv1",
            inputs=describe_inputs(served.labeler.intake),
            outputs=[
                tensor(name=one, datatype=kind, shape=shapes[one])
                for one, kind in ALL_OUTPUTS.items()
            ],
        )

    async def _infer(self, call: Call) -> pb.ModelInferResponse:
        request = await call.read()
        served = self._served(request.model_name, request.model_version)
        wanted = list(dict.fromkeys(output.name for output in request.outputs) or OUTPUTS)
        if not ALL_OUTPUTS.keys() >= set(wanted):
            raise InputError(f"An output is unknown. The model has {', '.join(ALL_OUTPUTS)}.")
        items = unpack_inputs(request, served.labeler.intake, call.gate.limits)
        if len(request_id := request.id) > LONGEST_ID:
            raise InputError(f"The request's id is over {LONGEST_ID} characters. Shorten it.")
        del request  # the items are a copy
        asked = "embedding" in wanted, not ON_REQUEST.keys().isdisjoint(wanted)
        labels = await self._batcher.submit_only(
            call.account, Request(served.labeler, items, *asked)
        )
        reply = pb.ModelInferResponse(
            model_name=self._name,
            model_version=served.revision,
            id=request_id,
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
        if version and version not in self._model.ever_served:
            raise NotFoundError("That version was never served here. Leave the version out.")
        return self._model.get(version)


def _pack_texts(texts: list[str]) -> bytes:
    return b"".join(LENGTH.pack(len(text)) + text for text in map(str.encode, texts))
