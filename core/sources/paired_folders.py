"""Views held in folders, paired by relative path without the extension."""

import hashlib
import os
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import Any

from numpy.typing import NDArray

from ..errors import InputError
from ..ids import id_of, path_of
from .folder_source import FolderSource, folder_names_in, without_extension
from .source import Chunk, Source


class PairedFolders(Source):
    """A file with no partner is a sample that lacks the other views."""

    in_files = True

    def __init__(self, folders: Mapping[str, FolderSource]) -> None:
        self._folders = dict(folders)
        self.other_files = sum(folder.other_files for folder in folders.values())
        self.other_folders = sum((folder.other_folders for folder in folders.values()), Counter())
        self._listing = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._listing.close)
        self._listing.execute(
            "CREATE TABLE files (stem BLOB, view TEXT, path BLOB, PRIMARY KEY (stem, view))"
        )
        for name, folder in folders.items():
            for chunk in folder.chunks(4096):
                for file_id, path in zip(chunk.ids, chunk.items, strict=True):
                    self._add(os.fsencode(without_extension(path_of(file_id))), name, path)
        (self._count,) = self._listing.execute("SELECT COUNT(DISTINCT stem) FROM files").fetchone()

    def __len__(self) -> int:
        return int(self._count)

    def views(self) -> dict[str, int]:
        return {name: len(folder) for name, folder in self._folders.items()}

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        rows = self._listing.execute("SELECT stem, view, path FROM files ORDER BY stem")
        samples = (
            (id_of(stem), {view: os.fsdecode(path) for _, view, path in files})
            for stem, files in islice(groupby(rows, lambda row: row[0]), start, None)
        )
        while found := dict(islice(samples, size)):
            yield Chunk(list(found), list(found.values()))

    def fingerprint(self) -> str:
        parts = [f"{name}={folder.fingerprint()}" for name, folder in self._folders.items()]
        return hashlib.sha256(str(parts).encode()).hexdigest()

    def true_labels(self) -> NDArray[Any]:
        return folder_names_in(self.ids(), "its view's folder")

    def _add(self, stem: bytes, view: str, path: Any) -> None:
        try:
            self._listing.execute(
                "INSERT INTO files VALUES (?, ?, ?)", (stem, view, os.fsencode(path))
            )
        except sqlite3.IntegrityError:
            query = "SELECT path FROM files WHERE stem = ? AND view = ?"
            (other,) = self._listing.execute(query, (stem, view)).fetchone()
            raise InputError(
                f"{os.fsdecode(other)} and {path} differ only in their extension, so either could "
                f"be that sample's {view} view. Remove or rename one."
            ) from None
