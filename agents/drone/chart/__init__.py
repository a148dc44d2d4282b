"""The page that shows a flight or a forecast: a map, the reasons, and the patterns behind them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from tocsin.agents.drone.routing import Airspace, Flight, NoRouteError, Risk, Route
from tocsin.agents.drone.routing.export import as_json
from tocsin.agents.drone.routing.legs import degrees
from tocsin.agents.drone.routing.terrain import Bounds
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones import Height
from tocsin.agents.drone.zones.schedule import nearest_second
from tocsin.agents.drone.zones.shapes import Array, metres_per_degree
from tocsin.agents.view import render_page

if TYPE_CHECKING:
    from tocsin.agents.drone.forecast import Evidence

_HERE = Path(__file__).parent
RISKS_SHOWN = 5000


def route_page(
    answer: Route | NoRouteError,
    flight: Flight,
    airspace: Airspace,
    evidence: Sequence[Evidence] = (),
    notes: Sequence[str] = (),
) -> str:
    """A flight among its zones or, where there is no route, the zones that block it."""
    route = answer if isinstance(answer, Route) else answer.way_out
    legs = [line for line in (route, route and route.way_home) if line]
    places = [flight.start, flight.goal, *(at.place for line in legs for at in line.waypoints)]
    view, end_s = _view(degrees(*places)), legs[-1].end_s if legs else flight.depart_s
    top_m = max((at.height_m for line in legs for at in line.waypoints), default=math.inf)
    if isinstance(answer, Route):
        minutes = math.ceil(answer.airborne_s / 60)
        arrival = nearest_second(answer.end_s)
        headline = f"{answer.length_m / 1000:.1f} km in {minutes} min, arriving {arrival}"
        named, reasons = answer.avoided + answer.leaving, answer.explanation
    else:
        headline, named = "There is no route.", answer.blocking
        reasons = (str(answer), *(route.explanation if route else ()))
    zones = [
        _zone(
            wall,
            view,
            wall.zone.id in named,
            wall.spans(0, top_m) and bool(wall.zone.active(flight.depart_s, end_s)),
        )
        for wall in airspace.within(view)
    ]
    ends = {"start": flight.start, "goal": flight.goal}
    data = {
        "route": route and as_json(route),
        "ends": {name: [place.lon, place.lat] for name, place in ends.items()},
        "zones": zones,
        "reasons": reasons,
        "notes": notes,
    }
    return _page("Tocsin flight plan", headline, view, flight.risks, evidence, data)


def forecast_page(
    headline: str, risks: Sequence[Risk], evidence: Sequence[Evidence], notes: Sequence[str] = ()
) -> str:
    corners = np.array([risk[:4] for risk in risks] or [(0, 0, 0, 0)]).reshape(-1, 2)
    data: dict[str, Any] = {"route": None, "ends": {}, "zones": [], "reasons": [], "notes": notes}
    return _page("Tocsin forecast", headline, _view(corners, 0.03), risks, evidence, data)


def _page(
    title: str,
    headline: str,
    view: Bounds,
    risks: Sequence[Risk],
    evidence: Sequence[Evidence],
    data: dict[str, Any],
) -> str:
    cards = [
        each._asdict()
        | {
            "sentences": each.sentences,
            "similar": [
                (nearest_second(time_s), at.lon, at.lat, kind) for time_s, at, kind in each.similar
            ],
        }
        for each in evidence
    ]
    data |= {"title": title, "headline": headline, "view": view, "evidence": cards}
    body, script = ((_HERE / name).read_text("utf-8") for name in ("page.html", "page.js"))
    return render_page(title, body, script, data | {"risks": risks[:RISKS_SHOWN]})


def _view(points: Array, border: float = 0.15) -> Bounds:
    """A box of 4 by 3 around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    scale, shape = metres_per_degree((low[1] + high[1]) / 2), np.array([4.0, 3.0])
    half = max(((high - low) * scale / shape).max(), 200.0) * (0.5 + border) * shape / scale
    (west, south), (east, north) = (
        ((low + high) / 2 - half).tolist(),
        ((low + high) / 2 + half).tolist(),
    )
    return west, south, east, north


def _zone(wall: Wall, view: Bounds, named: bool, closed: bool) -> dict[str, Any]:
    zone = wall.zone
    shown = (zone.outline if zone.outline.area else wall.shape).intersection(shapely.box(*view))
    rings = shapely.get_rings(shapely.get_parts(shown))
    return {
        "label": f"{zone.label}: from {_height(zone.floor)} to {_height(zone.ceiling)}",
        "id": zone.id,
        "state": "named" if named else "closed" if closed else "open",
        "rings": [shapely.get_coordinates(ring).round(6).tolist() for ring in rings],
    }


def _height(height: Height) -> str:
    return f"{height.metres:.0f} m {height.datum.value}" if height.metres < math.inf else "no limit"
