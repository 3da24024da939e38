"""Large images are decoded here, one by one and at a low priority, so that they delay no other."""

import asyncio
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

from ...core.decoding.memory import Budget, NotHere, default_shared_bytes, granted_by
from ...core.errors import LimitError
from ...core.inputs.images import Items
from ...core.inputs.intake import Prepared
from ...core.machine import MEBIBYTE
from ..wire.limits import Limits
from .turns import Caller, Job

QUICK_BYTES = 16 * MEBIBYTE  # of decoding in one piece: two megapixels, or some 30 ms
MOST_THREADS = 64  # nearly all of which only wait for memory
NICENESS = 10
BUSY = 0.2  # of the workers' time
WAIT_A_BYTE = 3 / (400 * MEBIBYTE)  # seconds: about three times as long as the decoding takes


class Allowance:
    """For one piece of a batch. Past it, decoding raises `NotHere`."""

    def __init__(self) -> None:
        self.used = self.images = 0
        self.met_a_large_one = False

    def grant(self, size: int) -> AbstractContextManager[None]:
        self.met_a_large_one = size > QUICK_BYTES
        if self.used + size > QUICK_BYTES:
            raise NotHere
        self.used, self.images = self.used + size, self.images + 1
        return nullcontext()


class SlowLane:
    def __init__(self, cores: int, limits: Limits, load: Callable[[], float]) -> None:
        """`load` is the share of the time for which the workers have lately been busy."""
        self._cores, self._limits, self._load = cores, limits, load
        most = limits.decoding_bytes
        self._budget = Budget(min(default_shared_bytes(), most), most)
        self._threads = asyncio.Semaphore(MOST_THREADS)
        self.last_used = 0.0
        self._pieces = Counter[Caller]()
        self._shares: dict[Caller, asyncio.Semaphore] = {}

    @contextmanager
    def entered_by(self, caller: Caller) -> Iterator[asyncio.Semaphore]:
        """What the caller must hold for each image, so that callers take turns."""
        if caller not in self._shares:
            calls = sum(not one.is_stream for one in self._shares)
            if calls >= self._limits.heavy_calls and not caller.is_stream:
                raise LimitError("Many calls with large images are waiting. Try again shortly.")
            self._shares[caller] = asyncio.Semaphore(2 * self._cores)
        self._pieces[caller] += 1
        try:
            yield self._shares[caller]
        finally:
            self._pieces[caller] -= 1
            if not self._pieces[caller]:
                del self._pieces[caller], self._shares[caller]

    async def prepare(self, job: Job, row: int) -> tuple[Prepared, list[str]] | None:
        """None if the job has ended meanwhile."""
        async with self._threads:
            if job.result.done():
                return None
            outcome: Future[tuple[Prepared, list[str]] | None] = Future()
            outcome.set_running_or_notify_cancel()
            arguments = (job, job.items[row : row + 1], outcome)
            # A decoder cannot be interrupted, and the process must be able to end without it.
            threading.Thread(target=self._prepare, args=arguments, daemon=True).start()
            self.last_used = time.monotonic()
            return await asyncio.wrap_future(outcome)

    def _prepare(
        self, job: Job, items: Items, outcome: "Future[tuple[Prepared, list[str]] | None]"
    ) -> None:
        if sys.platform == "linux":  # where a priority belongs to one thread
            with suppress(OSError):
                os.nice(NICENESS)
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        try:
            with granted_by(partial(self._grant, job)):
                outcome.set_result(job.labeler.intake.prepare_all(items, self._limits.pixels))
        except NotHere:
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)
        self.last_used = time.monotonic()

    @contextmanager
    def _grant(self, job: Job, size: int) -> Iterator[None]:
        """A low priority is not enough, since cores share caches and threads share the GIL."""
        with self._budget.grant(size, lambda: not job.result.done()):
            latest = time.monotonic() + size * WAIT_A_BYTE
            while self._load() > BUSY and time.monotonic() < latest and not job.result.done():
                time.sleep(0.02)
                self.last_used = time.monotonic()
            if job.result.done():
                raise NotHere
            yield
