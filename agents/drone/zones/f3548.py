"""ASTM F3548 constraints, as their owner's `GET /uss/v1/constraints/{id}` returns them."""

from functools import partial
from typing import Any

from tocsin.agents.drone.zones import shapes
from tocsin.agents.drone.zones.reading import Limit, Reading, Shape, circle_at, length_m, period
from tocsin.agents.drone.zones.schedule import Period

ADVISORY_TYPE = "tocsin.advisory.predicted_restriction"


def read_constraint(constraint: Any, fallback_id: str, reading: Reading) -> None:
    reference = constraint.get("reference") or constraint
    details = constraint.get("details") or constraint
    id, kind = str(reference.get("id") or fallback_id), str(details.get("type") or "")
    if not details.get("volumes"):
        raise ValueError(f"constraint {id} has no volumes; fetch its details from its owner")
    for timed in details["volumes"]:
        with reading.placing(id):
            volume = timed["volume"]
            limits = _limit(volume.get("altitude_lower")), _limit(volume.get("altitude_upper"))
            periods = partial(_periods, timed)
            reading.add(id, kind, _shape(volume), limits, periods, kind != ADVISORY_TYPE)


def _shape(volume: Any) -> Shape:
    if circle := volume.get("outline_circle"):
        centre, radius = circle["center"], circle["radius"]
        radius_m = length_m(radius["value"], radius.get("units", "M"))
        return circle_at((centre["lng"], centre["lat"]), radius_m)
    return shapes.polygon(
        [[(at["lng"], at["lat"]) for at in volume["outline_polygon"]["vertices"]]]
    )


def _limit(altitude: Any) -> Limit:
    if not isinstance(altitude, dict):
        return altitude, "M", "W84"
    return altitude.get("value"), altitude.get("units", "M"), altitude.get("reference", "W84")


def _periods(timed: Any) -> tuple[Period, ...]:
    return (period(*((timed.get(end) or {}).get("value") for end in ("time_start", "time_end"))),)
