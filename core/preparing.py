"""Prepares a source's chunks on all cores."""

import multiprocessing
from collections.abc import Callable
from typing import NamedTuple

from .folder_source import FolderSource
from .preparation import Items, Pixels, Preparation
from .source import Source

PROCESSES_FROM = 5000  # files; fewer are done before a process has started


class Preparer(NamedTuple):
    prepare: Callable[[Items], tuple[Pixels, list[str]]]
    threads: int  # to call it from
    chunk_size: int


def preparer(preparation: Preparation, source: Source, cores: int) -> Preparer:
    """`prepare_all`, and how best to call it.

    Opening a small file is nearly all Python, which threads can only take in turns, so a large
    folder goes to worker processes. Unlike the standard library's, loky's do not run the user's
    script again, and they end by themselves when idle.
    """
    is_large_folder = isinstance(source, FolderSource) and len(source) >= PROCESSES_FROM
    if cores == 1 or not is_large_folder or multiprocessing.current_process().daemon:
        return Preparer(preparation.prepare_all, cores, preparation.batch_size)

    from loky import get_reusable_executor

    workers = get_reusable_executor(cores)

    def in_a_worker(items: Items) -> tuple[Pixels, list[str]]:
        prepared: tuple[Pixels, list[str]] = workers.submit(preparation.prepare_all, items).result()
        return prepared

    # Half of the threads are waiting for a worker, and each message to one has its cost.
    return Preparer(in_a_worker, 2 * cores, 4 * preparation.batch_size)
