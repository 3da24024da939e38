"""The bytes of requests that are not yet answered, and whether there is room for more."""

import asyncio

from ...core.errors import LimitError
from ...core.machine import MEBIBYTE
from ..wire.limits import Limits

SMALL_BYTES = MEBIBYTE
SHARE_OF_LARGE = 0.75  # the rest is kept for callers that hold little
POLL_SECONDS = 0.01


class Backlog:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.queued_bytes = 0
        self.bytes_outside = 0  # of streams' messages that wait for room


class Account:
    """One call's part of the backlog."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self.held = backlog, 0
        self._is_closed = False

    def take(self, cost: int) -> None:
        if not self._has_room(cost):
            raise LimitError("The server's queue is full. Try again shortly.")
        self._add(cost)

    async def wait_and_take(self, cost: int) -> None:
        """A message that waits is in memory too, so only a few large ones may."""
        backlog, outside = self._backlog, cost if cost > SMALL_BYTES else 0
        if outside and backlog.bytes_outside > backlog.limits.message_bytes:
            self.take(cost)
            return
        backlog.bytes_outside += outside
        try:
            await self.room_for(cost)
        finally:
            backlog.bytes_outside -= outside
        self._add(cost)

    async def room_for(self, cost: int) -> None:
        while not self._has_room(cost):
            await asyncio.sleep(POLL_SECONDS)

    def give_back(self, cost: int) -> None:
        self._add(-cost)

    def close(self, *_: object) -> None:
        self._add(-self.held)
        self._is_closed = True

    def _has_room(self, cost: int) -> bool:
        limit, queued = self._backlog.limits.queued_bytes, self._backlog.queued_bytes
        if self.held + cost <= SMALL_BYTES:
            return not queued or queued + cost <= limit
        # One that is larger than its share runs when there is little else.
        return queued + cost <= SHARE_OF_LARGE * limit or queued <= (1 - SHARE_OF_LARGE) * limit

    def _add(self, cost: int) -> None:
        if not self._is_closed:
            self.held += cost
            self._backlog.queued_bytes += cost
