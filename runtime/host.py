"""The platform of a real computer, and running a node on it until it is told to stop."""

import asyncio
import fcntl
import logging
import os
import re
import signal
import socket
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random

from tocsin.runtime.errors import InputError
from tocsin.runtime.node import Node
from tocsin.runtime.platform import Platform
from tocsin.runtime.store import known_version

DATABASE_NAME = "node.db"
LOCK_NAME = "node.lock"
RESERVE_NAME = "reserve"
RESERVE_BYTES = 8 << 20  # Twice what SQLite lets its log grow to.


log = logging.getLogger(__name__)


class HostPlatform(Platform):
    def __init__(
        self, state_dir: Path, may_halt: bool = False, board_clock: tuple[str, float] | None = None
    ) -> None:
        """`board_clock` is a fresh reading of a clock that the kernel does not know of."""
        self.random = Random()
        self.state_dir = state_dir
        self.may_halt = may_halt
        self.stopping = asyncio.Event()
        self._board_clock = board_clock and (board_clock[0], board_clock[1] - time.monotonic())

    def wall_s(self) -> float:
        # A Pi with no network starts its own clock from where it last stopped.
        return max(time.time(), self.standing_clock()[1]) if self._board_clock else time.time()

    def standing_clock(self) -> tuple[str, float]:
        if self._board_clock:
            return self._board_clock[0], self._board_clock[1] + time.monotonic()
        if sys.platform != "linux" or Path("/sys/class/rtc/rtc0").exists():
            return "rtc", time.time()
        # Without a real-time clock, only a restart within one boot has a known length.
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return boot_id, time.clock_gettime(time.CLOCK_BOOTTIME)

    def open_database(self) -> sqlite3.Connection:
        with suppress(OSError):
            disk, reserve = os.statvfs(self.state_dir), self.state_dir / RESERVE_NAME
            if disk.f_bavail * disk.f_frsize < 2 * RESERVE_BYTES:
                self.release_reserve()
            elif not reserve.exists():
                reserve.write_bytes(bytes(RESERVE_BYTES))
        return sqlite3.connect(self.state_dir / DATABASE_NAME, timeout=0.5)

    def release_reserve(self) -> None:
        with suppress(OSError):
            (self.state_dir / RESERVE_NAME).unlink()

    def set_database_aside(self) -> None:
        stamp = time.strftime("%Y%m%dT%H%M%S")
        for path in self.state_dir.glob(f"{DATABASE_NAME}*"):
            path.rename(path.with_name(f"damaged-{stamp}-{path.name}"))

    def restart(self) -> None:
        self.stopping.set()

    def in_use(self) -> bool:
        import psutil

        return any(user.host or (user.terminal or "").startswith("pts") for user in psutil.users())

    async def offload[T](self, work: Callable[[], T], modelled_s: float) -> T:
        return await asyncio.to_thread(work)


@contextmanager
def claim(state_dir: Path) -> Iterator[None]:
    """Hold a node's state folder: two processes with one identity would drown each other out."""
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (state_dir / LOCK_NAME).open("w")
    except OSError as error:
        log.error("cannot write to %s (%s); running without a disk", state_dir, error.strerror)
        yield
        return
    with lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise InputError(f"{state_dir}: this node is running already; stop it first") from None
        yield


@contextmanager
def reading_database(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """From outside the node, whether it is running or not."""
    path = state_dir / DATABASE_NAME
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            known_version(db)
            yield db
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def is_claimed(state_dir: Path) -> bool:
    """Whether another process is running the node that keeps its state here."""
    with suppress(FileNotFoundError), (state_dir / LOCK_NAME).open() as lock:
        try:
            os.lockf(lock.fileno(), os.F_TEST, 0)
        except OSError:
            return True
    return False


async def run_until_signalled(platform: HostPlatform, build: Callable[[], Node]) -> None:
    """Run a node until SIGTERM or Ctrl-C, then stop it cleanly."""
    signalled = False

    def stop() -> None:
        nonlocal signalled
        signalled = True
        platform.stopping.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    while not signalled:
        platform.stopping.clear()
        node = build()
        node.start()
        log.info("%s: running, boot %d", node.name, node.boots)
        await _tell_systemd_until(platform.stopping)
        await node.stop()
        log.info("%s: stopped", node.name)


async def _tell_systemd_until(stopping: asyncio.Event) -> None:
    """The watchdog is fed from the loop, so a handler that hangs gets the process restarted."""
    address = os.environ.get("NOTIFY_SOCKET", "")
    interval_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 3e6
    while not stopping.is_set():
        if address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.setblocking(False)
                systemd.sendto(b"READY=1\nWATCHDOG=1", re.sub("^@", "\0", address))
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), interval_s or None)
