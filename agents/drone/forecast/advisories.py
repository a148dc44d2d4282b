"""Predictions for the air-traffic side, as ASTM F3548 constraints, and its answers."""

import hashlib
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from tocsin.agents.drone.routing.airspace import DATUM_ABOVE_SEA_M, GROUND_UNKNOWN_M
from tocsin.agents.drone.routing.risks import Risk
from tocsin.agents.drone.zones import Datum
from tocsin.agents.drone.zones.f3548 import ADVISORY_TYPE
from tocsin.agents.drone.zones.schedule import nearest_second
from tocsin.runtime.errors import InputError
from tocsin.runtime.tables import read_table, simplify

NOTICE_S = 600.0  # F3548's least notice for a constraint.
HEIGHT_M = 150.0  # Above the ground.
DECISIONS_MAX = 100_000
_VERDICTS = dict.fromkeys(("accept", "accepted", "yes", "true"), True)
_VERDICTS |= dict.fromkeys(("reject", "rejected", "no", "false"), False)


class Advisory(msgspec.Struct, frozen=True):
    id: str
    risk: Risk
    accepted: bool | None = None  # None until it is answered.

    @classmethod
    def of(cls, risk: Risk) -> Advisory:
        """The same cell and time give the same id, in the shape of a version 4 UUID."""
        digest = hashlib.sha256(repr([float(value) for value in risk[:6]]).encode()).digest()
        return cls(str(uuid.UUID(bytes=digest[:16], version=4)), risk)


def as_constraints(
    advisories: Iterable[Advisory],
    *,
    manager: str = "tocsin",
    base_url: str = "https://tocsin.invalid",
    ground_m: tuple[float, float] = GROUND_UNKNOWN_M,
) -> dict[str, Any]:
    """A `Constraint` for each. `ground_m` is the lowest and highest ground above sea level."""
    lowest_m, highest_m = DATUM_ABOVE_SEA_M[Datum.ELLIPSOID]
    heights_m = {
        "altitude_lower": ground_m[0] - highest_m,
        "altitude_upper": ground_m[1] + HEIGHT_M - lowest_m,
    }
    altitudes = {
        key: {"value": value, "reference": "W84", "units": "M"} for key, value in heights_m.items()
    }
    constraints = []
    for advisory in advisories:
        west, south, east, north, start_s, end_s, probability, reason = advisory.risk
        corners = ((south, west), (south, east), (north, east), (north, west))
        outline = {"vertices": [{"lat": lat, "lng": lon} for lat, lon in corners]}
        times = {"time_start": _time(start_s + NOTICE_S), "time_end": _time(end_s)}
        reference = {"id": advisory.id, "manager": manager, "uss_availability": "Unknown"}
        reference |= {"ovn": advisory.id, "uss_base_url": base_url}
        details = {
            "type": ADVISORY_TYPE,
            "volumes": [{"volume": {"outline_polygon": outline, **altitudes}, **times}],
            "advisory": {"binding": False, "probability": round(probability, 3), "reason": reason},
        }
        constraints.append({"reference": {**reference, "version": 1, **times}, "details": details})
    return {"constraints": constraints}


def read_decisions(path: Path | str) -> dict[str, bool]:
    """A table of `id` and `decision`, which is accept or reject. An empty one is left open."""
    table = read_table(
        Path(path),
        lambda cells: "decision" in map(simplify, cells),
        "id and decision",
        DECISIONS_MAX,
    )
    id_at, decision_at = table.column("id", "advisory", "constraint_id"), table.column("decision")
    if id_at is None or decision_at is None:
        raise InputError(f"{path}: the header needs id and decision")
    decisions = {}
    for line, cells in table.rows:
        if (verdict := cells[decision_at].lower()) in _VERDICTS:
            decisions[cells[id_at].lower()] = _VERDICTS[verdict]
        elif verdict:
            raise InputError(f"{path}:{line}: '{cells[decision_at]}'; write accept or reject")
    return decisions


def _time(time_s: float) -> dict[str, str]:
    return {"value": nearest_second(time_s), "format": "RFC3339"}
