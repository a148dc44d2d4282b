"""How a node is, read from its database: it works whether the node is running or not."""

from pathlib import Path
from typing import Any

import msgspec

from tocsin.runtime.clock import iso_time
from tocsin.runtime.errors import InputError
from tocsin.runtime.host import DATABASE_NAME, is_claimed, reading_database
from tocsin.runtime.messages import MeshState, PowerPlan, Verdict
from tocsin.runtime.messages.people import DrillResult
from tocsin.runtime.store import count_rows

RECENT_ALERTS = 10


class Snapshot(msgspec.Struct, frozen=True):
    name: str
    wall_s: float
    boots: int
    plan: PowerPlan
    agents: dict[str, tuple[bool, int]]  # Whether it runs, and how often it has crashed.
    mesh: MeshState
    hazards: tuple[Verdict, ...]
    faults: dict[str, str]
    notices: list[tuple[str, str]] = []  # From any node of the mesh: its name, and what it says.
    drill_results: list[tuple[str, DrillResult]] = []


def describe_verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "hazard": str(verdict.hazard),
        "level": verdict.level.value,
        "witnesses": list(verdict.witnesses),
        "lat": round(verdict.place.lat, 6),
        "lon": round(verdict.place.lon, 6),
        "reason": verdict.reason,
        "answered_by": verdict.answered_by or None,
    }


def describe_drill_result(node: str, result: DrillResult) -> dict[str, Any]:
    return msgspec.structs.asdict(result) | {"node": node, "step": str(result.step)}


def read_status(state_dir: Path | str) -> dict[str, Any]:
    """The node's state as of its last write, ready to print as JSON."""
    state_dir = Path(state_dir)
    path = state_dir / DATABASE_NAME
    if not path.exists():
        raise InputError(f"{path}: this node has not run yet; start it with `tocsin node`")
    with reading_database(state_dir) as db:
        row = db.execute("SELECT value FROM state WHERE name = 'status'").fetchone()
        samples, alert_count = count_rows(db, "samples"), count_rows(db, "alerts")
        query = "SELECT wall_s, verdict FROM alerts ORDER BY id DESC LIMIT ?"
        alerts = db.execute(query, (RECENT_ALERTS,)).fetchall()
        query = "SELECT readings FROM samples WHERE NOT imputed ORDER BY id DESC LIMIT 1"
        last = db.execute(query).fetchone()
    if row is None:
        raise InputError(f"{path}: the node has written no status yet; ask again in a moment")
    snapshot = msgspec.msgpack.decode(row[0], type=Snapshot)
    running = is_claimed(state_dir)
    return {
        "name": snapshot.name,
        "running": running,
        "updated": iso_time(snapshot.wall_s),
        "boots": snapshot.boots,
        "samples_stored": samples,
        "readings": msgspec.json.decode(last[0]) if last else {},
        "alerts_stored": alert_count,
        "mode": snapshot.plan.mode.value,
        "posture": snapshot.plan.posture.value,
        "charge": snapshot.plan.charge,
        "hours_left": snapshot.plan.hours_left,
        "battery_health": snapshot.plan.health,
        "panel": snapshot.plan.panel.value,
        "budget_w": msgspec.to_builtins(snapshot.plan.budget_w),
        "affordable_wake_period_s": snapshot.plan.period_s,
        "agents": [
            {"name": name, "running": running and alive, "crashes": crashes}
            for name, (alive, crashes) in snapshot.agents.items()
        ],
        "neighbours": msgspec.to_builtins(list(snapshot.mesh.neighbours)),
        "frames": dict(snapshot.mesh.counts),
        "key_epoch": snapshot.mesh.key_epoch,
        "hazards": [describe_verdict(verdict) for verdict in snapshot.hazards],
        "faults": snapshot.faults,
        "notices": [{"node": name, "text": text} for name, text in snapshot.notices],
        "drill_results": [describe_drill_result(*each) for each in snapshot.drill_results],
        "recent_alerts": [
            {"time": iso_time(wall_s), **msgspec.json.decode(text)} for wall_s, text in alerts
        ],
    }
