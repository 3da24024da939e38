"""How an original gets into a sorted folder. Whatever is there already is never opened."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from ...core.errors import InputError
from ...core.machine import MEBIBYTE

BLOCK = 4096  # bytes, of which a file takes a whole number


class Placer:
    """Makes hard links, and copies where the file system has none. Both outlive the original."""

    def __init__(self, folder: Path, copy: bool, symlink: bool) -> None:
        self._folder, self._copy, self._symlink = folder, copy, symlink
        self._has_room = False

    def place(self, original: Path, path: Path, rest: Callable[[], Iterable[Path]]) -> None:
        """`rest` gives this original and all later ones. A taken path is a `FileExistsError`."""
        original = original.resolve()  # or a link to it would be linked
        if self._symlink:
            _symlink(original, path)
        elif self._copy or not _hard_link(original, path):
            if not self._has_room:
                self._check_room(original, rest())
            with original.open("rb") as source, path.open("xb") as target:
                shutil.copyfileobj(source, target)
            with suppress(OSError):  # FAT and some shares have no modes
                shutil.copystat(original, path)

    def _check_room(self, first: Path, originals: Iterable[Path]) -> None:
        """Those on the folder's own disk need none, unless the first copy is of one of them."""
        disk = self._folder.stat().st_dev
        copies_all = self._copy or first.stat().st_dev == disk
        stats = (one.stat() for one in originals)
        blocks = (-(-one.st_size // BLOCK) for one in stats if copies_all or one.st_dev != disk)
        needed, free = BLOCK * sum(blocks), shutil.disk_usage(self._folder).free
        if needed > free:
            raise InputError(
                f"The copies need {needed / MEBIBYTE:,.1f} MiB, and {self._folder} has "
                f"{free / MEBIBYTE:,.1f} free, so nothing was sorted. Make room, sort on the "
                "originals' own disk without --copy, or give --symlink and keep the originals."
            )
        self._has_room = True


def _hard_link(original: Path, path: Path) -> bool:
    try:
        os.link(original, path)
    except FileExistsError:
        raise
    except OSError:  # another disk, a file system without them, or someone else's file
        return False
    return True


def _symlink(original: Path, path: Path) -> None:
    try:
        path.symlink_to(original)
    except FileExistsError:
        raise
    except OSError as error:  # on Windows it needs a privilege
        raise InputError(
            f"Cannot make a symbolic link to {original}: {error.strerror}. Leave out --symlink."
        ) from error
