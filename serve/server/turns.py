"""The queue of images, in which callers take turns so that a small request passes a large one."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...core.inputs.images import Items
from ...core.inputs.intake import Prepared
from ...core.model.labels import Labels
from ..local.labeler import Labeler
from ..wire.graph_messages import SentGraph
from ..wire.limits import NODE_BYTES

# What a queued image costs beyond its own bytes, so that a flood of tiny ones is bounded too.
OVERHEAD_BYTES = 1024


@dataclass(eq=False, slots=True)
class Caller:
    is_stream: bool = False


@dataclass(frozen=True, slots=True)
class Request:
    labeler: Labeler
    items: Items | SentGraph
    embeddings: bool
    runner_up: bool = False

    @property
    def count(self) -> int:
        return len(self.items.features if isinstance(self.items, SentGraph) else self.items)

    @property
    def cost(self) -> int:
        """In bytes, with its reply."""
        if isinstance(items := self.items, SentGraph):
            return (
                sum(one.nbytes for one in (items.features, *items.edges.values()))
                + self.other_bytes
            )
        size = items.nbytes if isinstance(items, np.ndarray) else sum(map(_size, items))
        return size + self.other_bytes

    @property
    def other_bytes(self) -> int:
        views = self.labeler.manifest.views if self.embeddings else ()
        width = sum([view.embedding_size for view in views])
        each = NODE_BYTES if isinstance(self.items, SentGraph) else OVERHEAD_BYTES
        return OVERHEAD_BYTES + self.count * (each + 8 * width)


@dataclass(eq=False, slots=True)
class Job:
    caller: Caller
    labeler: Labeler
    items: Items  # emptied once there is a result, or none is wanted
    embeddings: bool
    runner_up: bool
    result: asyncio.Future[Labels]
    count: int
    prepared: tuple[Prepared, list[str]] | None = None  # of its one image, if that is decoded
    most_rows: int = 0  # in a batch, once its images have proved too much for one
    taken: int = 0  # images handed to workers
    waiting_weight: int = 0
    parts: dict[int, Labels] = field(default_factory=dict)  # by first row
    returned: int = 0


class Piece(NamedTuple):
    job: Job
    start: int
    items: Items


class Turns:
    def __init__(self) -> None:
        self._waiting: dict[Caller, deque[Job]] = {}  # in the order of their turns
        self.jobs = self.weight = 0

    def add(self, job: Job) -> None:
        self._waiting.setdefault(job.caller, deque()).append(job)
        job.waiting_weight = _weight(job.items)
        self.jobs += 1
        self.weight += job.waiting_weight

    def remove(self, job: Job) -> None:
        if job in (jobs := self._waiting.get(job.caller, deque())):
            jobs.remove(job)
            self.jobs -= 1
            self.weight -= job.waiting_weight
            if not jobs:
                del self._waiting[job.caller]

    def next_job(self) -> Job:
        return next(iter(self._waiting.values()))[0]

    def take(self, room: int) -> list[Piece]:
        """One batch for one model."""
        pieces: list[Piece] = []
        labeler = self.next_job().labeler
        while self.jobs and room > 0 and (job := self.next_job()).labeler is labeler:
            stop = _end_of_piece(job.items, job.taken, min(room, job.most_rows or room))
            items = job.items[job.taken : stop]
            pieces.append(Piece(job, job.taken, items))
            weight = _weight(items)
            job.taken += len(items)
            job.waiting_weight -= weight
            self.weight -= weight
            room -= room if job.most_rows else weight
            if job.taken == job.count:
                self.remove(job)
            if job.caller in self._waiting:
                self._waiting[job.caller] = self._waiting.pop(job.caller)
        return pieces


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
