"""Bounds the bytes of messages that have partly come.

gRPC hands over only whole messages, and does not tell their size before. A read that is waiting
may be an idle stream or a huge upload. Its connection's count of bytes tells them apart.
"""

import asyncio
import sys
import time
from dataclasses import dataclass, field
from typing import Any

import grpc

from ..core.errors import DcspcError, LimitError, ServerError
from . import sockets
from .limits import MEBIBYTE, Limits

WINDOW_BYTES = MEBIBYTE  # what a caller can send of a message that is not being read
FRAMING_BYTES = 512  # a bound on a call's headers; a hundredth more covers frames and TLS
LOOK_EVERY_SECONDS = 0.01
STALLED_SECONDS = 30.0

Context = grpc.aio.ServicerContext[Any, Any]


@dataclass(slots=True, eq=False)
class _Read:
    task: "asyncio.Task[Any]"
    is_stream: bool
    is_anonymous: bool
    started: float
    refusal: DcspcError | None = None


@dataclass(slots=True)
class _Connection:
    reads: list[_Read] = field(default_factory=list)
    explained: int = 0  # of its bytes: those of whole messages, and those thrown away
    held: int = 0  # the rest, at the last look
    peer: sockets.Peer | None = None


class Arrivals:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._connections: dict[str, _Connection] = {}
        self._descriptors: dict[sockets.Peer, int] = {}
        self._waiting = 0
        self._is_crowded = asyncio.Event()

    async def read(self, context: Context, is_stream: bool, is_anonymous: bool) -> bytes | None:
        """None at the end of the caller's messages. Raises if this one is refused on its way."""
        task, connection = asyncio.current_task(), self._connection_of(context)
        assert task
        connection.reads.append(read := _Read(task, is_stream, is_anonymous, time.monotonic()))
        self._waiting += 1
        if self._could_overflow():
            self._is_crowded.set()
        message = None
        try:
            message = await context.read()
        except asyncio.CancelledError:
            if read.refusal and not task.uncancel():
                raise read.refusal from None
            raise
        finally:
            self._waiting -= 1
            if isinstance(message, bytes):
                connection.explained += len(message) + len(message) // 100 + FRAMING_BYTES
                connection.reads.remove(read)
            elif not read.refusal:
                self._measure(connection)
                self._drop(connection, read)
        return message if isinstance(message, bytes) else None

    def left_unread(self, context: Context) -> None:
        self._connection_of(context).explained += WINDOW_BYTES

    def end_streams_silent_for(self, seconds: float) -> None:
        for connection in self._connections.values():
            for read in list(connection.reads):
                if read.is_stream and time.monotonic() - read.started > seconds:
                    self._refuse(connection, read, ServerError("The server is stopping."))

    async def watch(self, port: int) -> None:
        if sys.platform != "linux":
            return
        while True:
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            if not self._could_overflow():
                self._is_crowded.clear()
                await self._is_crowded.wait()
                continue
            cutoff = time.monotonic() - LOOK_EVERY_SECONDS
            slow = {
                name: one
                for name, one in self._connections.items()
                if one.reads and one.reads[0].started < cutoff
            }
            if any(one.peer is None for one in slow.values()):
                self._descriptors = await asyncio.to_thread(sockets.connections_to, port)
                for name, one in slow.items():
                    one.peer = sockets.peer_of(name)
            for connection in slow.values():
                self._measure(connection)
            self._make_room(list(slow.values()))

    def _make_room(self, connections: list[_Connection]) -> None:
        """The newest large message gives way, so that older ones get through."""
        stalled = time.monotonic() - STALLED_SECONDS

        def claim_to_stay(read: _Read) -> tuple[bool, ...]:
            return not read.is_anonymous, read.is_stream or read.started > stalled

        while sum(one.held for one in connections) > self._limits.arriving_bytes:
            large = [one for one in connections if one.held > WINDOW_BYTES]
            reads = [(one, read) for one in large or connections for read in one.reads]
            if not reads:
                return
            connection, read = min(
                reads, key=lambda pair: (*claim_to_stay(pair[1]), -pair[1].started)
            )
            refusal = LimitError("Too many large requests are arriving at once. Try again shortly.")
            self._refuse(connection, read, refusal)

    def _refuse(self, connection: _Connection, read: _Read, refusal: DcspcError) -> None:
        self._drop(connection, read)
        read.refusal = refusal
        read.task.cancel()

    @staticmethod
    def _drop(connection: _Connection, read: _Read) -> None:
        """Its part of the connection's bytes is not known, so reads of one kind count the same."""
        share = connection.held // sum(one.is_stream == read.is_stream for one in connection.reads)
        connection.reads.remove(read)
        connection.held -= share
        connection.explained += share

    def _measure(self, connection: _Connection) -> None:
        peer, received = connection.peer, None
        if peer and peer in self._descriptors:
            received = sockets.bytes_received(self._descriptors[peer], peer)
        if received is None:
            connection.held = 0
            return
        most = len(connection.reads) * self._limits.message_bytes
        connection.held = min(max(0, received - connection.explained), most)
        connection.explained = received - connection.held

    def _could_overflow(self) -> bool:
        return self._waiting * self._limits.message_bytes > self._limits.arriving_bytes

    def _connection_of(self, context: Context) -> _Connection:
        name = context.peer()
        # The least recently used comes first, and is forgotten once it cannot still be open.
        known = self._connections.pop(name, None)
        connection = self._connections[name] = known or _Connection()
        if len(self._connections) > 2 * self._limits.connections:
            idle = (one for one, other in self._connections.items() if not other.reads)
            self._connections.pop(next(idle, name), None)
        return connection
