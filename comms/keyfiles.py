"""Files that only their owner may read."""

import os
from pathlib import Path

import msgspec

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes

KEYS_MAX_BYTES = 32 << 20  # A roster of 65,535 members takes half.


def read_json[T](path: Path, kind: type[T], missing: str = "`tocsin init` makes keys") -> T:
    try:
        return msgspec.json.decode(read_bytes(path, KEYS_MAX_BYTES, "a key file"), type=kind)
    except InputError as error:
        raise InputError(f"{error}; {missing}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or from a newer Tocsin: {error}") from None


def write_json(path: Path, content: msgspec.Struct) -> None:
    write_private(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and never readable by others, even for a moment."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
