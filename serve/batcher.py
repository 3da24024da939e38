"""Merges the requests of many callers into batches, and runs them off the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import numpy as np

from ..core.errors import LimitError
from ..core.intake import Prepared
from ..core.labels import Labels
from ..core.preparation import Items
from .crowd import Crowd
from .labeler import Labeler
from .limits import Limits

# What a queued image costs beyond its own bytes, so that a flood of tiny ones is bounded too.
OVERHEAD_BYTES = 1024
MOST_CALLS = 4  # of the model, in one batch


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
    """An idle server starts a request at once. A busy one starts only batches worth a call.

    All but `_work` and `_label` run on the event loop, so the queue needs no lock.
    """

    def __init__(self, workers: int, limits: Limits, on_batch: Callable[[Labels], None]) -> None:
        self.queued_bytes = self.queued_images = 0
        self.limits, self._on_batch = limits, on_batch
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Job] = deque()
        self._waiting_weight = self._running = 0
        self._dispatch_is_due = False
        self._crowd = Crowd(self._dispatch)
        self._batches: SimpleQueue[list[_Piece] | None] = SimpleQueue()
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
        self._crowd.arrived()
        self._waiting_weight += _weight(items)
        if not self._dispatch_is_due:  # requests that arrive in one turn of the loop share a batch
            self._dispatch_is_due = True
            self._loop.call_soon(self._dispatch)
        return job.result

    def close(self) -> None:
        for _ in self._workers:
            self._batches.put(None)
        for worker in self._workers:
            worker.join()

    def _dispatch(self) -> None:
        self._dispatch_is_due = False
        # One batch lies ready for each worker, so that none waits for the loop.
        while self._waiting and self._running < 2 * len(self._workers):
            size = self._waiting[0].labeler.batch_size
            is_small = 2 * self._waiting_weight < size
            if is_small and (self._running or self._crowd.expects_more(len(self._waiting))):
                return
            self._crowd.stop_waiting()
            self._running += 1
            # Under load, several calls' worth go to a worker at once, to spare the loop.
            calls = min(max(self._waiting_weight // (size * len(self._workers)), 1), MOST_CALLS)
            self._batches.put(self._take(size * calls))

    def _take(self, room: int) -> list[_Piece]:
        """One batch for one model."""
        pieces: list[_Piece] = []
        labeler = self._waiting[0].labeler
        while self._waiting and room > 0 and (job := self._waiting[0]).labeler is labeler:
            start = job.taken
            job.taken = (
                len(job.items) if job.result.done() else _end_of_piece(job.items, start, room)
            )
            pieces.append((job, start, job.taken))
            weight = _weight(job.items[start : job.taken])
            self._waiting_weight -= weight
            room -= 0 if job.result.done() else weight
            if job.taken == len(job.items):
                self._waiting.popleft()
        return pieces

    def _work(self) -> None:
        while batch := self._batches.get():
            wanted: list[_Piece] = []
            dropped: list[_Piece] = []
            for piece in batch:
                (dropped if piece[0].result.done() else wanted).append(piece)
            try:
                outcome: Labels | Exception | None = self._label(wanted) if wanted else None
            except Exception as error:
                outcome = error
            self._loop.call_soon_threadsafe(self._deliver, wanted, outcome, dropped)

    def _label(self, pieces: list[_Piece]) -> Labels:
        labeler = pieces[0][0].labeler
        prepared = [
            labeler.intake.prepare_all(job.items[start:stop], self.limits.pixels)
            for job, start, stop in pieces
        ]
        joined = Prepared.join([one for one, _ in prepared])
        errors = [error for _, errors in prepared for error in errors]
        embeddings = any(job.embeddings for job, _, _ in pieces)
        return labeler.label_prepared(joined, [""] * len(errors), errors, embeddings)

    def _deliver(
        self, pieces: list[_Piece], outcome: Labels | Exception | None, dropped: list[_Piece]
    ) -> None:
        self._running -= 1
        self._dispatch()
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
                self._crowd.left()
                self.queued_bytes -= job.cost
                self.queued_images -= len(job.items)
                if not job.result.done():
                    job.result.set_result(Labels.join([job.parts[at] for at in sorted(job.parts)]))
        if isinstance(outcome, Labels):
            self._on_batch(outcome)


def cost_of(items: Items) -> int:
    size = items.nbytes if isinstance(items, np.ndarray) else sum(map(_size, items))
    return size + OVERHEAD_BYTES * (len(items) + 1)


def _size(item: Any) -> int:
    if isinstance(item, dict):
        return sum(map(_size, item.values()))
    return len(item) if isinstance(item, bytes) else int(item.nbytes)


def _weight(items: Items) -> int:
    """In images. Large files fill a batch sooner, so that the workers share their decoding."""
    if isinstance(items, np.ndarray):
        return len(items)
    return len(items) + sum(_size(item) // 2**18 for item in items)


def _end_of_piece(items: Items, start: int, room: int) -> int:
    if isinstance(items, np.ndarray):
        return min(len(items), start + room)
    stop = start
    while stop < len(items) and room > 0:
        room -= _weight(items[stop : stop + 1])
        stop += 1
    return stop
