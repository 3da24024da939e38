"""The labels of an unfinished job, kept so that it can go on after a crash or a full disk."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.model.labels import Labels

JOURNAL_SUFFIX = ".partial"
_COLUMNS = "size, texts, cluster, confidence, outlier_score, outlier, embedding"


class Journal:
    """A SQLite file: a part is stored whole or not at all, and no tool takes it for the table."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = sqlite3.connect(path, timeout=0)
        try:
            self._db.executescript(f"""
                PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA fullfsync = ON;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS job (facts TEXT);
                CREATE TABLE IF NOT EXISTS parts ({_COLUMNS});
                CREATE TABLE IF NOT EXISTS awaited (folder TEXT);
                COMMIT;
            """)
        except sqlite3.DatabaseError as error:
            self._db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(f"Another job is using {path}. Wait for it to end.") from error
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise InputError(f"{path} is not a usable journal. Move or delete it.") from error
            raise

    @property
    def facts(self) -> dict[str, str]:
        stored = self._db.execute("SELECT facts FROM job").fetchone()
        return json.loads(stored[0]) if stored else {}

    def begin(self, facts: dict[str, str]) -> list[str]:
        """Keep earlier work if it rests on the same facts. Returns those that differ."""
        stored = self.facts
        changed = [name for name in facts if stored and stored.get(name) != facts[name]]
        if changed or not stored:
            with self._db:
                self._db.execute("DELETE FROM parts")
                self._db.execute("DELETE FROM job")
                self._db.execute("INSERT INTO job VALUES (?)", (json.dumps(facts),))
        return changed

    def note(self, name: str, fact: str) -> None:
        """Add to the facts, until the job starts afresh."""
        with self._db:
            self._db.execute("UPDATE job SET facts = ?", (json.dumps(self.facts | {name: fact}),))

    @property
    def awaited(self) -> list[str]:
        """The folders whose absence stopped the last attempt."""
        return [json.loads(one) for (one,) in self._db.execute("SELECT folder FROM awaited")]

    @awaited.setter
    def awaited(self, folders: list[str]) -> None:
        with self._db:
            self._db.execute("DELETE FROM awaited")
            rows = ((json.dumps(one),) for one in folders)
            self._db.executemany("INSERT INTO awaited VALUES (?)", rows)

    def __len__(self) -> int:
        return int(self._db.execute("SELECT total(size) FROM parts").fetchone()[0])

    def append(self, labels: Labels) -> None:
        self._write(None, labels)

    def rewrite(self, number: int, labels: Labels) -> None:
        """In place of the part that iteration gives at that number, from 0."""
        self._write(number + 1, labels)

    def _write(self, rowid: int | None, labels: Labels) -> None:
        second = [
            one.tolist() for one in (labels.runner_up, labels.runner_up_score) if one is not None
        ]
        texts = json.dumps(
            [labels.id, labels.name, labels.error, labels.model_id, labels.revision, second]
        )
        arrays = (labels.cluster, labels.confidence, labels.outlier_score, labels.outlier)
        blobs = [None if one is None else one.tobytes() for one in (*arrays, labels.embedding)]
        with self._db:
            self._db.execute(
                f"REPLACE INTO parts (rowid, {_COLUMNS}) VALUES (?,?,?,?,?,?,?,?)",
                (rowid, len(labels), texts, *blobs),
            )

    def __iter__(self) -> Iterator[Labels]:
        parts = self._db.execute("SELECT * FROM parts ORDER BY rowid")
        for size, texts, cluster, confidence, outlier_score, outlier, embedding in parts:
            ids, names, errors, model_id, revision, second = json.loads(texts)
            yield Labels(
                id=ids,
                cluster=np.frombuffer(cluster, np.int64),
                name=names,
                confidence=np.frombuffer(confidence, np.float32),
                outlier_score=np.frombuffer(outlier_score, np.float32),
                outlier=np.frombuffer(outlier, np.bool_),
                error=errors,
                embedding=embedding and np.frombuffer(embedding, np.float32).reshape(size, -1),
                model_id=model_id,
                revision=revision,
                runner_up=np.array(second[0], np.int64) if second else None,
                runner_up_score=np.array(second[1], np.float32) if second else None,
            )

    def close(self) -> None:
        self._db.close()


def belongs_to_a_job(file: Path) -> bool:
    """Say whether it is an unfinished job's journal, SQLite's file beside that, or its table."""
    is_journal = file.name.endswith((JOURNAL_SUFFIX, f"{JOURNAL_SUFFIX}-journal"))
    return is_journal or file.with_name(file.name + JOURNAL_SUFFIX).exists()


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """It is deleted if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Journal(path)) as journal:
            yield journal
    except sqlite3.OperationalError as error:
        raise InputError(
            f"Cannot write {path}: {error}. Make room, and run the same command to go on."
        ) from error
    path.unlink(missing_ok=True)
