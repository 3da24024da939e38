"""The images under a folder, however it is laid out."""

import hashlib
import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .decoding import looks_like_image
from .errors import InputError
from .ids import id_of
from .source import Chunk, Source, stamp_of

EXTENSIONS = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "webp", "bmp", "gif"}
    | {"heic", "heif", "avif", "pgm", "ppm", "pbm"}
)
OUTPUT_MARKER = ".dcspc-output"  # in folders that dcspc fills, so that they are not read back


class FolderSource(Source):
    """Files come in the byte order of their relative paths.

    In a folder with no images, each .npy file is one vector.
    """

    in_files = True

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root.absolute(), "")  # workers may be in another folder
        # A temporary table on disk sorts millions of names in flat memory.
        self._listing = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._listing.close)
        self._listing.execute("CREATE TABLE files (path BLOB PRIMARY KEY) WITHOUT ROWID")
        for earns_a_row in (_is_image, _is_vector):
            self.passed_over = 0
            rows = ((os.fsencode(path),) for path in self._walk(earns_a_row))
            self._count = self._listing.executemany("INSERT INTO files VALUES (?)", rows).rowcount
            if self._count > 0:
                break
        if self._count < 1:
            raise InputError(
                f"There are no images under {root} ({self.passed_over} other files). "
                "Give a folder of images, or an .npy or .npz file."
            )

    def __len__(self) -> int:
        return self._count

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        query = "SELECT path FROM files ORDER BY path LIMIT -1 OFFSET ?"
        cursor, prefix = self._listing.execute(query, (start,)), self._prefix
        while rows := cursor.fetchmany(size):
            paths = [prefix + os.fsdecode(path) for (path,) in rows]
            yield Chunk([id_of(path) for (path,) in rows], paths)

    def fingerprint(self) -> str:
        digest, prefix = hashlib.sha256(), os.fsencode(self._prefix)
        for (path,) in self._listing.execute("SELECT path FROM files ORDER BY path"):
            try:
                digest.update(path + stamp_of(os.stat(prefix + path)))
            except OSError:
                digest.update(path)
        return digest.hexdigest()

    def true_labels(self) -> NDArray[Any]:
        return folder_names_in(self.ids(), self.root)

    def _walk(self, earns_a_row: Callable[[os.DirEntry[str]], bool]) -> Iterator[str]:
        folders, linked_folders, seen = [""], list[str](), set()
        # Links come last, so that a folder which is also linked to keeps its real name.
        while folders or linked_folders:
            linked_folders.sort(reverse=True)
            relative = (folders or linked_folders).pop()
            folder = self.root / relative
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            try:
                if relative and (folder / OUTPUT_MARKER).exists():
                    continue
                entries = os.scandir(folder)
            except OSError as error:
                raise InputError(
                    f"Cannot list {folder}: {error.strerror}. Make it readable or move it away."
                ) from error
            with entries:
                for entry in entries:
                    if entry.name.startswith("."):
                        continue
                    path = relative + entry.name
                    if entry.name == "__MACOSX":
                        self.passed_over += 1
                    elif entry.is_symlink() and os.path.isdir(entry.path):
                        if not self.root.resolve().is_relative_to(Path(entry.path).resolve()):
                            linked_folders.append(path + "/")
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(path + "/")
                    elif earns_a_row(entry):
                        yield path
                    else:
                        self.passed_over += 1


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


def _is_vector(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(".npy") and entry.is_file()


def _is_image(entry: os.DirEntry[str]) -> bool:
    named_as_image = entry.name.rpartition(".")[2].lower() in EXTENSIONS
    if entry.is_symlink() and not os.path.exists(entry.path):
        return named_as_image  # a broken link gets a row with its error
    return entry.is_file() and (named_as_image or looks_like_image(entry.path))
