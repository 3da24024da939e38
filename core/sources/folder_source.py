"""The images under a folder, however it is laid out."""

import hashlib
import os
import re
import sqlite3
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..decoding.formats import EXTENSIONS, looks_like_image
from ..errors import InputError
from ..ids import id_of
from ..inputs.vectors import is_vector
from .source import Chunk, Source, stamp_of

OUTPUT_MARKER = ".dcspc-output"  # in folders that dcspc fills, so that they are not read back


# Thumbnails, bins and snapshots. `trash` and `recycled` could be a pile's own classes.
_LEFTOVER = re.compile(
    r"(?i:__MACOSX|@(eaDir|Recycle|Recently-Snapshot|__thumb|Transcode|tmp|sharebin|SynoResource)"
    r"|\#(recycle|snapshot)|~snapshot|\$RECYCLE\.BIN|System Volume Information|lost\+found"
    r"|\.(@__thumb|thumbnails|Trash(es|-\d+)?|AppleDouble|snapshots?|ipynb_checkpoints)"
    r"|Network Trash Folder|Temporary Items|_vti_cnf)|RECYCLE[RD]|FOUND\.\d{3}"
)

Kind = Callable[[str], bool]  # whether the file at a path earns a row


class FolderSource(Source):
    """Files come in the byte order of their relative paths.

    In a folder with no images, each .npy file is one vector.
    """

    in_files = True
    may_repeat = False

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root.absolute(), "")  # workers may be in another folder
        # A temporary table on disk sorts millions of names in flat memory.
        self._listing = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._listing.close)
        columns = f"place, path BLOB {'UNIQUE' * self.may_repeat}, PRIMARY KEY (place, path)"
        self._listing.execute(f"CREATE TABLE files ({columns}) WITHOUT ROWID")
        for kind in (is_image, is_vector):
            self.other_files, self.other_folders = 0, Counter()
            rows = ((place, os.fsencode(path)) for place, path in self._files(kind))
            insert = "INSERT OR IGNORE INTO files VALUES (?, ?)"
            self._count = self._listing.executemany(insert, rows).rowcount
            if self._count > 0:
                break
        if self._count < 1:
            raise InputError(
                f"There are no images under {root} ({self.passed_over_text() or 'it is empty'}). "
                "Give a folder of images, or one array or table file."
            )

    def __len__(self) -> int:
        return self._count

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        query = "SELECT path FROM files ORDER BY place, path LIMIT -1 OFFSET ?"
        cursor, prefix = self._listing.execute(query, (start,)), self._prefix
        while rows := cursor.fetchmany(size):
            paths = [prefix + os.fsdecode(path) for (path,) in rows]
            yield Chunk([id_of(path) for (path,) in rows], paths)

    def fingerprint(self) -> str:
        digest, prefix = hashlib.sha256(), os.fsencode(self._prefix)
        for (path,) in self._listing.execute("SELECT path FROM files ORDER BY place, path"):
            try:
                digest.update(path + stamp_of(os.stat(prefix + path)))
            except OSError:
                digest.update(path)
        return digest.hexdigest()

    def true_labels(self) -> NDArray[Any]:
        return folder_names_in(self.ids(), self.root)

    def _files(self, kind: Kind) -> Iterator[tuple[int, str]]:
        """Each relative path, with the place of the argument that names it."""
        return ((0, path) for path in self._walk(kind, "", set()))

    def _walk(self, kind: Kind, start: str, seen: set[Path]) -> Iterator[str]:
        folders, linked_folders = [start], list[str]()
        # Links come last, so that a folder which is also linked to keeps its real name.
        while folders or linked_folders:
            linked_folders.sort(reverse=True)
            relative = (folders or linked_folders).pop()
            folder = self.root / relative
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            try:
                if relative and (is_leftover(folder.name) or (folder / OUTPUT_MARKER).exists()):
                    self.other_folders[folder.name] += 1
                    continue
                entries = os.scandir(folder)
            except OSError as error:
                raise InputError(
                    f"Cannot list {folder}: {error.strerror}. Make it readable or move it away."
                ) from error
            with entries:
                for entry in entries:
                    if entry.name.startswith(".") and not is_leftover(entry.name):
                        continue
                    path = relative + entry.name
                    if entry.is_symlink() and os.path.isdir(entry.path):
                        if (
                            not (self.root / start)
                            .resolve()
                            .is_relative_to(Path(entry.path).resolve())
                        ):
                            linked_folders.append(path + "/")
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(path + "/")
                    elif _earns_a_row(entry, kind):
                        yield path
                    else:
                        self.other_files += 1


def folder_names_in(ids: list[str], root: object) -> NDArray[Any]:
    """The name of the sub-folder that holds each file."""
    if loose := next((one for one in ids if "/" not in one), None):
        raise InputError(
            f"{loose} lies directly in {root}, so it has no true label. "
            "Put every image in a sub-folder named after its class."
        )
    return np.array([one.split("/")[-2] for one in ids])


def without_extension(path: str) -> str:
    """Any other dot is part of the name, as in `frame.001`."""
    stem, _, extension = path.rpartition(".")
    return stem if stem and extension.lower() in EXTENSIONS | {"npy"} else path


def is_leftover(folder_name: str) -> bool:
    return bool(_LEFTOVER.fullmatch(folder_name))


def is_named_as_image(path: str) -> bool:
    return path.rpartition(".")[2].lower() in EXTENSIONS


def is_image(path: str) -> bool:
    return is_named_as_image(path) or looks_like_image(path)


def _earns_a_row(entry: os.DirEntry[str], kind: Kind) -> bool:
    is_broken_link = entry.is_symlink() and not os.path.exists(entry.path)  # it gets its error
    return (is_broken_link or entry.is_file()) and kind(entry.path)
