"""One writer at a time for a file or a folder, across processes. A killed one holds nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import InputError

QUIET_SECONDS = 2.0

log = logging.getLogger("dcspc")


@contextmanager
def locked(lock_file: Path, subject: object, wait: bool = True) -> Iterator[None]:
    """A thread may take again what it holds."""
    lock = FileLock(lock_file.absolute(), is_singleton=True)
    try:
        lock.acquire(QUIET_SECONDS if wait else 0)
    except Timeout:
        if not wait:
            raise InputError(f"Another job is using {subject}. Wait for it to end.") from None
        log.warning("Waiting for another command that is changing %s.", subject)
        lock.acquire()
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # filelock tries again if the file it has locked is unlinked
                lock_file.unlink()
        lock.release()
