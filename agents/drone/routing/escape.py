"""The quickest safe way out, for an aircraft that finds itself inside a zone or its margin."""

import numpy as np
import shapely

from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.course import walls_on
from tocsin.agents.drone.routing.legs import climb, degrees, first_waypoint, fly, place_at
from tocsin.agents.drone.routing.route import Route, Waypoint
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.shapes import Array, metres_per_degree, track

CLEAR_M = 2.0  # Beyond the margin.
AHEAD_S = 600.0  # A zone that starts this soon is no place to escape to.
EXITS_TRIED = 200


def walls_over(given: Conditions, within_s: float = 0.0) -> list[Wall]:
    """Those that hold the aircraft at its departure, or will so soon after."""
    flight = given.flight
    low_m, high_m = flight.height_m - given.stray_m, flight.height_m + given.stray_m
    return [
        wall
        for wall in walls_on(given, degrees(flight.start))
        if wall.spans(low_m, high_m) and given.closures(wall)[0][0] <= flight.depart_s + within_s
    ]


def way_out(given: Conditions, holding: list[Wall]) -> Route | None:
    """Sideways, up or down; through no other zone if that can be helped."""
    origin = first_waypoint(given)
    aloft = (
        [origin]
        if origin.height_m >= given.lowest_m
        else [origin, climb(given, origin, given.lowest_m)]
    )
    ways = [[origin, climb(given, origin, to_m)] for to_m in _free_heights_m(given)]
    ways += [aloft + legs for legs in _sideways(given, aloft[-1], holding)]
    if not ways:
        return None
    entered = [_entered(given, way) for way in ways]
    way, others = min(zip(ways, entered, strict=True), key=lambda w: (len(w[1]), w[0][-1].time_s))
    if others and origin.height_m <= 0:
        return None
    ends = degrees(origin.place, way[-1].place)
    passed = [wall for wall in walls_on(given, ends) if _soon(given, wall, way[-1].time_s)]
    labels = ", ".join(dict.fromkeys(wall.zone.label for wall in holding))
    length_m = origin.place.distance_m(way[-1].place)
    how = (
        f"flies {length_m:,.0f} m" if length_m else f"goes to a height of {way[-1].height_m:.0f} m"
    )
    said = f"The start is inside {labels} or its margin. The quickest way out {how}"
    said += f", and takes {way[-1].time_s - origin.time_s:.0f} s."
    crossing = [f"It cannot avoid {', '.join(others)}."] if others else []
    return Route(
        (origin, *(waypoint._replace(escaping=True) for waypoint in way[1:])),
        (said, *crossing),
        leaving=tuple(dict.fromkeys(wall.zone.id for wall in holding + passed)),
    )


def _soon(given: Conditions, wall: Wall, until_s: float) -> bool:
    return given.matters(wall) and given.closures(wall)[0][0] <= until_s


def _free_heights_m(given: Conditions) -> list[float]:
    flight, stray_m = given.flight, given.stray_m
    if flight.height_m <= 0:
        return []
    here = walls_on(given, degrees(flight.start))
    walls = [wall for wall in here if _soon(given, wall, flight.depart_s + AHEAD_S)]
    gap_m = stray_m + 0.01
    edges_m = {edge for wall in walls for edge in (wall.floor_m - gap_m, wall.ceiling_m + gap_m)}
    return [
        edge_m
        for edge_m in sorted(edges_m)
        if given.lowest_m <= edge_m <= given.highest_m
        and not any(wall.spans(edge_m - stray_m, edge_m + stray_m) for wall in walls)
    ]


def _sideways(given: Conditions, origin: Waypoint, holding: list[Wall]) -> list[list[Waypoint]]:
    """The quickest exit of all, and the quickest that enters no further zone."""
    here, scale = degrees(origin.place)[0], metres_per_degree(origin.place.lat)
    low_m, high_m = origin.height_m - given.stray_m, origin.height_m + given.stray_m
    walls, exits = list(holding), np.empty((0, 2))
    until_s = origin.time_s + AHEAD_S
    for _ in range(50):  # Each round takes in the walls that stand on the best exits.
        exits = _exits(given, walls, here, scale)
        reach = np.abs(exits - here).max(axis=0, initial=0) + 200 / scale
        until_s = max(until_s, origin.time_s + AHEAD_S + given.pace(*(exits[0] - here) * scale))
        more = [
            wall
            for wall in given.airspace.within((*(here - reach), *(here + reach)))
            if wall not in walls and wall.spans(low_m, high_m) and _soon(given, wall, until_s)
            if shapely.dwithin(wall.shape, shapely.multipoints(exits), CLEAR_M / 2 / scale[1])
        ]
        if not more:
            break
        walls += more
    lines = shapely.linestrings(np.stack([np.broadcast_to(here, exits.shape), exits], axis=1))
    clean = np.ones(len(exits), bool)
    west, south, east, north = shapely.total_bounds(lines).tolist()
    for wall in given.airspace.within((west, south, east, north)):
        if wall.spans(low_m, high_m) and _soon(given, wall, until_s):
            outline = wall.zone.outline
            clean &= ~shapely.intersects(outline, lines) | shapely.intersects_xy(outline, *here)
    chosen = [*exits[:1], *exits[clean][:3]]
    return [legs for at in chosen if (legs := fly(given, origin, place_at(*at)))]


def _exits(given: Conditions, walls: list[Wall], here: Array, scale: Array) -> Array:
    """Points just outside all these walls, the quickest to reach first."""
    union = shapely.union_all([wall.shape for wall in walls])
    flat = shapely.transform(union, lambda points: (points - here) * scale)
    edge = flat.buffer(CLEAR_M, join_style="mitre").boundary
    nearest = shapely.get_coordinates(shapely.shortest_line(edge, shapely.Point(0, 0)))[:1]
    spread = shapely.get_coordinates(shapely.segmentize(edge, edge.length / EXITS_TRIED))
    exits_m = np.concatenate([nearest, spread])
    order = np.argsort([given.pace(*at) for at in exits_m.tolist()], kind="stable")
    return here + exits_m[order[:EXITS_TRIED]] / scale


def _entered(given: Conditions, way: list[Waypoint]) -> list[str]:
    """The zones, margins aside, that a way enters although it does not start in them."""
    ends, heights_m = degrees(way[0].place, way[-1].place), [each.height_m for each in way]
    line = track(ends)
    return [
        wall.zone.label
        for wall in walls_on(given, ends)
        if wall.spans(min(heights_m), max(heights_m)) and _soon(given, wall, way[-1].time_s)
        if wall.zone.outline.intersects(line)
        and not (
            shapely.intersects_xy(wall.zone.outline, *ends[0])
            and heights_m[0] > 0
            and wall.spans(heights_m[0], heights_m[0])
        )
    ]
