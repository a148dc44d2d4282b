"""Why a route is as it is, in plain words."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from tocsin.agents.drone.routing.conditions import Conditions
from tocsin.agents.drone.routing.legs import climb, degrees, first_waypoint, fly
from tocsin.agents.drone.routing.risks import Risk, RiskField
from tocsin.agents.drone.routing.route import Route, Waypoint
from tocsin.agents.drone.routing.search import shares_inside
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.schedule import DAY_S, Span, merged, nearest_second
from tocsin.agents.drone.zones.shapes import Array

NAMED_MAX = 6
DODGED_SHOWN = 3


def explained(given: Conditions, waypoints: list[Waypoint]) -> Route:
    flight, route = given.flight, Route(tuple(waypoints))
    barred = _direct_barred(given)
    closing = [wall for wall, spans in barred.items() if any(a <= 0 <= b for a, b in spans)]
    extra_m = route.length_m - flight.start.distance_m(flight.goal)
    said = [f"The direct route is {f'closed by {names(closing)}' if closing else 'clear'}."]
    if extra_m >= 1:
        said.append(f"The detour adds {_distance(extra_m)}.")
    levels_m = {a.height_m for a, b in pairwise(waypoints) if a.place != b.place} - {given.cruise_m}
    for level_m in sorted(levels_m):
        side = "over" if level_m > given.cruise_m else "under"
        said.append(f"It flies at {level_m:.0f} m to pass {side} a zone.")
    for waypoint in waypoints:
        if waypoint.wait_s >= 1 and not (flight.stay_s and waypoint.place == flight.goal):
            how = "hovers" if waypoint.height_m else "waits on the ground"
            until = nearest_second(waypoint.time_s + waypoint.wait_s)
            said.append(f"It {how} until {until}, for a zone to end.")
    if closing:
        said.append(_counterfactual(merged(span for spans in barred.values() for span in spans)))
    foreseen, dodged = _anticipation(given, waypoints) if flight.risks else ([], ())
    avoided = tuple(dict.fromkeys(wall.zone.id for wall in closing))
    return Route(route.waypoints, (*said, *foreseen), avoided, dodged=dodged)


def _direct_barred(given: Conditions) -> dict[Wall, list[Span]]:
    """For each wall on the direct route, the delays at which it closes it, up to a day's."""
    flight, pad_s = given.flight, given.airspace.margins.time_s
    ends = degrees(flight.start, flight.goal)
    walls = [wall for wall in given.crossed if wall.spans(given.cruise_m, given.cruise_m)]
    if not any(wall.zone.permanent for wall in walls):  # Those that start later count too.
        walls = given.airspace.met(ends, lambda wall: wall.spans(given.cruise_m, given.cruise_m))
    takes_s = given.pace(*flight.start.offset_to(flight.goal))
    from_s = flight.depart_s + abs(given.cruise_m - flight.height_m) / given.aircraft.climb_m_s

    def barred(wall: Wall) -> list[Span]:
        return [
            (start_s - pad_s - from_s - leave * takes_s, end_s + pad_s - from_s - enter * takes_s)
            for enter, leave in (shares_inside(ends, wall.shape) if takes_s else [(0.0, 1.0)])
            for start_s, end_s in wall.zone.active(flight.depart_s - pad_s, from_s + 2 * DAY_S)
        ]

    return {wall: [(0, math.inf)] if wall.zone.permanent else barred(wall) for wall in walls}


def _anticipation(
    given: Conditions, waypoints: list[Waypoint]
) -> tuple[list[str], tuple[Risk, ...]]:
    """What the predictions did to the route, and those that it most keeps away from."""
    flight, field = given.flight, RiskField(given.flight.risks, given.flight.risk_radius_m)
    aloft = climb(given, first_waypoint(given), given.cruise_m)
    direct, chosen = _met(field, [aloft, *fly(given, aloft, flight.goal)]), _met(field, waypoints)
    here, there = (f"{-math.expm1(-each.sum()):.1%}" for each in (chosen, direct))
    said = [f"The chance of a new restriction in the way is {here}; on the direct route, {there}."]
    spared = direct - chosen
    most = np.argsort(-spared)[: min(DODGED_SHOWN, (spared > 0.001).sum())]
    if dodged := tuple(flight.risks[index] for index in most):
        said.append(f"It keeps away from a {dodged[0].probability:.0%} chance of one.")
        said += [dodged[0].reason] if dodged[0].reason else []
    return said, dodged


def _counterfactual(barred: list[Span]) -> str:
    delay_s = next(end_s for start_s, end_s in barred if start_s <= 0 <= end_s)
    if delay_s > DAY_S:
        return "Leaving later, within a day, would not clear it."
    return f"Leave {_duration(delay_s)} later and the direct route is clear."


def _met(field: RiskField, waypoints: list[Waypoint]) -> Array:
    met = np.zeros(len(field))
    for here, there in pairwise(waypoints):
        ends, leave_s = degrees(here.place, there.place), here.time_s + here.wait_s
        met += field.met(ends[0], ends[1:], leave_s, np.array([there.time_s - leave_s]))[0]
    return met


def names(walls: Iterable[Wall]) -> str:
    labels = list(dict.fromkeys(wall.zone.label for wall in walls))
    more = f" and {len(labels) - NAMED_MAX} more" if len(labels) > NAMED_MAX else ""
    return ", ".join(labels[:NAMED_MAX]) + more


def _distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:.1f} km"


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    if minutes < 120:
        return f"{minutes} minute{'s' * (minutes != 1)}"
    return f"{minutes // 60} h {minutes % 60} min"
