"""MODEL.answers, an SQLite file. docs/answers-file.md has its format."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError, first_line
from ..files import copy_access, move_aside
from ..model.model_folder import MANIFEST, StrPath
from .keys import Picture
from .steps import Edit, Mark, Saved, Step, StepKey

FORMAT_VERSION = 1
APPLICATION = int.from_bytes(b"dcsp")
WAIT_SECONDS = 120.0  # for another process's write
MARKS_AT_ONCE = 100

_TABLES = (
    """steps (
        step INTEGER PRIMARY KEY, time REAL, action TEXT, guess TEXT, edit TEXT, undone INTEGER
    )""",
    """marks (
        step INTEGER, place INTEGER, content BLOB, pixels BLOB, id TEXT, name TEXT, asked INTEGER,
        moved_to INTEGER, PRIMARY KEY (step, place)
    ) WITHOUT ROWID""",
    "codes (guess TEXT, pixels BLOB, code BLOB, PRIMARY KEY (guess, pixels))",
    "saves (model TEXT PRIMARY KEY, facts TEXT, guess_weights BLOB)",
    "notes (time REAL, kind TEXT, value TEXT, PRIMARY KEY (kind, value))",
)
_MARKS = "SELECT content, pixels, id, name, asked, moved_to FROM marks WHERE step = ?"
# After retraining, only answers can be undone. An audit is only a draw.
_UNDOABLE = "action != 'audit' AND (guess = ?1 OR action IN ('answer', 'aside'))"
_LAST = f"SELECT coalesce(max(step), 0) FROM steps WHERE NOT undone AND {_UNDOABLE}"
_UNDONE = f"SELECT min(step) FROM steps WHERE step > ({_LAST}) AND undone = 1 AND {_UNDOABLE}"


class AnswersFile:
    """Each call is one transaction, so processes can share it. It is made by the first write."""

    def __init__(self, model: StrPath) -> None:
        self._model = Path(model).resolve()  # a link to a model shares its answers
        self.path = Path(f"{self._model}.answers")

    def live_steps(self) -> list[StepKey]:
        return self._read("SELECT step, time FROM steps WHERE NOT undone ORDER BY 1")

    def steps(self, keys: list[StepKey]) -> Iterator[Step]:
        if not keys:
            return
        with self._opened() as file:
            for number, _ in keys:
                query = "SELECT action, guess, edit FROM steps WHERE step = ?"
                action, guess, edit = file.execute(query, [number]).fetchone()
                marks = [
                    Mark(Picture(*row[:3]), row[3], bool(row[4]), row[5], action)
                    for row in file.execute(_MARKS, [number])
                ]
                yield Step(action, guess, marks, Edit.model_validate_json(edit))

    def add(self, step: Step, codes: Mapping[bytes, bytes]) -> StepKey:
        """`codes`, by pixel key, let a mark count even without its picture."""
        with self._opened(writing=True) as file:
            if step.action != "audit":  # what was undone before it cannot be redone
                file.execute("UPDATE steps SET undone = 2 WHERE undone = 1")
            facts = time.time(), step.action, step.guess, step.edit.model_dump_json()
            number = file.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, 0)", facts).lastrowid
            _add_marks(file, number, step.marks)
            _add_codes(file, step.guess, codes)
        return number or 0, facts[0]

    def add_codes(self, guess: str, codes: Mapping[bytes, bytes]) -> None:
        with self._opened(writing=True) as file:
            _add_codes(file, guess, codes)

    def undo(self, guess: str, again: bool = False) -> str | None:
        """The last step's action, if there is one. `again` brings back the last undone instead."""
        if not self.path.exists():
            return None
        with self._opened(writing=True) as file:
            (number,) = file.execute(_UNDONE if again else _LAST, [guess]).fetchone()
            file.execute("UPDATE steps SET undone = ? WHERE step = ?", [not again, number])
            found = file.execute("SELECT action FROM steps WHERE step = ?", [number]).fetchone()
        return found[0] if found else None

    def can_undo(self, guess: str, again: bool = False) -> bool:
        return any(number for (number,) in self._read(_UNDONE if again else _LAST, guess))

    def codes(self, guess: str, keys: list[bytes]) -> dict[bytes, bytes]:
        if not keys:
            return {}
        with self._opened() as file:
            query = "SELECT pixels, code FROM codes WHERE guess = ? AND pixels = ?"
            return dict(
                filter(None, (file.execute(query, [guess, key]).fetchone() for key in keys))
            )

    def keys_with_codes(self, guess: str) -> set[bytes]:
        return {key for (key,) in self._read("SELECT pixels FROM codes WHERE guess = ?", guess)}

    def saved(self, model_id: str) -> tuple[Saved, bytes] | None:
        found = self._read("SELECT facts, guess_weights FROM saves WHERE model = ?", model_id)
        return (Saved.model_validate_json(found[0][0]), found[0][1]) if found else None

    def guess_of(self, model_id: str) -> str:
        """A model that the file does not know is its own first guess."""
        found = self.saved(model_id)
        return found[0].guess if found else model_id

    def add_saved(
        self, model_id: str, saved: Saved, weights: bytes, codes: Mapping[bytes, bytes]
    ) -> None:
        with self._opened(writing=True) as file:
            row = model_id, saved.model_dump_json(), weights
            file.execute("REPLACE INTO saves VALUES (?, ?, ?)", row)
            _add_codes(file, saved.guess, codes)

    def notes(self, kind: str) -> list[Any]:
        """The newest first."""
        query = "SELECT value FROM notes WHERE kind = ? ORDER BY rowid DESC"
        return [json.loads(value) for (value,) in self._read(query, kind)]

    def note(self, kind: str, value: object) -> None:
        with self._opened(writing=True) as file:
            row = time.time(), kind, json.dumps(value)
            file.execute("REPLACE INTO notes VALUES (?, ?, ?)", row)

    def copy_to(self, other: "AnswersFile") -> None:
        """Steps there that this file lacks are kept aside."""
        if other.path == self.path or not self.path.exists():
            return
        history = "SELECT step, time FROM steps"
        if not set(other._read(history)) <= set(self._read(history)):
            move_aside(other.path, "holds other answers")
        with self._connected() as file, other._connected() as copy:
            copy_access(self.path, other.path)
            file.backup(copy)

    def _read(self, query: str, *values: object) -> list[Any]:
        if not (self.path.exists() and self.path.stat().st_size):
            return []
        with self._opened() as file:
            return file.execute(query, values).fetchall() if self._version(file) else []

    @contextmanager
    def _opened(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        with self._connected() as file:
            file.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            if writing and not self._version(file):
                for table in _TABLES:
                    file.execute(f"CREATE TABLE {table}")
                file.execute(f"PRAGMA application_id = {APPLICATION}")
                file.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield file
            file.commit()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            if not os.path.lexists(self.path):  # it names the user's files
                self.path.touch()
                copy_access(self._model / MANIFEST, self.path)
            with closing(
                sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
            ) as file:
                file.execute("PRAGMA synchronous = EXTRA")
                file.execute("PRAGMA fullfsync = ON")  # on macOS, nothing less reaches the disk
                yield file
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"Cannot use the answers in {self.path} ({first_line(error)}). Check its disk and "
                "its permissions. If it is damaged, restore it or move it away."
            ) from error

    def _version(self, file: sqlite3.Connection) -> int:
        """0 for a file with nothing in it yet."""
        query = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version"
        application, version, changes = file.execute(query).fetchone()
        if changes and application != APPLICATION:
            raise InputError(f"{self.path} is not a file of answers. Move it away.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has answers format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade dcspc."
            )
        return int(version)


def _add_marks(file: sqlite3.Connection, step: int | None, marks: list[Mark]) -> None:
    """A page waits for thousands, so they go many to a statement, in types that bind quickly."""
    for start in range(0, len(marks), MARKS_AT_ONCE):
        some, values = marks[start : start + MARKS_AT_ONCE], list[object]()
        for place, ((content, pixels, own_id), name, asked, group, _) in enumerate(some, start):
            values += (
                step,
                place,
                bytearray(content),
                bytearray(pixels),
                own_id,
                name,
                +asked,
                group,
            )
        rows = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(some))
        file.execute(f"INSERT INTO marks VALUES {rows}", values)


def _add_codes(file: sqlite3.Connection, guess: str, codes: Mapping[bytes, bytes]) -> None:
    rows = ((guess, *one) for one in codes.items())
    file.executemany("INSERT OR IGNORE INTO codes VALUES (?, ?, ?)", rows)
