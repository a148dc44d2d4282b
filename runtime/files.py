"""Users' files, read no further than their limits. docs/limits.md lists those."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from tocsin.runtime.errors import InputError

# Logs shrink to about a tenth, and a file of one letter to a thousandth.
EXPANSION_MAX = 200
EXPANSION_FREE_BYTES = 5_000_000
SECRET_MAX_BYTES = 1 << 16


def read_bytes(path: Path, max_bytes: int, what: str) -> bytes:
    """`what` names the kind of file, as in `a config`."""
    content = bytearray()
    with opened(path) as file:
        while len(content) <= max_bytes and (block := file.read1(1 << 20)):
            content += block
    if len(content) > max_bytes:
        raise InputError(f"{path}: {what} may hold at most {max_bytes:,} bytes")
    return bytes(content)


def read_secret(path: Path) -> str:
    """A password or token that a config names by its file."""
    return (
        read_bytes(path, SECRET_MAX_BYTES, "a secret").decode("utf-8-sig", "replace").rstrip("\r\n")
    )


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader | gzip.GzipFile]:
    """Unpacks a `.gz`. A failure to read becomes an `InputError`."""
    try:
        with path.open("rb") as file:
            yield _Unpacked(file) if path.suffix.lower() == ".gz" else file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


class _Unpacked(gzip.GzipFile):
    def __init__(self, packed: BufferedReader) -> None:
        super().__init__(fileobj=packed)
        self._packed, self._unpacked_bytes = packed, 0

    def read1(self, size: int = -1) -> bytes:
        block = super().read1(size)
        self._unpacked_bytes += len(block)
        if self._unpacked_bytes > EXPANSION_FREE_BYTES + EXPANSION_MAX * self._packed.tell():
            raise OSError(f"unpacks to over {EXPANSION_MAX} times its size; unpack it yourself")
        return block
