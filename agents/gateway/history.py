"""Readings and events on disk, within a size. Readings go first, and alerts last."""

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import NodeId
from tocsin.runtime.store import count_rows, migrate

MIGRATIONS = (
    """
    CREATE TABLE readings (
        id INTEGER PRIMARY KEY, wall_s REAL NOT NULL, node INTEGER NOT NULL,
        measured TEXT NOT NULL, imputed TEXT NOT NULL
    );
    CREATE INDEX readings_of_node ON readings (node, wall_s);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, alert INTEGER NOT NULL,
        event TEXT NOT NULL, cap BLOB
    );
    """,
)
ROUTINE_KINDS = frozenset({"fault", "silent", "recovered", "notice"})
READINGS_EVERY_S = 30.0  # In batches, because SD cards wear out.
READINGS_WAITING_MAX = 100_000
READINGS_BATCH = 2000
KEYS_KEPT = 20_000
IN_MEMORY_MAX_BYTES = 16 << 20
SHED_SHARE = 0.02
PAGE_ROWS = 2000

type Values = Mapping[str, float]
type ReadingRow = tuple[float, NodeId, str, str]

log = logging.getLogger(__name__)


class Event(msgspec.Struct, frozen=True):
    key: str
    time: str
    kind: str  # A hazard's level, `action`, `warning`, or a routine one.
    who: str
    text: str


class History:
    """All the disk work is on one thread of its own. A failure is `fault`, and never raises."""

    def __init__(self, path: Path | None, size_max_bytes: int) -> None:
        """With no path, it is in memory."""
        self.fault: str | None = None
        self._size_max_bytes = size_max_bytes
        self._readings: deque[tuple[float, NodeId, Values, Values]] = deque(
            maxlen=READINGS_WAITING_MAX
        )
        self._events: deque[tuple[Event, bytes | None]] = deque(maxlen=KEYS_KEPT)
        self._thread = ThreadPoolExecutor(1, "history")
        self._pressing = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._lasting_fault: str | None = None
        try:
            self._db = _open(path or ":memory:")
            query = "SELECT key FROM events ORDER BY id DESC LIMIT ?"
            keys = [key for (key,) in self._db.execute(query, (KEYS_KEPT,))]
        except (sqlite3.Error, InputError) as error:
            reason = str(error).removeprefix(f"{path}: ")
            self.fault = self._lasting_fault = f"{path} is left as it is, and unused: {reason}"
            self._size_max_bytes = min(size_max_bytes, IN_MEMORY_MAX_BYTES)
            self._db, keys = _open(":memory:"), []
        self._keys = dict.fromkeys(reversed(keys))

    def add_reading(self, wall_s: float, node: NodeId, measured: Values, imputed: Values) -> None:
        self._readings.append((wall_s, node, measured, imputed))
        if len(self._readings) == READINGS_BATCH:
            self._pressing.set()

    def add_event(self, event: Event, cap: bytes | None = None) -> bool:
        """False if one with that key is on record."""
        if event.key in self._keys:
            return False
        self._keys[event.key] = None
        if len(self._keys) > KEYS_KEPT:
            del self._keys[next(iter(self._keys))]
        self._events.append((event, cap))
        self._pressing.set()
        return True

    async def keep_writing(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(READINGS_EVERY_S):
                    await self._pressing.wait()
            self._pressing.clear()
            await self.flush()
            await asyncio.sleep(1.0 if self.fault else 0.1)

    async def flush(self) -> None:
        async with self._flushing:
            await self._in_thread(self._write)

    def close(self) -> None:
        self._thread.shutdown()
        self._write()
        self._db.close()

    def latest_events(self, count: int) -> list[Event]:
        """For the start, before the thread has any work."""
        rows = self._db.execute("SELECT event FROM events ORDER BY id DESC LIMIT ?", (count,))
        return [msgspec.json.decode(text, type=Event) for (text,) in rows][::-1]

    async def series(self, node: NodeId, since_s: float, step_s: float) -> list[Any]:
        """One node's readings: of each step, the one with the most smoke."""
        return await self._select(
            "SELECT wall_s, measured, imputed, max(coalesce(json_extract(measured, '$.pm25'), 0)) "
            "FROM readings WHERE node = ? AND wall_s >= ? GROUP BY CAST(wall_s / ? AS INTEGER)",
            (node, since_s, step_s),
        )

    def readings(self, since_s: float) -> AsyncIterator[list[Any]]:
        return self._pages("wall_s, node, measured, imputed", "readings", "wall_s >= ?", since_s)

    def events(self, since: str) -> AsyncIterator[list[Any]]:
        return self._pages("event", "events", "json_extract(event, '$.time') >= ?", since)

    async def warnings(self, count: int) -> list[Event]:
        query = "SELECT event FROM events WHERE cap IS NOT NULL ORDER BY id DESC LIMIT ?"
        return [
            msgspec.json.decode(row[0], type=Event) for row in await self._select(query, (count,))
        ]

    async def cap(self, key: str) -> bytes | None:
        rows = await self._select("SELECT cap FROM events WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    async def _pages(
        self, columns: str, table: str, where: str, bound: object
    ) -> AsyncIterator[list[Any]]:
        """Up to what was the last row at the start, so that a busy network cannot outrun it."""
        ((last,),) = await self._select(f"SELECT coalesce(max(id), 0) FROM {table}", ())
        query = f"SELECT id, {columns} FROM {table} WHERE id > ? AND id <= ? AND {where} LIMIT ?"
        after = 0
        while rows := await self._select(query, (after, last, bound, PAGE_ROWS)):
            after = rows[-1][0]
            yield [row[1:] for row in rows]

    async def _select(self, query: str, values: tuple[object, ...]) -> list[Any]:
        await self.flush()
        return await self._in_thread(lambda: self._db.execute(query, values).fetchall())

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _write(self) -> None:
        events = [self._events.popleft() for _ in range(len(self._events))]
        readings = [self._readings.popleft() for _ in range(len(self._readings))]
        try:
            with self._db as db:
                db.executemany(
                    "INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)",
                    [(e.key, e.kind not in ROUTINE_KINDS, _json(e), cap) for e, cap in events],
                )
                db.executemany(
                    "INSERT INTO readings VALUES (NULL, ?, ?, ?, ?)",
                    [(at_s, node, _json(real), _json(made)) for at_s, node, real, made in readings],
                )
                while self._size_bytes() > self._size_max_bytes and self._shed():
                    pass
        except sqlite3.Error as error:
            self.fault = f"cannot write the history: {error}"
            self._events.extendleft(reversed(events))
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                with suppress(sqlite3.Error), self._db:
                    self._shed(alerts_too=False)
        else:
            self.fault = self._lasting_fault if events or readings else self.fault

    def _size_bytes(self) -> int:
        query = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(self._db.execute(query).fetchone()[0])

    def _shed(self, alerts_too: bool = True) -> bool:
        order = [("readings", "1"), ("events", "NOT alert"), *[("events", "alert")] * alerts_too]
        for table, where in order:
            oldest = f"SELECT id FROM {table} WHERE {where} ORDER BY id LIMIT ?"
            count = int(count_rows(self._db, table) * SHED_SHARE) + 1
            if self._db.execute(f"DELETE FROM {table} WHERE id IN ({oldest})", (count,)).rowcount:
                return True
        return False


def _open(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=2.0, check_same_thread=False)
    db.execute("PRAGMA journal_size_limit = 4194304")
    if not db.execute("PRAGMA page_count").fetchone()[0]:
        db.execute("PRAGMA auto_vacuum = FULL")  # So that the file shrinks if the cap is lowered.
    return migrate(db, MIGRATIONS)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
