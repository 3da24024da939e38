"""Output files: they appear whole or not at all, and never in place of a stranger."""

import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from .errors import InputError
from .locking import locked

IN_USE_SECONDS = 3.0  # a virus scanner or a server has a file open only for a moment

log = logging.getLogger("dcspc")


@contextmanager
def replacing(
    path: Path, before_swap: Callable[[Path, Path], None] | None = None
) -> Iterator[BinaryIO]:
    """What is written becomes `path` if the block ends without an error.

    A link, a pipe or a device is written through. `before_swap` gets the new file and its place.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as out:
            yield out
        return
    place = path.resolve()
    partial = place.with_name(f".{place.name}.partial")
    with locked(place.with_name(f".{place.name}.lock"), path):
        partial.unlink(missing_ok=True)  # left by a run that was killed
        try:
            with partial.open("xb") as out:
                copy_access(place, partial)  # first, so that a private file is never open to others
                yield out
                out.flush()
                _sync(out.fileno())
            if before_swap:
                before_swap(partial, place)
            rename(partial, place)
        finally:
            partial.unlink(missing_ok=True)


def _sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache. Shares there have only that."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def rename(old: Path, new: Path) -> None:
    """Put a file or folder in another's place. Windows refuses that while either is in use."""
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            return os.replace(old, new)
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() > deadline:
                raise _in_use(new if new.exists() else old) from error
            time.sleep(0.05)


def check_not_in_use(path: Path) -> None:
    """Refuse now a file that Excel or the like holds open, and that could not be replaced later."""
    if sys.platform == "win32" and path.is_file():
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise _in_use(path) from error


def _in_use(path: Path) -> InputError:
    what = "has a file that is open" if path.is_dir() else "is read-only, or open"
    return InputError(
        f"{path} {what} in another program. Close it there, and run the same command again."
    )


def copy_access(old: Path, new: Path) -> None:
    """The owner, group and mode, as far as this user and the file system allow."""
    with suppress(OSError):
        stat = old.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(new, -1, stat.st_gid)
                os.chown(new, stat.st_uid, -1)
        shutil.copymode(old, new)


def move_aside(path: Path, reason: str, like: Path | None = None) -> None:
    """A link stays, and the file behind it moves."""
    check_not_in_use(place := path.resolve())  # or `move` would copy it, and then fail
    kept = unused_name(like or (place if path.is_symlink() else path))
    shutil.move(place, kept)
    log.warning("The old %s %s, so it is kept as %s.", path, reason, kept)


def unused_name(like: Path) -> Path:
    """labels.csv gives labels.kept-1.csv, or the next number that is free."""
    names = (like.with_name(f"{like.stem}.kept-{number}{like.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def check_output(path: Path, replace: bool, kind: str, is_ours: Callable[[Path], bool]) -> None:
    """An earlier output of the same kind may be replaced. Any other file needs `replace`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")
    check_not_in_use(path)
    if path.is_file() and path.stat().st_size and not (replace or is_ours(path)):
        raise InputError(
            f"{path} exists and is not {kind}. "
            "Choose another name, or give --replace, which moves it aside."
        )
