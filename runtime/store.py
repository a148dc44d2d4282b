"""A node's memory on disk: one SQLite database, which is allowed to fail."""

import logging
import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from tocsin.runtime.errors import InputError
from tocsin.runtime.platform import Platform

# The format's version is the number of steps applied. Append a step; never edit one.
MIGRATIONS = (
    """
    CREATE TABLE state (
        name TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (name, key)
    ) WITHOUT ROWID;
    CREATE TABLE samples (
        id INTEGER PRIMARY KEY, wall_s REAL NOT NULL, imputed INTEGER NOT NULL,
        readings TEXT NOT NULL
    );
    CREATE TABLE alerts (id INTEGER PRIMARY KEY, wall_s REAL NOT NULL, verdict TEXT NOT NULL);
    """,
)
ALERTS_MAX = 10_000
UNSYNCED_MAX = 5_000


log = logging.getLogger(__name__)


class Store:
    """Writes wait in memory until `sync`, which saves them all or none.

    A failing disk never raises: `fault` says what is wrong, and the writes wait for the next try.
    """

    def __init__(self, platform: Platform, samples_max: int) -> None:
        self.fault: str | None = None
        self._platform = platform
        self._samples_max = samples_max
        self._state: dict[tuple[str, str], bytes | None] = {}
        self._samples: deque[tuple[float, bool, str]] = deque(maxlen=UNSYNCED_MAX)
        self._alerts: deque[tuple[float, str]] = deque(maxlen=UNSYNCED_MAX)
        self._lasting_fault: str | None = None
        try:
            self._db = _open_or_replace(platform)
        except (sqlite3.Error, OSError) as error:
            self.fault = self._lasting_fault = f"cannot open the database: {error}"
            log.error("%s; nothing will survive a restart", self.fault)
            self._db = migrate(sqlite3.connect(":memory:"))
            self._samples_max = UNSYNCED_MAX

    def put(self, name: str, value: object, key: str = "") -> None:
        """Keep anything that msgspec can encode."""
        self._state[name, key] = msgspec.msgpack.encode(value)

    def delete(self, name: str, key: str = "") -> None:
        self._state[name, key] = None
        query = "SELECT 1 FROM state WHERE name = ? AND key = ?"
        with suppress(sqlite3.Error):  # What never reached the disk must not pile up waiting.
            if not self._db.execute(query, (name, key)).fetchone():
                del self._state[name, key]

    def get[T](self, name: str, kind: type[T]) -> T | None:
        return self.get_all(name, kind).get("")

    def get_all[T](self, name: str, kind: type[T]) -> dict[str, T]:
        """Every value kept under `name`, by key."""
        encoded: dict[str, bytes | None] = {}
        try:
            encoded.update(self._db.execute("SELECT key, value FROM state WHERE name = ?", (name,)))
        except sqlite3.Error as error:
            self.fault = f"cannot read the database: {error}"
        encoded.update((key, value) for (of, key), value in self._state.items() if of == name)
        values = {}
        for key, value in encoded.items():
            try:
                if value is not None:
                    values[key] = msgspec.msgpack.decode(value, type=kind)
            except msgspec.DecodeError as error:
                log.warning("ignoring stored %s: %s", name, error)
        return values

    def add_sample(self, wall_s: float, values: Mapping[str, float], imputed: bool) -> None:
        self._samples.append((wall_s, imputed, msgspec.json.encode(values).decode()))

    def add_alert(self, wall_s: float, verdict: Mapping[str, Any]) -> None:
        self._alerts.append((wall_s, msgspec.json.encode(verdict).decode()))

    def sync(self) -> None:
        """Commit all that waits. On a full disk, the oldest samples make room for the rest."""
        try:
            try:
                self._commit()
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_FULL:
                    raise
                self._platform.release_reserve()  # Even deleting needs room in the log.
                self._shed_samples()
                self._commit()
        except sqlite3.Error as error:
            self.fault = f"cannot write the database: {error}"
        else:
            self.fault = self._lasting_fault

    def close(self) -> None:
        self._db.close()

    def _commit(self) -> None:
        with self._db as db:
            for (name, key), value in self._state.items():
                if value is None:
                    db.execute("DELETE FROM state WHERE name = ? AND key = ?", (name, key))
                else:
                    db.execute("REPLACE INTO state VALUES (?, ?, ?)", (name, key, value))
            if self._alerts:
                db.executemany("INSERT INTO alerts VALUES (NULL, ?, ?)", self._alerts)
                self._keep_newest("alerts", ALERTS_MAX)
            if self._samples:
                db.executemany("INSERT INTO samples VALUES (NULL, ?, ?, ?)", self._samples)
                self._keep_newest("samples", self._samples_max)
        self._state.clear()
        self._alerts.clear()
        self._samples.clear()

    def _shed_samples(self) -> None:
        self._samples.clear()
        with self._db as db:
            self._keep_newest("samples", count_rows(db, "samples") // 2)

    def _keep_newest(self, table: str, rows: int) -> None:
        self._db.execute(
            f"DELETE FROM {table} WHERE id <= (SELECT max(id) FROM {table}) - ?", (rows,)
        )


def count_rows(db: sqlite3.Connection, table: str) -> int:
    """Rows leave only from the old end, so this needs no scan."""
    query = f"SELECT (SELECT max(id) FROM {table}) - (SELECT min(id) FROM {table}) + 1"
    return int(db.execute(query).fetchone()[0] or 0)


def _open_or_replace(platform: Platform) -> sqlite3.Connection:
    db = platform.open_database()
    try:
        return migrate(db)
    except sqlite3.DatabaseError as error:
        db.close()
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        log.error("the database is damaged (%s); keeping it aside and starting a new one", error)
    platform.set_database_aside()
    return migrate(platform.open_database())


def known_version(db: sqlite3.Connection, steps: Sequence[str] = MIGRATIONS) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(steps):
        path = db.execute("PRAGMA database_list").fetchone()[2]
        raise InputError(f"{path}: has format {version}; upgrade Tocsin to open it")
    return int(version)


def migrate(db: sqlite3.Connection, steps: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    version = known_version(db, steps)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")  # In WAL mode, NORMAL may lose commits to a power cut.
    for number, step in enumerate(steps[version:], start=version + 1):
        db.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")
    return db
