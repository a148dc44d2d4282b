"""Random flights among Finland's zones. Each is replanned when a new zone appears ahead.

The judge shares no code with Tocsin: it reads the file itself, and measures in Finland's own grid.
"""

import json
import math
import random
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio.warp import transform

from bench.common import Figure
from tocsin.agents.drone.routing import (
    Aircraft,
    Airspace,
    Flight,
    NoRouteError,
    Route,
    Wind,
    plan_route,
)
from tocsin.agents.drone.zones import circle_zone, read_zones
from tocsin.runtime.geo import Place

ROUTES = 10_000
FIRST_DAY_S = 1_786_924_800  # 2026-08-17, the date of the file.
AIRCRAFT = Aircraft(endurance_min=90)
MARGIN_M = 29.0  # Of the planner's 30 m; a leg that is straight in degrees bends in this grid.


class Fresh(NamedTuple):
    centre: Place
    radius_m: float
    start_s: float
    end_s: float
    ceiling_m: float


def in_grid(lon_lat: Any) -> Any:
    return np.array(transform("EPSG:4326", "EPSG:3067", *np.array(lon_lat).T)).T


class Judge:
    """Every zone of the file is permanent, and no ground there is below the sea."""

    def __init__(self, path: Path) -> None:
        zones = [
            z
            for z in json.loads(path.read_text())["features"]
            if z["restriction"] != "NO_RESTRICTION"
        ]
        self.volumes = [
            (zone["identifier"], volume) for zone in zones for volume in zone["geometry"]
        ]
        rings = [volume["horizontalProjection"]["coordinates"] for _, volume in self.volumes]
        outlines = [shapely.make_valid(shapely.Polygon(shell, holes)) for shell, *holes in rings]
        self.tree = shapely.STRtree(shapely.transform(shapely.segmentize(outlines, 0.01), in_grid))

    def faults(self, route: Route, fresh: Fresh | None = None) -> int:
        places = [at.place for at in route.waypoints] + ([fresh.centre] if fresh else [])
        points = in_grid([(place.lon, place.lat) for place in places])
        found = sum(at.height_m > AIRCRAFT.height_max_m for at in route.waypoints)
        for index, (here, there) in enumerate(pairwise(route.waypoints)):
            excused = route.leaving if there.escaping else ()
            low_m, high_m = sorted((here.height_m, there.height_m))
            leg = shapely.MultiPoint(points[index : index + 2]).convex_hull
            for id, volume in (
                self.volumes[hit] for hit in self.tree.query(leg, "dwithin", MARGIN_M)
            ):
                unit_m = 0.3048 if volume["uomDimensions"] == "FT" else 1.0
                floor_m = (
                    volume.get("lowerLimit", 0)
                    * unit_m
                    * (volume["lowerVerticalReference"] == "AGL")
                )
                top_m = volume.get("upperLimit", math.inf) * unit_m
                found += id not in excused and high_m >= floor_m and low_m <= top_m
            if fresh and "fresh" not in excused:
                leave_s = here.time_s + here.wait_s
                from_s = max(here.time_s if here.height_m else leave_s, fresh.start_s)
                times_s = np.arange(from_s, min(there.time_s, fresh.end_s), 0.5)
                ends = points[index : index + 2] - points[-1]
                east, north = (np.interp(times_s, (leave_s, there.time_s), xs) for xs in ends.T)
                low = (
                    np.interp(times_s, (leave_s, there.time_s), (here.height_m, there.height_m))
                    <= fresh.ceiling_m
                )
                found += bool((low & (np.hypot(east, north) < fresh.radius_m + MARGIN_M)).any())
        return found


def figures(data: Path, routes: int = ROUTES) -> Iterator[Figure]:
    path, rng = data / "air/geozones/finland_ed269_rebuilt.json", random.Random(0)
    zones, judge = read_zones(path).zones, Judge(path)
    airspace, counts, plan_ms, replan_ms = Airspace(zones), Counter[str](), [], []

    def plan(flight: Flight, times_ms: list[float], fresh: Fresh | None = None) -> Route | None:
        began_s, route = time.process_time(), None
        try:
            if fresh:
                limits = {key: getattr(fresh, key) for key in ("start_s", "end_s", "ceiling_m")}
                airspace.add(circle_zone("fresh", fresh.centre, fresh.radius_m, **limits))
            flown = route = plan_route(airspace, AIRCRAFT, flight)
        except NoRouteError as error:
            flown = error.way_out
            counts["refused_by_checker" if "checker" in str(error) else "no_route"] += 1
            counts["refusals_naming_no_zone"] += not error.blocking
        times_ms.append(1000 * (time.process_time() - began_s))
        if flown:
            counts["violations"] += judge.faults(flown, fresh)
            counts["escapes"] += bool(flown.leaving)
        airspace.remove("fresh")
        return route

    while len(replan_ms) < routes:
        flight = _random_flight(rng, rng.choice(zones).bounds)
        if route := plan(flight, plan_ms):
            now_s = flight.depart_s + rng.uniform(0.1, 0.6) * route.airborne_s
            here, ahead = route.at(now_s), route.at(rng.uniform(now_s, route.end_s))
            start_s = now_s + rng.choice([0, 0, rng.uniform(0, 600)])
            end_s, ceiling_m = start_s + rng.choice([600, 3600, math.inf]), rng.choice([90, 900])
            fresh = Fresh(ahead.place, rng.uniform(200, 2000), start_s, end_s, ceiling_m)
            onward = Flight(here.place, flight.goal, now_s, here.height_m, wind=flight.wind)
            plan(onward, replan_ms, fresh)

    yield Figure("flights_replanned", len(replan_ms), "real data")
    yield Figure("first_plan_p50_ms", np.median(plan_ms), "real data")
    yield Figure("first_plan_p99_ms", np.percentile(plan_ms, 99), "real data")
    yield Figure("replan_p50_ms", np.median(replan_ms), "real data")
    yield Figure("replan_p99_ms", np.percentile(replan_ms, 99), "real data", at_most=20)
    yield Figure("replan_max_ms", max(replan_ms), "real data")
    for key in ("escapes", "no_route"):
        yield Figure(key, counts[key], "real data")
    for key in ("refusals_naming_no_zone", "refused_by_checker", "violations"):
        yield Figure(key, counts[key], "real data", at_most=0)


def _random_flight(rng: random.Random, bounds: tuple[float, ...]) -> Flight:
    """Across a zone, so that most flights are where most zones are."""
    west, south, east, north = bounds
    through = Place(rng.uniform(south, north), rng.uniform(west, east))
    heading, length_m, share = rng.uniform(0, math.tau), rng.uniform(1000, 30_000), rng.random()
    start, goal = (
        through.moved(part * length_m * math.sin(heading), part * length_m * math.cos(heading))
        for part in (-share, 1 - share)
    )
    wind = Wind(rng.uniform(0, 7), rng.uniform(0, 360))
    return Flight(start, goal, FIRST_DAY_S + rng.uniform(0, 7 * 86_400), wind=wind)
