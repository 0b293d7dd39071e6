"""The records that a run has accepted since its last checkpoint, and its recent replies."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

# The latest replies are kept up to this size. Each counts for at least a kilobyte.
REPLY_BYTES, LEAST_REPLY_BYTES = 100_000_000, 1000

_SEPARATOR = "\0"  # JSON cannot hold it unescaped
# The state's lock keeps other runs away. `fullfsync` passes the drive's cache on macOS.
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS entries (last INTEGER PRIMARY KEY, after, output_size, records);
CREATE TABLE IF NOT EXISTS replies (total INTEGER PRIMARY KEY, key UNIQUE, digest, rows);
"""


class Entry(NamedTuple):
    """One request. The state's count of records went from `after` to `last`."""

    last: int
    after: int
    output_size: int
    """How long the output file was before the request's rows were written."""
    records: list[str]


class Journal:
    """A SQLite file, or a database in memory if there is no path. Changes last from `commit` on."""

    def __init__(self, path: Path | None, patience: float = 5.0) -> None:
        self._path = path
        if path:
            path.touch(mode=0o600)
        with self._as_os_error():
            self._database = sqlite3.connect(path or ":memory:", patience, check_same_thread=False)
            self._database.executescript(_SETUP)
        self._total = self._run("SELECT max(total) FROM replies")[0][0] or 0

    def add(self, entry: Entry) -> None:
        records = _SEPARATOR.join(entry.records).encode(errors="surrogatepass")
        self._run("INSERT INTO entries VALUES (?, ?, ?, ?)", *entry[:-1], records)

    def entries(self, after: int) -> Iterator[Entry]:
        while found := self._run("SELECT * FROM entries WHERE last > ? ORDER BY 1 LIMIT 99", after):
            for after, before, size, records in found:
                text = records.decode(errors="surrogatepass")
                yield Entry(after, before, size, text.split(_SEPARATOR) if text else [])

    def drop_entries(self, up_to: int) -> None:
        self._run("DELETE FROM entries WHERE last <= ?", up_to)

    def remember(self, key: bytes, digest: bytes, rows: str) -> None:
        self._total += max(len(rows), LEAST_REPLY_BYTES)
        self._run("INSERT INTO replies VALUES (?, ?, ?, ?)", self._total, key, digest, rows)
        self._run("DELETE FROM replies WHERE total <= ?", self._total - REPLY_BYTES)

    def reply_to(self, key: bytes) -> tuple[bytes, str] | None:
        """Give the digest of the request that had this key, and its rows."""
        return next(iter(self._run("SELECT digest, rows FROM replies WHERE key = ?", key)), None)

    def commit(self) -> None:
        with self._as_os_error():
            self._database.commit()

    def close(self) -> None:
        """Drop what is not committed, and the file too if that leaves nothing."""
        with self._as_os_error():
            self._database.rollback()
        is_empty = not (self._total or self._run("SELECT 1 FROM entries LIMIT 1"))
        self._database.close()
        if is_empty and self._path:
            self._path.unlink(missing_ok=True)

    def _run(self, statement: str, *values: object) -> list:
        with self._as_os_error():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        """After an `OSError` a run saves nothing, so its state never holds an unanswered record."""
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(None, str(error), str(self._path)) from error
