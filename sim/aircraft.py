"""A simulated drone with its pilot and its camera. Every figure here is an assumption."""

import asyncio
import cmath
import math
from collections import deque
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
from msgspec.structs import replace

from tocsin.agents.drone.agent import Drone, DroneSettings
from tocsin.agents.drone.autopilot import Autopilot
from tocsin.agents.drone.routing import Item, Wind
from tocsin.agents.drone.routing.mission import DO_CHANGE_SPEED, NAV_DELAY, NAV_LAND
from tocsin.agents.drone.scout import Scout, ScoutSettings
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.flight import Observation, Seen, Telemetry
from tocsin.runtime.settings import Plugin, Section
from tocsin.sim.devices import AirSensor, OnStation
from tocsin.sim.network import Network
from tocsin.sim.people import PeopleSettings
from tocsin.sim.scenario import DroneBase
from tocsin.sim.station import Station
from tocsin.sim.weather import STEP_S
from tocsin.sim.world import World

TICK_S = 5.0
PARKED_TICK_S = 600.0
SWAP_S = 180.0  # To change the battery after a flight.
AT_BASE_M = 50.0
NOTICE_CHANCE = 0.5  # At each tick, for each thing in sight.
PLACE_ERROR_M = 10.0
FLAMES_S = 900.0  # For so long after the front, ground still shows fire.

type Track = list[tuple[float, complex, bool]]  # When, where, and whether flying.


class Airframe:
    """It outlives its companion computer's boots, as an autopilot does."""

    def __init__(
        self, base: DroneBase, station: Station, world: World, people: PeopleSettings | None
    ) -> None:
        self.base, self.station, self.world = base, station, world
        self.at_m, self.height_m, self.battery = world.points_m[station.index].item(), 0.0, 1.0
        self.mission: deque[Item] = deque()
        self.tell: Callable[[Telemetry | Observation], None] = lambda _: None
        self.flights, self.flown_m = 0, 0.0
        self.track: Track = [(0.0, self.at_m, False)]
        self._loop = station.network.loop
        self._random = Random(f"{station.network.seed} camera {station.index}")
        self._home, self._flying, self._speed_m_s = station.keys.member.place, False, math.inf
        self._ready_s = self._held_s = 0.0
        self._next: asyncio.TimerHandle | None = None
        self._takeoff: asyncio.TimerHandle | None = None
        self._fit_out(people)
        self._later(0.0)

    def load(self, mission: Sequence[Item]) -> None:
        self.mission, self._held_s = deque(mission), 0.0
        if self._takeoff:
            self._takeoff.cancel()
        if mission and not self._flying and self._ready_s < math.inf:
            go_s = max(self._loop.time() + self.base.pilot_s, self._ready_s)
            self._takeoff = self._loop.call_at(go_s, self._take_off)

    def report(self) -> None:
        place = self.world.landscape.origin.moved(self.at_m.real, self.at_m.imag)
        flying = self._flying
        self.tell(Telemetry(place, self.height_m, self.battery, flying, flying, self._home))

    def summary(self) -> dict[str, Any]:
        return {"name": self.base.name, "flights": self.flights, "flown_m": round(self.flown_m)}

    def _fit_out(self, people: PeopleSettings | None) -> None:
        base, config = self.base, self.station.config
        flying = DroneSettings(zones=base.zones, authorised=base.authorised, aircraft=base.aircraft)
        agents: list[Plugin[Any]] = [Plugin("drone", Drone, flying)]
        if people and people.roads and people.origins and people.exits:
            files = people.roads, people.origins, people.exits
            agents.append(Plugin("scout", Scout, ScoutSettings(*files, base.sight_m)))
        self.station.airframe = self
        self.station.config = replace(
            config,
            agents=tuple(agents),
            sensors=(Plugin("air", AirSensor, Section()),),
            gauge=None,
            waker=None,
            autopilot=Plugin("simulated", SimulatedAutopilot, Section()),
        )

    def _later(self, delay_s: float) -> None:
        if self._next:
            self._next.cancel()
        self._next = self._loop.call_later(delay_s, self._tick)

    def _take_off(self) -> None:
        self._flying, self.flights = True, self.flights + 1
        self.track.append((self._loop.time(), self.at_m, True))
        self._later(TICK_S)

    def _tick(self) -> None:
        now_s, network = self._loop.time(), self.station.network
        self.station.supply.stored_wh = self.station.config.power.battery.capacity_wh
        if self._flying:
            self._advance(TICK_S)
            self.battery -= TICK_S / (60 * self.base.aircraft.endurance_min)
            self.world.move(self.station.index, self.at_m)
            network.channel.move(self.station.index, self.at_m, self.height_m)
            if self.height_m <= 0 and not self.mission:
                self._flying, self._ready_s = False, math.inf  # Elsewhere, nobody is at hand.
                if abs(self.at_m - self.track[0][1]) <= AT_BASE_M:
                    self.battery, self._ready_s = 1.0, now_s + SWAP_S
            self.track.append((now_s, self.at_m, self._flying))
        self.report()
        if self._flying:
            self._look(now_s)
        self._later(TICK_S if self._flying else PARKED_TICK_S)

    def _advance(self, left_s: float) -> None:
        aircraft, origin = self.base.aircraft, self.world.landscape.origin
        wind = self.world.weather.wind.item(int(self._loop.time() / STEP_S))
        speed_m_s = min(abs(wind), 0.9 * aircraft.speed_m_s)
        pace = aircraft.pace(Wind(speed_m_s, 270 - math.degrees(cmath.phase(wind))))
        while self.mission and left_s > 0:
            item = self.mission[0]
            if item.command == DO_CHANGE_SPEED:
                self._speed_m_s = self.mission.popleft().params[1]
                continue
            way_m, rise_m = 0j, 0.0
            if item.command != NAV_DELAY:
                way_m = complex(*origin.offset_to(Place(item.lat, item.lon))) - self.at_m
                rise_m = (0.0 if item.command == NAV_LAND else item.height_m) - self.height_m
            over_ground_s = max(pace(way_m.real, way_m.imag), abs(way_m) / self._speed_m_s)
            takes_s = max(over_ground_s, abs(rise_m) / aircraft.climb_m_s)
            share = min(left_s / takes_s, 1.0) if takes_s else 1.0
            self.at_m, self.height_m = self.at_m + share * way_m, self.height_m + share * rise_m
            self.flown_m += share * abs(way_m)
            if share < 1:
                return
            self._held_s += left_s - takes_s
            left_s = self._held_s - item.params[0]
            if left_s >= 0:
                self._held_s = 0.0
                self.mission.popleft()

    def _look(self, now_s: float) -> None:
        origin = self.world.landscape.origin
        in_sight = [(Seen.FIRE, at_m) for at_m in self._nearest_flames_m(now_s)]
        for blockage in self.world.scenario.blockages:
            if blockage.at_s <= now_s:
                in_sight.append((Seen.ROAD_BLOCKED, complex(*blockage.place.metres_from(origin))))
        for seen, at_m in in_sight:
            near = abs(at_m - self.at_m) <= self.base.sight_m
            if near and self._random.random() < NOTICE_CHANCE:
                at_m += complex(*(self._random.gauss(0, PLACE_ERROR_M) for _ in "xy"))
                if seen is Seen.FIRE:
                    sensed_s = self.world.fire_sensed_s
                    sensed_s[self.station.index] = min(sensed_s[self.station.index], now_s)
                self.tell(Observation(seen, origin.moved(at_m.real, at_m.imag)))

    def _nearest_flames_m(self, now_s: float) -> list[complex]:
        axis_m, sight_m = self.world.landscape.axis_m, self.base.sight_m
        rows, columns = (
            slice(*np.searchsorted(axis_m, (at_m - sight_m, at_m + sight_m)))
            for at_m in (self.at_m.imag, self.at_m.real)
        )
        since_s = now_s - self.world.arrival_s[rows, columns]
        alight = (since_s >= 0) & (since_s < FLAMES_S)
        points_m = (axis_m[columns] + 1j * axis_m[rows, None])[alight]
        return list(points_m[np.argsort(np.abs(points_m - self.at_m))[:1]].tolist())


def add_drones(network: Network, world: World, people: PeopleSettings | None) -> list[Airframe]:
    """Call it before the first boot."""
    stations = (s for s, site in zip(network.stations, world.sites, strict=True) if site.is_drone)
    pairs = zip(world.scenario.drones, stations, strict=True)
    return [Airframe(base, station, world, people) for base, station in pairs]


class SimulatedAutopilot(OnStation, Autopilot):
    async def run(self, tell: Callable[[Telemetry | Observation], None]) -> None:
        self._airframe.tell = tell
        try:
            self._airframe.report()
            await asyncio.Future()
        finally:
            self._airframe.tell = lambda _: None

    async def load(self, mission: Sequence[Item], fence: Sequence[Item]) -> None:
        self._airframe.load(mission)

    async def unload(self) -> None:
        self._airframe.load(())

    async def start(self) -> None:
        """The simulated pilot starts every mission, and never arms before that."""

    def tell_pilot(self, text: str) -> None:
        self.network.trace(self.station, text.encode())

    @property
    def _airframe(self) -> Airframe:
        assert self.station.airframe, "only a drone's station has this driver"
        return self.station.airframe
