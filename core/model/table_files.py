"""Replacing a table without losing what a person has typed into the old one."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..cache import cache_folder
from ..files import move_aside, replacing
from .manifest import checksum


@contextmanager
def replacing_table(
    path: Path, inputs: Iterable[Path] = (), keep_as: Path | None = None, known: str = ""
) -> Iterator[BinaryIO]:
    """The old file is moved aside, unless it is just what dcspc wrote and is none of `inputs`.

    `known` is a checksum that says so, besides the one in the user's cache.
    """

    def keep_the_old(new: Path, place: Path) -> None:
        record, written = _record_for(place), _checksum_of(new)
        if place.exists() and place.stat().st_size and (old := _checksum_of(place)) != written:
            if any(one.exists() and one.samefile(place) for one in inputs):
                move_aside(path, "is this command's input", keep_as)
            elif old not in (known, _recorded(record)):
                move_aside(path, "may hold someone's edits", keep_as)
        with suppress(OSError):  # without the record, the next run only keeps one file too many
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(written)

    with replacing(path, keep_the_old) as out:
        yield out


def _record_for(place: Path) -> Path:
    return cache_folder() / "tables" / checksum(os.fsencode(place))


def _recorded(record: Path) -> str | None:
    try:
        return record.read_text("latin-1")
    except OSError:
        return None


def _checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
