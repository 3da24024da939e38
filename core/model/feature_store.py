"""What frozen encoders have computed, in one SQLite file in the user's cache.

It only ever saves time. Whatever goes wrong with it, the answer is "not there".
"""

import hashlib
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress

from ..cache import cache_folder
from ..errors import InputError, first_line
from ..machine import MEBIBYTE

LIMIT_VARIABLE, USUAL_MIB = "DCSPC_STORE_MIB", 2048
WAIT_SECONDS = 20.0  # for another process's write
REST_SECONDS = 300.0  # after a failure, or every batch would wait for the same one

# The time of use has a table of its own, or each use would write the whole value again.
_BEGIN = """
PRAGMA synchronous = OFF;  -- a power cut may cost entries, which their checksums show
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
PRAGMA foreign_keys = ON;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS uses (id INTEGER PRIMARY KEY, key BLOB UNIQUE, used INTEGER);
CREATE INDEX IF NOT EXISTS by_use ON uses (used);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY REFERENCES uses ON DELETE CASCADE, crc INTEGER, value BLOB
);
"""
_FIND = "SELECT crc, value FROM uses JOIN entries USING (id) WHERE key = ?"
_TOUCH = "UPDATE uses SET used = ? WHERE key = ?"
_ADD_USE = "REPLACE INTO uses (used, key) VALUES (?, ?)"
_ADD_ENTRY = "REPLACE INTO entries VALUES (last_insert_rowid(), ?, ?)"
_SIZE = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_EVICT = "DELETE FROM uses WHERE id IN (SELECT id FROM uses ORDER BY used LIMIT 8)"
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # the last: its tables are not these

log = logging.getLogger("dcspc")


class FeatureStore:
    """Past its size limit, the entries that were used longest ago make room.

    Each call opens the file anew, so threads and processes can share it, and it can be deleted.
    """

    def __init__(self) -> None:
        self.path = cache_folder().absolute() / "features" / "store.sqlite"
        limit = os.environ.get(LIMIT_VARIABLE) or str(USUAL_MIB)
        if not limit.isdecimal():
            raise InputError(f"{LIMIT_VARIABLE} cannot be {limit!r}. Give a whole number of MiB.")
        self.limit = int(limit) * MEBIBYTE
        self._rests_until = 0.0

    def get(self, maker: bytes, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """`maker` stands for all else that the values depend on."""
        found: dict[bytes, bytes] = {}

        def read(store: sqlite3.Connection) -> None:
            for key in keys:
                own = _key(maker, key)
                crc, value = store.execute(_FIND, [own]).fetchone() or (None, None)
                if isinstance(value, bytes) and crc == _crc(own, value):
                    found[key] = value
                    store.execute(_TOUCH, [time.time_ns(), own])

        self._try(read)
        return found

    def put(self, maker: bytes, values: Mapping[bytes, bytes]) -> None:
        def write(store: sqlite3.Connection) -> None:
            most = min(self.limit, store.getlimit(sqlite3.SQLITE_LIMIT_LENGTH)) // 2
            for key, value in values.items():
                if len(value) <= most:
                    own = _key(maker, key)
                    store.execute(_ADD_USE, [time.time_ns(), own])
                    store.execute(_ADD_ENTRY, [_crc(own, value), value])

        if values:
            self._try(write)

    def _try(self, transaction: Callable[[sqlite3.Connection], None]) -> None:
        if not self.limit or time.monotonic() < self._rests_until:
            return
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # features describe pictures
            with closing(
                sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
            ) as store:
                store.executescript(_BEGIN)
                transaction(store)
                while store.execute(_SIZE).fetchone()[0] > self.limit:
                    if not store.execute(_EVICT).rowcount:
                        break
                store.commit()
        except (OSError, sqlite3.DatabaseError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
                with suppress(OSError):
                    self.path.unlink(missing_ok=True)
                    return
            if not self._rests_until:
                log.warning("Going on without the store %s (%s).", self.path, first_line(error))
            self._rests_until = time.monotonic() + REST_SECONDS


def _crc(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _key(maker: bytes, key: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(maker).digest() + key).digest()
