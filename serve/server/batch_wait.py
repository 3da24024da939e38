"""Whether a small batch should wait a moment for more requests."""

import asyncio
import time
from collections.abc import Callable

LONGEST_WAIT_SECONDS = 0.005


class Crowd:
    """Expects as many requests as have just been unfinished at one time.

    gRPC hands calls over one by one, about as fast as the model answers them. Without a wait, a
    hundred callers would get batches of one. A lone caller is a crowd of one, and never waits.
    """

    def __init__(self, on_giving_up: Callable[[], None]) -> None:
        self._on_giving_up = on_giving_up
        self._unfinished = self._expected = 0
        self._last_arrival = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def arrived(self) -> None:
        now = time.monotonic()
        if now - self._last_arrival > LONGEST_WAIT_SECONDS:
            self._expected = 0
        self._last_arrival = now
        self._unfinished += 1
        self._expected = max(self._expected, self._unfinished)

    def left(self) -> None:
        self._unfinished -= 1

    def expects_more(self, waiting: int) -> bool:
        if waiting >= self._expected:
            return False
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LONGEST_WAIT_SECONDS, self._give_up)
        return True

    def stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _give_up(self) -> None:
        self._timer, self._expected = None, 0
        self._on_giving_up()
        self._expected = self._unfinished
