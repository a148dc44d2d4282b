"""The finished runs of a sweep, a line each, so that an interrupted one can go on."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from tocsin.runtime.errors import InputError

HEADER = b'{"format":"tocsin sweep","version":1}\n'
LINE_MAX_BYTES = 1 << 20


class Entry(msgspec.Struct):
    key: str  # A hash of all that went into the run.
    result: dict[str, bool | int | float | str | None]


class Journal:
    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.results: dict[str, dict[str, Any]] = {}
        self._file = file
        file.seek(0)
        header = file.readline(LINE_MAX_BYTES)
        if not HEADER.startswith(header):
            raise InputError(f"{path}: not a sweep that this version wrote; choose another --out")
        whole_bytes = len(header) * (header == HEADER)
        for number, line in enumerate(iter(lambda: file.readline(LINE_MAX_BYTES), b""), start=2):
            if not line.endswith(b"\n") and len(line) < LINE_MAX_BYTES:
                break  # Torn by the interruption, so that run is repeated.
            whole_bytes += len(line)
            try:
                entry = msgspec.json.decode(line, type=Entry)
            except ValueError, RecursionError:
                raise InputError(f"{path}:{number}: damaged; delete this line") from None
            self.results[entry.key] = entry.result
        file.truncate(whole_bytes)
        if not whole_bytes:
            self._append(HEADER)

    def add(self, key: str, result: dict[str, Any]) -> None:
        self.results[key] = result
        self._append(msgspec.json.encode(Entry(key, result)) + b"\n")

    def _append(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()
        os.fsync(self._file.fileno())


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path}: another sweep is writing it; choose another --out") from None
        yield Journal(file, path)
