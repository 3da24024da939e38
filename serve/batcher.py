"""Merges the requests of many callers into batches, and runs them off the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..core.errors import LimitError
from ..core.labels import Labels
from ..core.preparation import Items
from .labeler import Labeler
from .limits import Limits

# What a queued image costs beyond its own bytes, so that a flood of tiny ones is bounded too.
OVERHEAD_BYTES = 1024


@dataclass(slots=True)
class _Job:
    labeler: Labeler
    items: Items
    embeddings: bool
    cost: int
    result: asyncio.Future[Labels]
    taken: int = 0  # images handed to workers
    parts: dict[int, Labels] = field(default_factory=dict)  # by first row
    returned: int = 0


_Piece = tuple[_Job, int, int]  # a job's rows from, to


class Batcher:
    """A free worker takes whatever waits, so batches grow with load and an idle server is quick."""

    def __init__(self, workers: int, limits: Limits, on_batch: Callable[[Labels], None]) -> None:
        self.queued_bytes = self.queued_images = 0
        self.limits, self._on_batch = limits, on_batch
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Job] = deque()
        self._changed = threading.Condition(threading.Lock())
        self._wake_is_due = self._closed = False
        self._workers = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for worker in self._workers:
            worker.start()

    def has_room(self, cost: int) -> bool:
        return not self.queued_bytes or self.queued_bytes + cost <= self.limits.queued_bytes

    def submit(self, labeler: Labeler, items: Items, embeddings: bool) -> asyncio.Future[Labels]:
        """Cancel the future, and whatever has not started is dropped."""
        self.limits.check_count(len(items))
        cost = cost_of(items)
        if not self.has_room(cost):
            raise LimitError("The server's queue is full. Try again shortly.")
        job = _Job(labeler, items, embeddings, cost, self._loop.create_future())
        self.queued_bytes += cost
        self.queued_images += len(items)
        self._waiting.append(job)
        if not self._wake_is_due:  # requests that arrive in one turn of the loop share a batch
            self._wake_is_due = True
            self._loop.call_soon(self._wake)
        return job.result

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _wake(self) -> None:
        self._wake_is_due = False
        with self._changed:
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                pieces, dropped = self._take()
                if self._waiting:
                    self._changed.notify()
            try:
                outcome: Labels | Exception | None = self._label(pieces) if pieces else None
            except Exception as error:
                outcome = error
            self._loop.call_soon_threadsafe(self._deliver, pieces, outcome, dropped)

    def _take(self) -> tuple[list[_Piece], list[_Piece]]:
        """One batch for one model, and the rows that nobody waits for any more."""
        pieces: list[_Piece] = []
        dropped: list[_Piece] = []
        labeler = self._waiting[0].labeler
        room = labeler.runtime.batch_size
        while self._waiting and room > 0 and (job := self._waiting[0]).labeler is labeler:
            start = job.taken
            if job.result.done():
                job.taken = len(job.items)
                dropped.append((job, start, job.taken))
            else:
                job.taken, room = _fill(job.items, start, room)
                pieces.append((job, start, job.taken))
            if job.taken == len(job.items):
                self._waiting.popleft()
        return pieces, dropped

    def _label(self, pieces: list[_Piece]) -> Labels:
        labeler = pieces[0][0].labeler
        prepared = [
            labeler.preparation.prepare_all(job.items[start:stop], self.limits.pixels)
            for job, start, stop in pieces
        ]
        pixels = np.concatenate([pixels for pixels, _ in prepared])
        errors = [error for _, errors in prepared for error in errors]
        embeddings = any(job.embeddings for job, _, _ in pieces)
        return labeler.label_prepared(pixels, [""] * len(errors), errors, embeddings)

    def _deliver(
        self, pieces: list[_Piece], outcome: Labels | Exception | None, dropped: list[_Piece]
    ) -> None:
        row = 0
        for job, start, stop in pieces:
            if isinstance(outcome, Labels):
                job.parts[start] = outcome.part(row, row + stop - start, job.embeddings)
            elif outcome is not None and not job.result.done():
                job.result.set_exception(outcome)
            row += stop - start
        for job, start, stop in pieces + dropped:
            job.returned += stop - start
            if job.returned == len(job.items):
                self.queued_bytes -= job.cost
                self.queued_images -= len(job.items)
                if not job.result.done():
                    job.result.set_result(Labels.join([job.parts[at] for at in sorted(job.parts)]))
        if isinstance(outcome, Labels):
            self._on_batch(outcome)


def cost_of(items: Items) -> int:
    size = items.nbytes if isinstance(items, np.ndarray) else sum(map(len, items))  # type: ignore[arg-type]
    return size + OVERHEAD_BYTES * (len(items) + 1)


def _fill(items: Items, start: int, room: int) -> tuple[int, int]:
    """Where a piece ends, and the room left. Large files fill a batch sooner, so that the
    workers share their decoding."""
    if isinstance(items, np.ndarray):
        stop = min(len(items), start + room)
        return stop, room - (stop - start)
    stop = start
    while stop < len(items) and room > 0:
        room -= 1 + len(items[stop]) // 2**18  # type: ignore[arg-type]
        stop += 1
    return stop, room
