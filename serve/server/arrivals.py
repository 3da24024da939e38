"""Bounds the bytes of messages that have partly come.

gRPC hands over only whole messages, and does not tell their size before. A read that is waiting
may be an idle stream or a huge upload. Its connection's count of bytes tells them apart.
"""

import asyncio
import sys
import time
from dataclasses import dataclass, field
from itertools import filterfalse
from operator import attrgetter
from typing import Any

import grpc

from ...core.errors import DcspcError, LimitError, ServerError
from ...core.machine import MEBIBYTE
from ..wire.access import STOPPING
from ..wire.limits import Limits
from . import sockets

WINDOW_BYTES = MEBIBYTE  # what a caller can send of a message that is not being read
FRAMING_BYTES = 512  # a bound on a call's headers; a hundredth more covers frames and TLS
CHATTER_BYTES = 2**16  # pings and the like, which are no part of a message
LOOK_EVERY_SECONDS = 0.01
IDLE_A_LOOK = 3
STALLED_SECONDS = 30.0
UPLOAD_SECONDS, ANONYMOUS_SECONDS = 300.0, 5.0
HUGE_BYTES = 9 * MEBIBYTE  # a `Client` sends more only for a single file
HUGE_BYTES_A_SECOND = 200 * MEBIBYTE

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
    name: str
    reads: list[_Read] = field(default_factory=list)
    explained: int = 0  # of its bytes: those of whole messages, and those thrown away
    held: int = 0  # the rest, at the last look
    large_since: float = 0.0  # when it last held little, or finished a message
    looked_at: float = 0.0
    descriptor: int | None = None

    def is_idle(self) -> bool:
        return self.held <= WINDOW_BYTES and self.reads[-1].is_stream


class Arrivals:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._connections: dict[str, _Connection] = {}
        self._waiting = self._in_line = 0  # reads, and bytes of whole messages
        self._next_turn = self._last_ordinary = 0.0
        self.last_large = 0.0  # when a large message came, or part of one
        self._is_crowded = asyncio.Event()

    async def read(
        self, context: Context, peer: str, is_stream: bool, is_anonymous: bool
    ) -> bytes | None:
        """None at the end of the caller's messages. Raises if this one is refused on its way."""
        task, connection = asyncio.current_task(), self._connection_of(peer)
        assert task
        connection.reads.append(read := _Read(task, is_stream, is_anonymous, time.monotonic()))
        self._waiting += 1
        if self._could_overflow():
            self._is_crowded.set()
        message = None
        try:
            # gRPC never frees a message that comes whole after its read was cancelled.
            message = await asyncio.shield(context.read())
        except asyncio.CancelledError:
            if read.refusal and not task.uncancel():
                raise read.refusal from None
            raise
        finally:
            self._waiting -= 1
            if isinstance(message, bytes):
                connection.explained += len(message) + len(message) // 100 + FRAMING_BYTES
                connection.reads.remove(read)
                connection.large_since = time.monotonic()
            elif not read.refusal:
                self._measure(connection)
                self._drop(connection, read)
        if not isinstance(message, bytes):
            return None
        if len(message) > WINDOW_BYTES:
            self.last_large = time.monotonic()
        if len(message) > HUGE_BYTES:
            await self._take_turn(len(message))
        elif not is_anonymous:
            self._last_ordinary = time.monotonic()
        return message

    def left_unread(self, peer: str) -> None:
        self._connection_of(peer).explained += WINDOW_BYTES

    def end_streams_silent_for(self, seconds: float, port: int) -> None:
        reading = [one for one in self._connections.values() if one.reads]
        if sys.platform == "linux":
            self._look_at(reading, port)
        for connection in reading:
            for read in list(connection.reads):
                is_silent = time.monotonic() - read.started > seconds
                if read.is_stream and is_silent and connection.held < CHATTER_BYTES:
                    self._refuse(connection, read, ServerError(STOPPING))

    async def end_overdue_calls(self) -> None:
        """Or calls that never send their request would use up the limit on calls."""
        while True:
            await asyncio.sleep(1)
            for connection in self._connections.values():
                for read in list(connection.reads):
                    allowed = ANONYMOUS_SECONDS if read.is_anonymous else UPLOAD_SECONDS
                    if not read.is_stream and time.monotonic() - read.started > allowed:
                        late = LimitError(f"The request did not come within {allowed:g} s.")
                        self._refuse(connection, read, late)

    async def watch(self, port: int) -> None:
        if sys.platform != "linux":
            return
        last_look = 0.0
        while True:
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            if not self._could_overflow():
                self._is_crowded.clear()
                await self._is_crowded.wait()
                continue
            reading = [one for one in self._connections.values() if one.reads]
            slow = [one for one in reading if one.reads[0].started < last_look]
            self._look_at(slow, port)
            self._make_room(slow, last_look)
            last_look = time.monotonic()

    def _look_at(self, connections: list[_Connection], port: int) -> None:
        """Idle streams are many, so only a few are looked at, unless one of them has woken."""
        if unknown := [one for one in connections if one.descriptor is None]:
            descriptors = sockets.connections_to(port)
            for one in unknown:
                one.descriptor = descriptors.get(sockets.peer_of(one.name))
        idle = sorted(filter(_Connection.is_idle, connections), key=attrgetter("looked_at"))
        for one in [*filterfalse(_Connection.is_idle, connections), *idle[:IDLE_A_LOOK]]:
            self._measure(one)
        if not all(map(_Connection.is_idle, idle[:IDLE_A_LOOK])):
            for one in idle[IDLE_A_LOOK:]:
                self._measure(one)

    async def _take_turn(self, size: int) -> None:
        """Copying a huge message stalls the loop, so other callers are let in between two."""
        if (now := time.monotonic()) > self._last_ordinary + 1:
            return
        turn = max(now, self._next_turn)
        self._next_turn = turn + size / HUGE_BYTES_A_SECOND
        self._in_line += size
        try:
            await asyncio.sleep(turn - now)
        finally:
            self._in_line -= size

    def _make_room(self, connections: list[_Connection], before: float) -> None:
        """The newest large message gives way, so that older ones get through.

        A stream cannot be tried again, so it is ended only at twice the limit.
        """
        stalled = time.monotonic() - STALLED_SECONDS

        def claim_to_stay(pair: tuple[_Connection, _Read]) -> tuple[float, ...]:
            connection, read = pair
            return (
                not read.is_anonymous,
                connection.large_since > stalled,
                connection.held <= HUGE_BYTES,
                read.is_stream,
                -connection.large_since,
                -read.started,
            )

        limit = self._limits.arriving_bytes
        while (total := self._in_line + sum(one.held for one in connections)) > limit:
            large = [one for one in connections if one.held > WINDOW_BYTES]
            reads = [
                (one, read)
                for one in (large if large or self._in_line else connections)
                for read in one.reads
                if read.started < before  # or it may be a small one that has come whole
                and (not read.is_stream or read.is_anonymous or total > 2 * limit)
            ]
            if not reads:
                return
            refusal = LimitError("Too many large requests are arriving at once. Try again shortly.")
            self._refuse(*min(reads, key=claim_to_stay), refusal)

    def _refuse(self, connection: _Connection, read: _Read, refusal: DcspcError) -> None:
        self._drop(connection, read)
        read.refusal = refusal
        read.task.cancel()

    def _drop(self, connection: _Connection, read: _Read) -> None:
        """Its part of the connection's bytes is not known, so reads of one kind count the same."""
        if connection.held > WINDOW_BYTES:
            self.last_large = time.monotonic()
        share = connection.held // sum(one.is_stream == read.is_stream for one in connection.reads)
        connection.reads.remove(read)
        connection.held -= share
        connection.explained += share

    def _measure(self, connection: _Connection) -> None:
        received, connection.looked_at = None, time.monotonic()
        if connection.descriptor is not None:
            received = sockets.bytes_received(
                connection.descriptor, sockets.peer_of(connection.name)
            )
        if received is None:
            connection.held, connection.descriptor = 0, None  # closed, or its port is used anew
            return
        most = len(connection.reads) * self._limits.message_bytes
        if connection.held <= WINDOW_BYTES:
            connection.large_since = time.monotonic()
        connection.held = min(max(0, received - connection.explained), most)
        connection.explained = received - connection.held

    def _could_overflow(self) -> bool:
        return (
            self._in_line + self._waiting * self._limits.message_bytes > self._limits.arriving_bytes
        )

    def _connection_of(self, name: str) -> _Connection:
        # The least recently used comes first, and is forgotten once it cannot still be open.
        known = self._connections.pop(name, None)
        connection = self._connections[name] = known or _Connection(name)
        if len(self._connections) > 2 * self._limits.connections:
            idle = (one for one, other in self._connections.items() if not other.reads)
            self._connections.pop(next(idle, name), None)
        return connection
