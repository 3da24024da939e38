"""AssignStream. It reads ahead of its replies, so that one caller's messages can share a batch."""

import asyncio
import time
from typing import NamedTuple

from ...core.model.labels import Labels
from ..wire.messages import pack_labels, unpack_input
from .backlog import SMALL_BYTES
from .batcher import Batcher
from .call_guard import Call
from .live_model import LiveModel, Served
from .turns import Caller, Request

# A stream is read no further ahead than this; gRPC then holds the sender back.
AHEAD_MESSAGES = 256
AHEAD_BYTES = 8 * 2**20


class _Pending(NamedTuple):
    labels: "asyncio.Future[Labels]"
    cost: int
    arrived: float


class Stream:
    """Each message is handled in a call of its own, so that an idle stream holds on to none."""

    def __init__(self, call: Call, model: LiveModel, batcher: Batcher) -> None:
        self._call, self._model, self._batcher = call, model, batcher
        self._caller, self._account = Caller(is_stream=True), call.account
        self._served: Served | None = None
        self._pending: asyncio.Queue[_Pending | None] = asyncio.Queue()
        self._has_shrunk = asyncio.Event()

    async def answer(self) -> None:
        reading = asyncio.create_task(self._read_all())
        try:
            while await self._reply():
                pass
            await reading  # a bad message ends the stream, after the replies to those before it
        finally:
            reading.cancel()
            while not self._pending.empty():
                if pending := self._pending.get_nowait():
                    pending.labels.cancel()

    async def _read_all(self) -> None:
        try:
            while cost := await self._read():
                while self._pending.qsize() >= AHEAD_MESSAGES or self._account.held > AHEAD_BYTES:
                    self._has_shrunk.clear()
                    await self._has_shrunk.wait()
                await self._account.room_for(cost)  # the next is likely to be as large
        finally:
            self._pending.put_nowait(None)

    async def _read(self) -> int:
        """The message's cost, or 0 after the last."""
        if (message := await self._call.read()) is None:
            return 0
        arrived = time.perf_counter()
        self._served = self._served or self._model.get(message.revision)
        labeler = self._served.labeler
        items = unpack_input(message, labeler.intake, self._call.gate.limits)
        request = Request(labeler, items, message.embeddings, message.runner_up)
        del message
        await self._account.wait_and_take(cost := request.cost)
        labels = self._batcher.submit(self._caller, request)
        for_reply = cost
        if cost > SMALL_BYTES // 16:  # a reply may wait long for its reader, without its images
            for_reply = request.other_bytes
            labels.add_done_callback(lambda _: self._give_back(cost - for_reply))
        self._pending.put_nowait(_Pending(labels, for_reply, arrived))
        return cost

    async def _reply(self) -> bool:
        if not (pending := await self._pending.get()):
            return False
        await self._call.write(pack_labels(await pending.labels))
        self._give_back(pending.cost)
        self._call.gate.metrics.request("AssignStream", "OK", time.perf_counter() - pending.arrived)
        return True

    def _give_back(self, cost: int) -> None:
        self._account.give_back(cost)
        self._has_shrunk.set()
