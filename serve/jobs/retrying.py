"""A file that a job failed on may only have been out of reach, as on a share that went away."""

import os
from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any

from ...core.errors import InputError
from ...core.model.labels import Labels
from ...core.sources.source import MemorySource, Source, files_of
from .journal import Journal

Stream = Callable[[Source], Iterator[Labels]]


def folders_of(source: Source) -> set[str]:
    """Those that hold its files, and are there now."""
    if not (len(source) and files_of(next(source.chunks(1)).items[0])):
        return set()
    folders = {os.path.dirname(file) for item in source.each() for file in files_of(item)}
    return set(filter(_is_there, folders))


def retry_failed_files(journal: Journal, source: Source, stream: Stream, folders: set[str]) -> None:
    """Raises if one of the `folders` is needed and still gone, so that the job can go on later."""
    has_mended, needed = True, set[str]()
    while has_mended:  # the share may have gone again meanwhile
        has_mended, needed = False, set()
        for number, labels, failed in _failures(journal, source):
            within_reach = {}
            for row, item in failed.items():
                if missing := [one for one in files_of(item) if not os.path.exists(one)]:
                    needed.update(map(os.path.dirname, missing))
                else:
                    within_reach[row] = item
            if rows := list(within_reach):
                items = MemorySource(list(within_reach.values()), [labels.id[row] for row in rows])
                again = Labels.join(list(stream(items)))
                if not all(again.error):
                    journal.rewrite(number, labels.with_rows(rows, again))
                    has_mended = True
    journal.awaited = sorted(map(os.path.abspath, needed & folders))
    check_awaited(journal)


def check_awaited(journal: Journal) -> None:
    """Without them, the job would seem to have other data, and would drop all that it has done."""
    if gone := list(filterfalse(_is_there, journal.awaited)):
        raise InputError(
            f"{gone[0]} has vanished during the job. When it is back, the same command goes on. "
            f"To do without it, delete {journal.path}."
        )
    journal.awaited = []


def _failures(journal: Journal, source: Source) -> Iterator[tuple[int, Labels, dict[int, Any]]]:
    """Each part that has failed files: its number, its labels, and those items by row."""
    start = 0
    for number, labels in enumerate(journal):
        if any(labels.error):
            items = (item for chunk in source.batches(len(labels), start) for item in chunk.items)
            rows = enumerate(zip(labels.error, items, strict=False))
            failed = {row: one for row, (error, one) in rows if error and files_of(one)}
            yield number, labels, failed
        start += len(labels)


def _is_there(folder: str) -> bool:
    """A mount leaves an empty folder behind."""
    try:
        with os.scandir(folder or ".") as entries:
            return any(entries)
    except (OSError, ValueError):
        return False
