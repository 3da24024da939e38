"""Merges the requests of many callers into batches, and runs them off the event loop."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from ...core.decoding.memory import NotHere, granted_by
from ...core.inputs.images import Items
from ...core.inputs.intake import Prepared
from ...core.model.labels import Labels
from ..wire.graph_messages import SentGraph
from ..wire.limits import Limits
from .backlog import Account
from .batch_wait import Crowd
from .slow_lane import QUICK_BYTES, Allowance, SlowLane
from .spreaders import Spreaders
from .turns import Caller, Job, Piece, Request, Turns

MOST_CALLS = 4  # of the model, in one batch that needs no decoding
TINY_FILE_BYTES = 4096
LOAD_SECONDS = 0.5


class _Again(NamedTuple):
    """A piece was too much to decode in its batch, and goes back to the queue."""

    most_rows: int


_Ready = tuple[Piece, Prepared, list[str]]
_Outcome = tuple[Piece, Labels | Exception | _Again | None]  # None is for the slow lane


class Batcher:
    """An idle server starts a request at once. A busy one starts only batches worth a call.

    All but `_work` and what it calls run on the event loop, so the queue needs no lock.
    """

    def __init__(self, workers: int, limits: Limits, on_batch: Callable[[Labels], None]) -> None:
        self.queued_images = 0
        self._limits, self._on_batch = limits, on_batch
        self._loop = asyncio.get_running_loop()
        self._turns, self._running = Turns(), 0
        self._busy = (0.0, time.monotonic())  # a running mean of the load, and when it was so
        self._dispatch_is_due = False
        self._crowd = Crowd(self._dispatch)
        self.slow_lane = SlowLane(workers, limits, self._load)
        self._spreaders = Spreaders(workers)
        self._tiny_turn = threading.Lock()
        self._slow_tasks: set[asyncio.Task[None]] = set()
        self._batches: SimpleQueue[list[Piece] | None] = SimpleQueue()
        self._workers = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for worker in self._workers:
            worker.start()

    def submit(self, caller: Caller, request: Request) -> asyncio.Future[Labels]:
        """Cancel the future, and whatever has not started is dropped."""
        if isinstance(items := request.items, SentGraph):
            return self._loop.create_task(self._spread_and_submit(caller, request, items))
        result = self._loop.create_future()
        wanted = request.embeddings, request.runner_up
        self._enqueue(Job(caller, request.labeler, items, *wanted, result, len(items)), len(items))
        return result

    def submit_only(self, account: Account, request: Request) -> asyncio.Future[Labels]:
        """A call's only request. It is refused if there is no room."""
        account.take(request.cost)
        return self.submit(Caller(), request)

    async def _spread_and_submit(
        self, caller: Caller, request: Request, graph: SentGraph
    ) -> Labels:
        """Once they are spread, its rows can share batches with any others."""
        assert request.labeler.spreading
        rows, errors = await self._spreaders.rows(graph, request.labeler.spreading, request.cost)
        labels = await self.submit(caller, replace(request, items=rows))
        return labels.with_errors(errors)

    def close(self) -> None:
        self._spreaders.close()
        for _ in self._workers:
            self._batches.put(None)
        for worker in self._workers:
            worker.join()

    def _enqueue(self, job: Job, counted: int) -> None:
        def forget(result: asyncio.Future[Labels]) -> None:
            if job.taken < job.count or result.cancelled():
                self._turns.remove(job)
            job.items, job.parts = (), {}
            self.queued_images -= counted
            self._crowd.left()

        job.result.add_done_callback(forget)
        self.queued_images += counted
        self._turns.add(job)
        self._crowd.arrived()
        if not self._dispatch_is_due:  # requests that arrive in one turn of the loop share a batch
            self._dispatch_is_due = True
            self._loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._dispatch_is_due = False
        turns, workers = self._turns, len(self._workers)
        while turns.jobs:
            job = turns.next_job()
            labeler = job.labeler
            # Quick batches lie ready, so that no worker waits for the loop. A slow one that did
            # would only be one more for a small request to wait for.
            is_quick = isinstance(job.items, np.ndarray) and not labeler.has_large_images
            if self._running >= workers * (2 if is_quick else 1):
                return
            is_small = 2 * turns.weight < labeler.batch_size
            if is_small and (self._running or self._crowd.expects_more(turns.jobs)):
                return
            self._crowd.stop_waiting()
            idle = max(1, workers - self._running)
            self._count_running(+1)
            # Under load, several calls' worth go to a worker at once, to spare the loop.
            most = MOST_CALLS if is_quick else 1
            calls = min(max(turns.weight // (labeler.batch_size * idle), 1), most)
            self._batches.put(turns.take(labeler.batch_size * calls))

    def _count_running(self, change: int) -> None:
        self._busy = self._load(), time.monotonic()
        self._running += change

    def _load(self) -> float:
        (before, since), now = self._busy, min(1, self._running / len(self._workers))
        return now + (before - now) * math.exp((since - time.monotonic()) / LOAD_SECONDS)

    def _work(self) -> None:
        while batch := self._batches.get():
            self._loop.call_soon_threadsafe(self._deliver, self._outcomes(batch))
            del batch  # or an idle worker would keep its last requests

    def _outcomes(self, batch: list[Piece]) -> list[_Outcome]:
        outcomes: list[_Outcome] = []
        ready: list[_Ready] = []
        used = 0
        for piece in batch:
            if (job := piece.job).result.done():
                continue
            if used >= QUICK_BYTES:
                outcomes.append((piece, _Again(job.most_rows)))
                continue
            allowance = Allowance()
            try:
                ready.append((piece, *(job.prepared or self._prepare(piece, allowance))))
            except NotHere:
                is_large = allowance.met_a_large_one or len(piece.items) == 1
                fitting = min(allowance.images, len(piece.items) - 1)
                outcomes.append((piece, None if is_large else _Again(fitting)))
            except Exception as error:
                outcomes.append((piece, error))
            used += allowance.used
        return outcomes + self._label(ready) if ready else outcomes

    def _prepare(self, piece: Piece, allowance: Allowance) -> tuple[Prepared, list[str]]:
        """Opening a tiny file is nearly all Python. Threads that do so together only pass the GIL
        back and forth, so they take turns, and run the model meanwhile."""
        are_tiny = not isinstance(piece.items, np.ndarray) and all(
            isinstance(item, bytes) and len(item) < TINY_FILE_BYTES for item in piece.items
        )
        with granted_by(allowance.grant), self._tiny_turn if are_tiny else nullcontext():
            return piece.job.labeler.intake.prepare_all(piece.items, self._limits.pixels)

    def _label(self, ready: list[_Ready]) -> list[_Outcome]:
        joined = Prepared.join([prepared for _, prepared, _ in ready])
        errors = list(chain.from_iterable(errors for _, _, errors in ready))
        jobs = [piece.job for piece, _, _ in ready]
        try:
            labels = jobs[0].labeler.label_prepared(
                joined,
                [""] * len(errors),
                errors,
                any(job.embeddings for job in jobs),
                any(job.runner_up for job in jobs),
            )
        except Exception as error:
            if len(ready) == 1:
                return [(ready[0][0], error)]
            return [outcome for one in ready for outcome in self._label([one])]  # whose fault?
        self._on_batch(labels)
        if len(ready) == 1:
            return [(ready[0][0], labels)]
        outcomes: list[_Outcome] = []
        row = 0
        for piece, prepared, _ in ready:
            wanted = piece.job.embeddings, piece.job.runner_up
            outcomes.append((piece, labels.part(row, row + len(prepared), *wanted)))
            row += len(prepared)
        return outcomes

    def _deliver(self, outcomes: list[_Outcome]) -> None:
        self._count_running(-1)
        self._dispatch()
        for (job, start, items), outcome in outcomes:
            if job.result.done():
                continue
            if isinstance(outcome, _Again):
                job.most_rows = outcome.most_rows
                self._requeue(job, start, items)
            elif outcome is None:
                rows = range(start, start + len(items))
                task = self._loop.create_task(self._label_slowly(job, rows))
                self._slow_tasks.add(task)
                task.add_done_callback(self._slow_tasks.discard)
            else:
                _record(job, start, outcome)

    def _requeue(
        self, job: Job, start: int, items: Items, prepared: tuple[Prepared, list[str]] | None = None
    ) -> asyncio.Future[Labels]:
        """Some of a job's rows, as a job of their own that ends with it."""
        result: asyncio.Future[Labels] = self._loop.create_future()
        wanted = job.embeddings, job.runner_up
        part = Job(job.caller, job.labeler, items, *wanted, result, len(items), prepared)
        part.most_rows = 0 if prepared else job.most_rows

        def cancel(_: object) -> None:
            result.cancel()

        def report(_: object) -> None:
            job.result.remove_done_callback(cancel)
            if not result.cancelled():
                error = result.exception()
                _record(job, start, error if isinstance(error, Exception) else result.result())

        job.result.add_done_callback(cancel)
        result.add_done_callback(report)
        self._enqueue(part, counted=0)
        return result

    async def _label_slowly(self, job: Job, rows: range) -> None:
        try:
            with self.slow_lane.entered_by(job.caller) as share:
                for row in rows:
                    async with share:
                        if not (prepared := await self.slow_lane.prepare(job, row)):
                            return
                        await asyncio.wait([self._requeue(job, row, [b""], prepared)])
        except Exception as error:
            _record(job, rows.start, error)


def _record(job: Job, start: int, outcome: Labels | Exception) -> None:
    if job.result.done():
        return
    if isinstance(outcome, Exception):
        job.result.set_exception(outcome)
        return
    job.parts[start] = outcome
    job.returned += len(outcome)
    if job.returned == job.count:
        job.result.set_result(Labels.join([job.parts[at] for at in sorted(job.parts)]))
