"""Prepares a source's chunks on all cores."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import psutil

from ..decoding.memory import NotHere, default_shared_bytes, granted_by
from ..errors import DcspcError
from ..inputs.images import Items
from ..inputs.intake import Intake, Prepared
from ..machine import MEBIBYTE, usable_memory
from ..process import quieten_decoders
from .source import Source

PROCESSES_FROM = 5000  # files; fewer are done before a process has started
MEMORY_A_WORKER = 512 * MEBIBYTE  # it takes about a fifth of that before it decodes anything


class Preparer(NamedTuple):
    prepare: Callable[[Items], tuple[Prepared, list[str]]]
    threads: int  # to call it from
    chunk_size: int


def preparer(intake: Intake, source: Source, cores: int) -> Preparer:
    """`prepare_all`, and how best to call it.

    Opening a small file is nearly all Python, which threads can only take in turns, so a large
    folder goes to worker processes. Unlike the standard library's, loky's do not run the user's
    script again, and they end by themselves when idle.
    """
    is_large_folder = source.in_files and len(source) >= PROCESSES_FROM
    count = min(cores, usable_memory() // MEMORY_A_WORKER)
    if count < 2 or not is_large_folder or multiprocessing.current_process().daemon:
        return Preparer(intake.prepare_all, cores, intake.batch_size)

    from loky import BrokenProcessPool, get_reusable_executor

    workers = get_reusable_executor(count, initializer=start_worker, initargs=(os.getpid(),))
    share = default_shared_bytes() // (2 * count)

    def in_a_worker(items: Items) -> tuple[Prepared, list[str]]:
        try:
            prepared = workers.submit(_prepare_within, share, intake, items).result()
        except BrokenProcessPool as error:
            raise DcspcError(
                "A process that decodes images was killed. Run the same command again to go on."
            ) from error
        # Large images need no process of their own, and here they share one budget.
        return prepared or intake.prepare_all(items)

    # Half of the threads are waiting for a worker, and each message to one has its cost.
    return Preparer(in_a_worker, 2 * count, 4 * intake.batch_size)


def _prepare_within(share: int, intake: Intake, items: Items) -> tuple[Prepared, list[str]] | None:
    def grant(size: int) -> AbstractContextManager[None]:
        if size > share:
            raise NotHere
        return nullcontext()

    try:
        with granted_by(grant):
            return intake.prepare_all(items)
    except NotHere:
        return None


def start_worker(job: int) -> None:
    """Set up a process that ends with `job`, since a job that is killed cannot stop its workers."""
    quieten_decoders()

    def watch() -> None:
        while (parent := psutil.Process().parent()) and parent.pid == job:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
