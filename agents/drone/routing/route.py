"""What is asked of the planner, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from tocsin.agents.drone.routing.aircraft import Wind
from tocsin.agents.drone.routing.risks import Risk
from tocsin.runtime.geo import Place


@dataclass(frozen=True, slots=True)
class Flight:
    start: Place
    goal: Place
    depart_s: float  # Unix time.
    height_m: float = 0.0  # Above the ground at the start; 0 is on it.
    battery: float = 1.0
    land: bool = True  # Otherwise the route ends in the air above the goal.
    stay_s: float = 0.0  # To hover above the goal.
    home: Place | None = None  # The battery must also last from the goal to a landing here.
    wind: Wind = field(default_factory=Wind)
    wait_max_s: float = 3600.0  # On the ground, before taking off.
    risks: Sequence[Risk] = ()
    risk_radius_m: float = 500.0  # Of the restriction that a predicted event would bring.
    reroute_cost_s: float = 1800.0  # The detour that is worth flying to avoid a certain reroute.


class Waypoint(NamedTuple):
    place: Place
    height_m: float  # Above the ground.
    time_s: float  # Of arrival.
    wait_s: float = 0.0
    altitude_m: float | None = None  # Above sea level, if the terrain is known.
    escaping: bool = False  # The leg that ends here is part of the way out of a zone.


@dataclass(frozen=True, slots=True)
class Route:
    """Flown in straight lines at even speed from each waypoint to the next."""

    waypoints: tuple[Waypoint, ...]
    explanation: tuple[str, ...] = ()  # Sentences.
    avoided: tuple[str, ...] = ()  # The ids of the zones that close the direct route.
    leaving: tuple[str, ...] = ()  # The ids of the zones that it begins by escaping from.
    way_home: Route | None = None
    dodged: tuple[Risk, ...] = ()  # The predictions that it most keeps away from.

    @property
    def length_m(self) -> float:
        """Over the ground."""
        return sum(a.place.distance_m(b.place) for a, b in pairwise(self.waypoints))

    @property
    def end_s(self) -> float:
        return self.waypoints[-1].time_s + self.waypoints[-1].wait_s

    @property
    def airborne_s(self) -> float:
        first = self.waypoints[0]
        return self.end_s - first.time_s - (first.wait_s if first.height_m <= 0 else 0.0)

    def at(self, time_s: float) -> Waypoint:
        """Where the aircraft should be, and how much longer it waits there."""
        for here, there in pairwise((*self.waypoints, self.waypoints[-1])):
            leave_s = here.time_s + here.wait_s
            if time_s <= leave_s:
                return here._replace(time_s=time_s, wait_s=min(leave_s - time_s, here.wait_s))
            if time_s < there.time_s:
                return between(here, there, (time_s - leave_s) / (there.time_s - leave_s))
        return self.waypoints[-1]._replace(time_s=time_s, wait_s=0.0)

    def after(self, time_s: float) -> Route:
        """What is left to fly, if the aircraft is on time."""
        ahead = (waypoint for waypoint in self.waypoints if waypoint.time_s > time_s)
        return replace(self, waypoints=(self.at(time_s), *ahead))

    def delayed(self, by_s: float) -> Route:
        later = tuple(each._replace(time_s=each.time_s + by_s) for each in self.waypoints)
        return replace(
            self, waypoints=later, way_home=self.way_home and self.way_home.delayed(by_s)
        )


class NoRouteError(Exception):
    """The text says why. An aircraft that is inside a zone should still fly `way_out`."""

    def __init__(self, why: str, blocking: Sequence[str] = (), way_out: Route | None = None):
        super().__init__(why)
        self.blocking = tuple(dict.fromkeys(blocking))  # Zone ids.
        self.way_out = way_out


def between(here: Waypoint, there: Waypoint, share: float) -> Waypoint:
    """The point that far along a leg."""
    east_m, north_m = here.place.offset_to(there.place)
    leave_s, altitude_m = here.time_s + here.wait_s, None
    if here.altitude_m is not None and there.altitude_m is not None:
        altitude_m = here.altitude_m + share * (there.altitude_m - here.altitude_m)
    return Waypoint(
        here.place.moved(share * east_m, share * north_m),
        here.height_m + share * (there.height_m - here.height_m),
        leave_s + share * (there.time_s - leave_s),
        0.0,
        altitude_m,
        there.escaping,
    )
