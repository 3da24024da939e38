"""`Client` for asyncio. Files are read and images prepared off the event loop."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import Any, Self

import grpc
import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError, ModelChangedError
from ...core.inputs.images import Item, Sample
from ...core.model.labels import Labels
from ...core.model.manifest import Manifest
from ...core.sources.one_pass import open_for_one_pass
from ...core.sources.reader import Data, open_data
from ...protos import labeler_pb2 as pb
from ..interface import embeddings_of
from .connection import Attempts
from .packing import Packer, Parcel
from .sync_client import IN_FLIGHT, ClientBase


class AsyncClient(ClientBase):
    _api = grpc.aio

    async def manifest(self) -> Manifest:
        return (await self._describe()).manifest

    async def label(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False
    ) -> Labels:
        source = await asyncio.to_thread(open_data, images)
        try:
            parts = [
                part
                async for part in self.stream(source, embeddings=embeddings, runner_up=runner_up)
            ]
        except ModelChangedError:
            parts = [
                part
                async for part in self.stream(source, embeddings=embeddings, runner_up=runner_up)
            ]
        return Labels.join(parts)

    async def embed(self, images: Data) -> NDArray[np.float32]:
        return embeddings_of(await self.label(images, embeddings=True))

    async def stream(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False
    ) -> AsyncIterator[Labels]:
        source = await asyncio.to_thread(open_for_one_pass, images)
        packer = self._packer or await self._describe()
        while True:  # the first reply shows whether the model is still the one packed for
            parcels = packer.parcels(source, embeddings, runner_up)
            try:
                first = await asyncio.to_thread(parcels.__next__)
                reply = await self._call(self._stub.Assign, first)
            except InputError:  # which may be one only for the model that was replaced
                if packer.revision == (packer := await self._describe()).revision:
                    raise
                continue
            if reply.revision == packer.revision:
                break
            packer = await self._describe()
        yield packer.labels(first, reply)

        async def send(parcel: Parcel) -> Labels:
            parcel.request.revision = packer.revision
            return packer.labels(parcel, await self._call(self._stub.Assign, parcel))

        pending: deque[asyncio.Task[Labels]] = deque()
        try:
            while parcel := await asyncio.to_thread(lambda: next(parcels, None)):
                pending.append(asyncio.create_task(send(parcel)))
                if len(pending) >= IN_FLIGHT:
                    yield await pending.popleft()
            while pending:
                yield await pending.popleft()
        finally:
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    async def feed(
        self,
        images: AsyncIterable[Item | Sample],
        *,
        embeddings: bool = False,
        runner_up: bool = False,
    ) -> AsyncIterator[Labels]:
        packer = await self._describe()
        sent: deque[Parcel] = deque()
        failures: list[Exception] = []

        async def requests() -> AsyncIterator[Parcel]:
            number = 0
            try:
                async for item in images:
                    parcel = await asyncio.to_thread(
                        packer.parcel_of_one, number, item, embeddings, runner_up
                    )
                    sent.append(parcel)
                    yield parcel
                    number += 1
            except Exception as error:  # gRPC would swallow it
                failures.append(error)

        replies = self._stub.AssignStream(requests(), metadata=self._connection.metadata)
        try:
            async for reply in replies:
                yield packer.labels(sent.popleft(), reply)
        except grpc.RpcError as failure:
            raise self._connection.error(failure) from None
        finally:
            replies.cancel()
        if failures:
            raise failures[0]

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _describe(self) -> Packer:
        return self._learn(await self._call(self._stub.Describe, pb.DescribeRequest()))

    async def _call(self, method: Callable[..., Any], request: object) -> Any:
        attempts = Attempts(self._connection)
        while True:
            try:
                return await method(request, **attempts.options)
            except grpc.RpcError as failure:
                await asyncio.sleep(attempts.pause_after(failure))
