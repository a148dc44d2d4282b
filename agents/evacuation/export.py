"""A plan as GeoJSON, and as a map that works offline."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tocsin.agents.evacuation.advice import green_splits, inbound_routes
from tocsin.agents.evacuation.plan import Plan
from tocsin.agents.evacuation.roads import Roads
from tocsin.agents.view import render_page
from tocsin.runtime.geo import Place, feature, feature_collection

_HERE = Path(__file__).parent
_BEARINGS = ("west", "south", "east", "north")

type Feature = dict[str, Any]


def write_plan(plan: Plan, folder: Path) -> None:
    """Writes plan.geojson, routes.geojson (a line for each home's route) and map.html."""
    folder.mkdir(parents=True, exist_ok=True)
    overview = list(_overview(plan))
    for name, features in (("plan", overview), ("routes", _routes(plan))):
        collection = feature_collection(features)
        encoded = msgspec.json.encode(collection, enc_hook=float)  # The hook is for numpy's.
        (folder / f"{name}.geojson").write_bytes(encoded)
    roads = plan.town.roads
    quiet = {tuple(sorted((roads.tail[i], roads.head[i]))): i for i in range(len(roads.tail))}
    data = {
        "summary": plan.summary(),
        "features": overview,
        "roads": [_line(roads, [i]) for i in quiet.values()],
    }
    body, script = ((_HERE / name).read_text("utf-8") for name in ("map.html", "map.js"))
    (folder / "map.html").write_text(
        render_page("Tocsin: evacuation plan", body, script, data), "utf-8"
    )


def _overview(plan: Plan) -> Iterator[Feature]:
    town, roads, traffic = plan.town, plan.town.roads, plan.traffic
    for link in np.flatnonzero((traffic.load > 0) | np.isfinite(town.unsafe_s)).tolist():
        load, unsafe_s = int(traffic.load[link]), town.unsafe_s[link]
        yield _feature(
            "road",
            _line(roads, [link]),
            name=roads.names[link],
            vehicles=load,
            wait_min=round(traffic.delay_s[link] / max(load, 1) / 60, 1),
            unsafe_min=round(unsafe_s / 60, 1) if np.isfinite(unsafe_s) else None,
        )
    for destination, arrived in zip(town.destinations, plan.summary()["exits"], strict=True):
        kind = "exit" if destination.capacity is None else "shelter"
        yield _feature(kind, _point(destination.place), capacity=destination.capacity, **arrived)
    for origin, vehicles, reason in plan.trapped:
        home = town.origins[origin]
        yield _feature(
            "trapped", _point(home.place), name=home.name, vehicles=vehicles, reason=reason
        )
    for target, links, travel_s in inbound_routes(plan):
        yield _feature(
            "inbound",
            _line(roads, links),
            name=target,
            minutes=round(travel_s / 60, 1),
            via=_via(roads, links),
        )
    for junction, delay_s, shares in green_splits(plan):
        green = [
            {"approach": _approach(roads, link), "share": round(s, 2)} for link, s in shares.items()
        ]
        at = _point(roads.place(roads.junctions_m[junction]))
        yield _feature("junction", at, vehicle_hours_waited=round(delay_s / 3600, 1), green=green)


def _routes(plan: Plan) -> Iterator[Feature]:
    town, traffic, count = plan.town, plan.traffic, len(plan.routes)
    late, out_s = np.bincount(traffic.route[~traffic.safe], minlength=count), np.zeros(count)
    np.maximum.at(out_s, traffic.route, traffic.out_s)
    roads = town.roads
    lines = [_line(roads, [link])[:-1] if load else [] for link, load in enumerate(traffic.load)]
    ends = [_point(roads.place(at_m)) for at_m in roads.junctions_m[town.destination_at]]
    for route, caught, last_s in zip(plan.routes, late.tolist(), out_s.tolist(), strict=True):
        home, destination = town.origins[route.origin], town.destinations[route.destination]
        driven = [point for link in route.links for point in lines[link]]
        yield _feature(
            "route",
            [_point(home.place), *driven, ends[route.destination]],
            origin=home.name,
            destination=destination.name,
            vehicles=route.vehicles,
            caught_by_fire=caught,
            out_min=round(last_s / 60, 1),
            via=_via(roads, route.links),
        )


def _feature(kind: str, coordinates: list[Any], **properties: Any) -> Feature:
    shape = "LineString" if isinstance(coordinates[0], list) else "Point"
    return feature(shape, coordinates, kind=kind, **properties)


def _point(place: Place) -> list[float]:
    return [round(place.lon, 5), round(place.lat, 5)]


def _line(roads: Roads, links: Sequence[int]) -> list[list[float]]:
    return [
        _point(roads.place(point_m)) for link in links for point_m in roads.shapes_m[link].tolist()
    ]


def _via(roads: Roads, links: Sequence[int]) -> list[str]:
    return list(dict.fromkeys(roads.names[link] for link in links if roads.names[link]))


def _approach(roads: Roads, link: int) -> str:
    heading = np.angle(roads.shapes_m[link][-1] - roads.shapes_m[link][-2])
    side = _BEARINGS[round(heading / (np.pi / 2)) % 4]
    return f"{roads.names[link] or 'an unnamed road'} from the {side}"
