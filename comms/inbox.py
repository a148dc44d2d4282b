"""How another process gives a node something: a file in its state folder, and a pipe as a bell."""

import asyncio
import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tocsin.comms.keyfiles import write_private
from tocsin.runtime.errors import InputError

INBOX_NAME = "inbox"
BELL_NAME = "bell"


def hand_over(
    state_dir: Path | str, envelope: bytes, timeout_s: float = 20.0, box: str = INBOX_NAME
) -> bool:
    """Give a node on this computer something signed, for the mesh to spread.

    True once the node has stored it. False if the node is not running or is slow to answer: the
    envelope then waits for it. Raises `InputError` if the node refuses it.
    """
    state_dir = Path(state_dir)
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = state_dir / box / f"{time.time_ns()}-{secrets.token_hex(4)}.signed"
    write_private(path, envelope)
    if os.geteuid() == 0:  # Under sudo, or the node could not read it.
        with suppress(FileNotFoundError):
            owner = path.parent.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    try:
        bell = os.open(path.with_name(BELL_NAME), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    with os.fdopen(bell, "wb", buffering=0) as pipe:
        pipe.write(b"!")
    deadline_s = time.monotonic() + timeout_s
    while path.exists():
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.02)
    if (refusal := path.with_suffix(".refused")).exists():
        reason = refusal.read_text()
        refusal.unlink()
        raise InputError(f"the node refused it: {reason}")
    return True


async def watch(
    state_dir: Path, take: Callable[[bytes], str | None], box: str = INBOX_NAME
) -> None:
    """Pass on each envelope, until cancelled. `take` returns its reason for refusing one."""
    folder = state_dir / box
    bell = _open_bell(folder)
    rung, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(bell, rung.set)
    try:
        while True:
            with suppress(BlockingIOError):
                os.read(bell, 4096)
            rung.clear()
            _empty(folder, take)
            await rung.wait()
    finally:
        loop.remove_reader(bell)
        os.close(bell)


def _open_bell(folder: Path) -> int:
    folder.mkdir(mode=0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.mkfifo(folder / BELL_NAME, 0o600)
    # For writing too, or the pipe would read as ended once a caller has closed it.
    return os.open(folder / BELL_NAME, os.O_RDWR | os.O_NONBLOCK)


def _empty(folder: Path, take: Callable[[bytes], str | None]) -> None:
    for path in sorted(folder.glob("*.signed")):
        if reason := take(path.read_bytes()):
            path.with_suffix(".refused").write_text(reason)
        path.unlink()
