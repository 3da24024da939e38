"""The dcspc.v1.Labeler service."""

import asyncio
import time
from collections.abc import AsyncIterator
from types import SimpleNamespace
from typing import Any

import grpc

from ..core.intake import AnyPreparation
from ..core.labels import Labels
from ..protos import labeler_pb2 as pb
from ..protos.labeler_pb2_grpc import add_LabelerServicer_to_server
from .batcher import Batcher, cost_of
from .gate import Context, Gate
from .live_model import LiveModel
from .messages import pack_labels, pack_vectors, unpack_views

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["Labeler"].full_name

# A stream is read no further ahead of its replies than this; gRPC then holds the sender back.
STREAM_AHEAD_MESSAGES = 256
STREAM_AHEAD_BYTES = 8 * 2**20

_Pending = tuple["asyncio.Future[Labels]", int, float, bool]  # its cost, start and `runner_up`


class LabelerService:
    def __init__(self, model: LiveModel, batcher: Batcher, gate: Gate) -> None:
        self._model, self._batcher, self._gate = model, batcher, gate

    def add_to(self, server: grpc.aio.Server) -> None:
        handlers = SimpleNamespace(
            Assign=self._gate.unary("Assign", self._assign),
            AssignStream=self._assign_stream,
            Embed=self._gate.unary("Embed", self._embed),
            Describe=self._gate.unary("Describe", self._describe),
        )
        add_LabelerServicer_to_server(handlers, server)  # type: ignore[no-untyped-call]

    async def _assign(self, request: pb.AssignRequest) -> pb.AssignReply:
        served = self._model.get(request.revision)
        items = unpack_views(request.views, served.labeler.intake, self._batcher.limits)
        labels = await self._batcher.submit(served.labeler, items, request.embeddings)
        return pack_labels(labels, request.runner_up)

    async def _embed(self, request: pb.EmbedRequest) -> pb.EmbedReply:
        served = self._model.get(request.revision)
        items = unpack_views(request.views, served.labeler.intake, self._batcher.limits)
        labels = await self._batcher.submit(served.labeler, items, embeddings=True)
        return pb.EmbedReply(
            model_id=labels.model_id,
            revision=served.revision,
            embeddings=pack_vectors(labels.embedding),
            error=labels.error if any(labels.error) else None,
        )

    async def _describe(self, request: pb.DescribeRequest) -> pb.DescribeReply:
        served = self._model.get(request.revision)
        manifest = served.labeler.manifest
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
            max_message_bytes=self._batcher.limits.message_bytes,
            max_images=self._batcher.limits.images,
            manifest_json=manifest.to_bytes().decode(),
        )

    async def _assign_stream(self, requests: AsyncIterator[Any], context: Context) -> None:
        started = time.perf_counter()
        stream = _Stream(self._model, self._batcher)
        reading = None
        try:
            self._gate.check_token(context)
            reading = asyncio.create_task(stream.read(requests))
            while pending := await stream.pending.get():
                labels, cost, arrived, runner_up = pending
                await context.write(pack_labels(await labels, runner_up))
                stream.replied(cost)
                self._gate.metrics.request("AssignStream", "OK", time.perf_counter() - arrived)
            await reading  # a bad message ends the stream, after the replies to those before it
        except (Exception, asyncio.CancelledError) as error:
            if reading:
                reading.cancel()
            stream.abandon()
            await self._gate.fail("AssignStream", error, context, started)


def _input_sizes(preparation: AnyPreparation) -> dict[str, Any]:
    if preparation.kind == "vector":
        return {"vector_size": preparation.size}
    return dict(zip(("height", "width", "channels"), preparation.input_shape, strict=True))


class _Stream:
    """Reads ahead of the replies, so that one caller's messages can share a batch."""

    def __init__(self, model: LiveModel, batcher: Batcher) -> None:
        self._model, self._batcher = model, batcher
        self.pending: asyncio.Queue[_Pending | None] = asyncio.Queue()
        self._bytes_ahead = 0
        self._replied = asyncio.Event()

    async def read(self, requests: AsyncIterator[pb.AssignRequest]) -> None:
        served = None
        try:
            async for request in requests:
                arrived = time.perf_counter()
                served = served or self._model.get(request.revision)
                items = unpack_views(request.views, served.labeler.intake, self._batcher.limits)
                cost = cost_of(items)
                while not self._batcher.has_room(cost):  # a stream waits where a call is refused
                    await asyncio.sleep(0.01)
                labels = self._batcher.submit(served.labeler, items, request.embeddings)
                self._bytes_ahead += cost
                self.pending.put_nowait((labels, cost, arrived, request.runner_up))
                while self._is_far_ahead():
                    self._replied.clear()
                    await self._replied.wait()
        finally:
            self.pending.put_nowait(None)

    def replied(self, cost: int) -> None:
        self._bytes_ahead -= cost
        self._replied.set()

    def abandon(self) -> None:
        while not self.pending.empty():
            if pending := self.pending.get_nowait():
                pending[0].cancel()

    def _is_far_ahead(self) -> bool:
        return (
            self.pending.qsize() >= STREAM_AHEAD_MESSAGES or self._bytes_ahead > STREAM_AHEAD_BYTES
        )
