"""Finds every table in a running node, so that one which nobody thought of is checked too."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from tocsin.comms.ledger import Ledger
from tocsin.runtime.node import Node
from tocsin.runtime.store import ALERTS_MAX
from tocsin.sim.station import Station

SPARE_ROWS = 64
OWNERS = ("tocsin.agents.", "tocsin.comms.", "tocsin.runtime.store", "tocsin.runtime.bus")
# Airtime bounds the first two. The heap is rebuilt at twice its live items.
OWN_BOUNDS = {"Allowance._spent": 10_000, "Gossip._spent": 10_000}
DOUBLED = {"Ledger._expiries"}
TABLES = (dict, list, set, deque)


def sizes(station: Station, node: Node) -> Iterator[tuple[str, int, int]]:
    """Each table's name, rows and bound. Most may hold a row for each record on file."""
    parts = list(_parts(node))
    on_file = 0
    for ledger in (part for part in parts if isinstance(part, Ledger)):
        on_file += len(ledger.entries)
        held = Counter(
            (e.record.origin, e.kind.allowance, e.kind.records_max) for e in ledger.entries.values()
        )
        for (origin, kind, bound), rows in held.items():
            yield f"the ledger's kind {kind} from {origin}", rows, bound
    bound = on_file + SPARE_ROWS
    for part in parts:
        for field, table in vars(part).items():
            if isinstance(table, TABLES) and not getattr(table, "maxlen", None):
                name = f"{type(part).__name__}.{field}"
                yield name, _rows(table), OWN_BOUNDS.get(name, bound * (1 + (name in DOUBLED)))
    on_disk = {"state": bound, "samples": station.config.storage.samples_max, "alerts": ALERTS_MAX}
    for name, most in on_disk.items():
        (rows,) = station.disk.execute(f"SELECT count(*) FROM {name}").fetchone()
        yield f"the disk's {name}", rows, most


def _rows(table: Any) -> int:
    """Those of the largest table nested in it, if that is more."""
    inner = table.values() if isinstance(table, dict) else ()
    return max([len(table), *(_rows(each) for each in inner if isinstance(each, TABLES))])


def _parts(node: Node) -> Iterator[object]:
    waiting: list[Any] = [node.store, *(ward.agent for ward in node.supervisor.wards.values())]
    seen: set[int] = set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += part[:4]  # Lanes, and the like.
        elif (
            type(part).__module__.startswith(OWNERS)
            and hasattr(part, "__dict__")
            and id(part) not in seen
        ):
            seen.add(id(part))
            yield part
            waiting += vars(part).values()
