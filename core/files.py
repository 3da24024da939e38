"""Output files: they appear whole or not at all, and never in place of a stranger."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from .errors import InputError
from .locking import locked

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
                os.fsync(out.fileno())
            if before_swap:
                before_swap(partial, place)
            partial.replace(place)
        finally:
            partial.unlink(missing_ok=True)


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
    place = path.resolve()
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
    if path.is_file() and path.stat().st_size and not (replace or is_ours(path)):
        raise InputError(
            f"{path} exists and is not {kind}. "
            "Choose another name, or give --replace, which moves it aside."
        )
