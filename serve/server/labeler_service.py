"""The dcspc.v1.Labeler service."""

from typing import Any

from ...core.inputs.graphs import GraphPreparation
from ...core.inputs.intake import AnyPreparation
from ...protos import labeler_pb2 as pb
from ..wire.graph_messages import graph_preparation
from ..wire.messages import pack_labels, pack_vectors, unpack_input
from .batcher import Batcher
from .call_guard import Call, Gate, Handler
from .live_model import LiveModel
from .streaming import Stream
from .turns import Request

SERVICE = pb.DESCRIPTOR.services_by_name["Labeler"]


class LabelerService:
    def __init__(self, model: LiveModel, batcher: Batcher) -> None:
        self._model, self._batcher = model, batcher

    def add_to(self, gate: Gate) -> None:
        handlers: dict[str, Handler] = {
            "Assign": self._assign,
            "AssignStream": lambda call: Stream(call, self._model, self._batcher).answer(),
            "Embed": self._embed,
            "Describe": self._describe,
        }
        gate.serve(SERVICE, handlers)

    async def _assign(self, call: Call) -> pb.AssignReply:
        message = await call.read()
        labeler = self._model.get(message.revision).labeler
        items = unpack_input(message, labeler.intake, call.gate.limits)
        request = Request(labeler, items, message.embeddings, message.runner_up)
        del message  # the items are a copy
        return pack_labels(await self._batcher.submit_only(call.account, request))

    async def _embed(self, call: Call) -> pb.EmbedReply:
        message = await call.read()
        labeler = self._model.get(message.revision).labeler
        items = unpack_input(message, labeler.intake, call.gate.limits)
        del message
        labels = await self._batcher.submit_only(
            call.account, Request(labeler, items, embeddings=True)
        )
        return pb.EmbedReply(
            model_id=labels.model_id,
            revision=labels.revision,
            embeddings=pack_vectors(labels.embedding),
            error=labels.error if any(labels.error) else None,
        )

    async def _describe(self, call: Call) -> pb.DescribeReply:
        served = self._model.get((await call.read()).revision)
        manifest = served.labeler.manifest
        graph = graph_preparation(served.labeler.intake)
        views = [
            pb.DescribeReply.View(
                name=view.name,
                embedding_size=view.embedding_size,
                **_input_sizes(view.preparation),
            )
            for view in manifest.views
        ]
        return pb.DescribeReply(
            model_id=manifest.model_id,
            revision=served.revision,
            method=manifest.method,
            n_clusters=manifest.n_clusters,
            names=manifest.names,
            views=views,
            outlier_threshold=manifest.outlier_threshold,
            device=served.labeler.device,
            max_message_bytes=call.gate.limits.message_bytes,
            max_images=call.gate.limits.images,
            manifest_json=manifest.to_bytes().decode(),
            edges=list(graph.used_edges) if graph else None,
            max_nodes=call.gate.limits.nodes if graph else None,
        )


def _input_sizes(preparation: AnyPreparation) -> dict[str, Any]:
    if isinstance(preparation, GraphPreparation):
        return {"vector_size": preparation.features.size}
    if preparation.kind == "vector":
        return {"vector_size": preparation.size}
    return dict(zip(("height", "width", "channels"), preparation.input_shape, strict=True))
