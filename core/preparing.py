"""Prepares a source's chunks on all cores."""

import multiprocessing
from collections.abc import Callable
from typing import NamedTuple

from .intake import Intake, Prepared
from .preparation import Items
from .source import Source

PROCESSES_FROM = 5000  # files; fewer are done before a process has started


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
    if cores == 1 or not is_large_folder or multiprocessing.current_process().daemon:
        return Preparer(intake.prepare_all, cores, intake.batch_size)

    from loky import get_reusable_executor

    workers = get_reusable_executor(cores)

    def in_a_worker(items: Items) -> tuple[Prepared, list[str]]:
        prepared: tuple[Prepared, list[str]] = workers.submit(intake.prepare_all, items).result()
        return prepared

    # Half of the threads are waiting for a worker, and each message to one has its cost.
    return Preparer(in_a_worker, 2 * cores, 4 * intake.batch_size)
