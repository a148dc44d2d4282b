"""Holds the sortie that is loaded, and says when the sky or the battery no longer allows it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tocsin.agents.drone.chart import route_page
from tocsin.agents.drone.routing import (
    Aircraft,
    Airspace,
    Flight,
    Item,
    NoRouteError,
    Route,
    Waypoint,
    Wind,
    check_route,
    fence_for,
    mission_items,
)
from tocsin.agents.drone.routing.planner import onward
from tocsin.agents.drone.sky import Outlook
from tocsin.agents.drone.sorties import Sortie, joined, plan_sortie
from tocsin.agents.drone.zones import Zone
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.flight import Telemetry

ON_TRACK_M = 20.0
LEAD_S = 3.0  # A new route begins where the aircraft will be once it has been loaded.
REROUTE_PAUSE_S = 8.0
WARN_AGAIN_S = 30.0
BATTERY_SLACK = 0.03  # Of the reserve, which a sortie under way may use: gauges jump.
MOVED_M = 20.0


class Situation(NamedTuple):
    vehicle: Telemetry  # With a place.
    utc_s: float
    wind: Wind
    published: Sequence[Zone]
    obstacles: Sequence[Zone]
    outlook: Outlook


class Navigator:
    """No I/O. Like its airspace, it is for one thread at a time."""

    def __init__(self, airspace: Airspace, aircraft: Aircraft) -> None:
        self._airspace = airspace
        self._aircraft = aircraft
        self._zones: tuple[Sequence[Zone], ...] = ()
        self._sortie: Sortie | None = None
        self._home: Place | None = None
        self._progress_s = self._quiet_until_s = 0.0

    def forget(self) -> None:
        """The vehicle may not hold the sortie."""
        self._sortie = None

    def plan(self, now: Situation, stops: Sequence[Place]) -> Sortie:
        """From the ground. Raises `NoRouteError`."""
        self._survey(now)
        if now.vehicle.battery is None:
            raise NoRouteError("No route: the autopilot does not know its battery's charge.")
        self._home = now.vehicle.place
        return self._adopt(plan_sortie(self._airspace, self._aircraft, self._flight(now), stops))

    def items(self, sortie: Sortie) -> tuple[list[Item], list[Item]]:
        """The mission and the fence."""
        return mission_items(sortie.route), fence_for(sortie.route, self._airspace).items()

    def chart(self, sortie: Sortie, now: Situation, notes: Sequence[str]) -> str:
        route, first = sortie.route, sortie.route.waypoints[0]
        goal = sortie.stops[0][0] if sortie.stops else route.waypoints[-1].place
        flight = Flight(first.place, goal, first.time_s, risks=now.outlook.risks)
        return route_page(route, flight, self._airspace, now.outlook.evidence, notes)

    def still_holds(self, now: Situation) -> bool:
        """Whether the sortie could be begun at this moment."""
        self._survey(now)
        if not self._sortie or not now.vehicle.place:
            return False
        route = self._sortie.route
        start = route.waypoints[0]
        unmoved = start.place.distance_m(now.vehicle.place) <= MOVED_M
        return unmoved and not self._fault_in(route.delayed(now.utc_s - start.time_s), now)

    def watch(self, now: Situation, ours: bool) -> tuple[str | None, Sortie | None]:
        """In flight: what to tell the pilot, and what to load. Not `ours` is the pilot's flight."""
        self._survey(now)
        here = self._here(now)
        ahead = self._ahead(here) if ours else None
        if now.utc_s < self._quiet_until_s:
            return None, None
        if not ours:
            found = check_route(Route((here,)), self._airspace)
            self._quiet_until_s = now.utc_s + WARN_AGAIN_S * bool(found)
            return (f"The aircraft {found[0].what}." if found else None), None
        fault = self._fault_in(ahead, now) if ahead else "was lost"
        if not fault:
            return None, None
        self._quiet_until_s = now.utc_s + REROUTE_PAUSE_S
        sortie = self._adopt(self._reroute(now, ahead or Route((here,))))
        homeward = sortie.route.waypoints[-1].place.distance_m(self._flight(now).goal) < MOVED_M
        what = "New route" if sortie.stops else "Returning" if homeward else "Landing elsewhere"
        return f"{what}: the last route {fault}.", sortie

    def _survey(self, now: Situation) -> None:
        if self._zones != (zones := (now.published, now.obstacles)):
            self._zones = zones
            self._airspace.replace([*now.published, *now.obstacles])

    def _adopt(self, sortie: Sortie) -> Sortie:
        self._sortie, self._progress_s = sortie, sortie.route.waypoints[0].time_s
        return sortie

    def _flight(self, now: Situation) -> Flight:
        vehicle = now.vehicle
        assert vehicle.place, "the agent waits for one"
        battery = 1.0 if vehicle.battery is None else vehicle.battery  # Then it only flies home.
        home = self._home or vehicle.home or vehicle.place
        # An armed aircraft is not left waiting on the ground; the agent proposes later instead.
        flight = Flight(vehicle.place, home, now.utc_s, 0, battery, wind=now.wind, wait_max_s=0)
        return replace(flight, risks=now.outlook.risks)

    def _here(self, now: Situation) -> Waypoint:
        flight, terrain, height_m = self._flight(now), self._airspace.terrain, now.vehicle.height_m
        if terrain:  # The autopilot counts from its home's ground.
            height_m += terrain.under_m(flight.goal) - terrain.under_m(flight.start)
        return Waypoint(flight.start, height_m if height_m > 1 else 1.0, now.utc_s)

    def _ahead(self, here: Waypoint) -> Route | None:
        """The rest of the sortie from now, however early or late the aircraft is."""
        if not (sortie := self._sortie):
            return None
        self._progress_s = sortie.progress_s(here.place, here.height_m, self._progress_s)
        rest = sortie.route.after(self._progress_s).delayed(here.time_s - self._progress_s)
        if (astray_m := rest.waypoints[0].place.distance_m(here.place)) <= ON_TRACK_M:
            return rest
        rejoined = rest.delayed(astray_m / self._aircraft.speed_m_s)
        return replace(rest, waypoints=(here, *rejoined.waypoints))

    def _fault_in(self, route: Route, now: Situation) -> str | None:
        if found := check_route(route, self._airspace):
            return found[0].what
        if not self._stops_left:  # It is on its way down, and the autopilot has its own failsafe.
            return None
        if (battery := now.vehicle.battery) is None:
            return "needs a battery gauge"
        spare_s = self._aircraft.airtime_s(battery + BATTERY_SLACK) - route.airborne_s
        return "would use the battery's reserve" if spare_s < 0 else None

    @property
    def _stops_left(self) -> list[Place]:
        return self._sortie.stops_after(self._progress_s) if self._sortie else []

    def _reroute(self, now: Situation, ahead: Route) -> Sortie:
        lead = ahead.at(now.utc_s + LEAD_S)._replace(wait_s=0.0)
        passed = (each for each in ahead.waypoints if each.time_s + each.wait_s < lead.time_s)
        begun = Route((*passed, lead))
        if lead.height_m <= 0:
            begun = Route((self._here(now),))
        flight = onward(self._flight(now), begun, self._aircraft)
        stops = [] if now.vehicle.battery is None else self._stops_left
        sortie = plan_sortie(self._airspace, self._aircraft, flight, stops)
        begun = Route(tuple(each._replace(escaping=True) for each in begun.waypoints))
        return replace(sortie, route=joined([begun, sortie.route]))
