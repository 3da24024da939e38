"""A file that a job failed on may only have been out of reach, as on a share that went away."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.labels import Labels
from ..core.source import MemorySource, Source
from .journal import Journal

Stream = Callable[[Source], Iterator[Labels]]


def retry_failed_files(journal: Journal, source: Source, stream: Stream, fingerprint: str) -> None:
    """Raises if a folder that the job began with is still gone, so that the job can go on later."""
    has_mended = True
    while has_mended:  # the share may have gone again meanwhile
        has_mended, gone = False, None
        for number, labels, failed in _failures(journal, source):
            within_reach = {}
            for row, item in failed.items():
                if missing := [one for one in _files_of(item) if not os.path.exists(one)]:
                    gone = gone or _gone_folder(missing[0])
                else:
                    within_reach[row] = item
            if within_reach:
                rows = list(within_reach)
                items = MemorySource(list(within_reach.values()), [labels.id[row] for row in rows])
                again = Labels.join(list(stream(items)))
                if not all(again.error):
                    journal.rewrite(number, labels.with_rows(rows, again))
                    has_mended = True
    if gone and source.fingerprint() != fingerprint:
        raise InputError(
            f"{gone} has vanished during the job. When it is back, the same command goes on."
        )


def _failures(journal: Journal, source: Source) -> Iterator[tuple[int, Labels, dict[int, Any]]]:
    """Each part that has failed files: its number, its labels, and those items by row."""
    start = 0
    for number, labels in enumerate(journal):
        if any(labels.error):
            items = next(source.chunks(len(labels), start)).items
            rows = (row for row, error in enumerate(labels.error) if error)
            yield number, labels, {row: items[row] for row in rows if _files_of(items[row])}
        start += len(labels)


def _files_of(item: object) -> list[str | os.PathLike[str]]:
    views = item.values() if isinstance(item, Mapping) else [item]
    return [one for one in views if isinstance(one, str | os.PathLike)]


def _gone_folder(file: str | os.PathLike[str]) -> Path | None:
    """None if only the file was deleted. A mount leaves an empty folder behind."""
    try:
        folder = Path(os.path.realpath(file)).parent
    except ValueError:  # no path at all
        return None
    try:
        with os.scandir(folder) as entries:
            return None if any(entries) else folder
    except OSError:
        return folder
