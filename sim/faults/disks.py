"""What goes wrong with a station's disk, done to its real SQLite database."""

import sqlite3
from collections.abc import Callable

from tocsin.sim.station import Station

PAGES_MAX = 1 << 30
RESERVE_LEFT_PAGES = 16  # Of 2,048: the log and other programs get the rest.
STEPS_A_LOOK = 4  # Of SQLite's virtual machine. A commit takes hundreds.


def tear_a_write(station: Station, looks: int, torn: Callable[[], object]) -> None:
    """Cut the power so far into the node's coming transactions, unless it stops first."""
    node, disk = station.node, station.disk

    def disarm() -> None:
        disk.set_progress_handler(None, 0)
        disk.rollback()
        station.unplugged = False

    def look() -> bool:
        nonlocal looks
        if looks > 0 and station.node is node and disk.in_transaction:
            looks -= 1
            if not looks:
                station.unplugged = True
                station.lose_power("torn write")
                station.network.loop.call_soon(disarm)
                station.network.loop.call_soon(torn)
        return not looks  # Until the dead node's handler returns, nothing reaches the disk.

    disk.set_progress_handler(look, STEPS_A_LOOK)


def fill(station: Station) -> None:
    """Something else has taken all the free space."""
    (pages,) = station.disk.execute("PRAGMA page_count").fetchone()
    station.disk.execute(f"PRAGMA max_page_count = {pages}")  # 0, on a wiped disk, sets nothing.
    station.reserve_pages = RESERVE_LEFT_PAGES


def make_room(station: Station) -> None:
    station.disk.execute(f"PRAGMA max_page_count = {PAGES_MAX}")


def restore(station: Station, image: bytes | None) -> None:
    """Of a station that is off. With no image, the card has been wiped."""
    station.disk.close()
    station.disk = sqlite3.connect(":memory:")
    if image:
        station.disk.deserialize(image)
