"""A scenario: one YAML file that says where the nodes stand and what happens to them."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import msgspec

from tocsin.agents.config import BUILT_IN, Behaviour
from tocsin.agents.drone.routing import Aircraft
from tocsin.runtime.config import load_config
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.settings import Fraction, NonNegative, Positive, Problem, Section
from tocsin.runtime.sites import Site, read_sites
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.landscape import TerrainSettings
from tocsin.sim.people import PeopleSettings
from tocsin.sim.radio import RadioSettings
from tocsin.sim.weather import WeatherSettings

DEMO = Path(__file__).with_name("demo.yaml")
NODES_MAX = 5000
DURATION_MAX_H = 2 * 366 * 24


class Spot(Section, frozen=True):
    """Either `lat` and `lon`, or metres from the middle of the terrain."""

    lat: Annotated[float, msgspec.Meta(ge=-90, le=90)] | None = None
    lon: Annotated[float, msgspec.Meta(ge=-180, le=180)] | None = None
    east_m: float = 0.0
    north_m: float = 0.0

    def problems(self) -> Iterator[Problem]:
        if (self.lat is None) != (self.lon is None):
            yield Problem("lat", "needs both lat and lon", "add the other")

    def metres_from(self, origin: Place) -> tuple[float, float]:
        base = origin if self.lat is None or self.lon is None else Place(self.lat, self.lon)
        east_m, north_m = origin.offset_to(base)
        return east_m + self.east_m, north_m + self.north_m


class Layout(Section, frozen=True):
    """Nodes from a CSV, or by a rule."""

    csv: Path | None = None
    rule: Literal["grid", "ring"] = "grid"
    count: Annotated[int, msgspec.Meta(ge=1, le=NODES_MAX)] = 30
    spacing_m: Positive = 500.0
    jitter_m: NonNegative = 40.0
    centre: Spot = Spot()

    def sites(self, origin: Place, random: Random) -> list[Site]:
        if self.csv:
            if len(listed := read_sites(self.csv, origin)) > NODES_MAX:
                raise InputError(f"{self.csv}: over {NODES_MAX:,} nodes; simulate a part of them")
            return listed
        if self.rule == "ring":
            radius = self.count / (2 * math.pi)
            steps = [
                (radius * math.sin(i / radius), radius * math.cos(i / radius))
                for i in range(self.count)
            ]
        else:
            columns = math.ceil(math.sqrt(self.count))
            rows = math.ceil(self.count / columns)
            steps = [
                (i % columns - (columns - 1) / 2, (rows - 1) / 2 - i // columns)
                for i in range(self.count)
            ]
        centre_m = self.centre.metres_from(origin)
        sites = []
        for number, step in enumerate(steps, start=1):
            at_m = (
                middle_m + along * self.spacing_m + random.uniform(-self.jitter_m, self.jitter_m)
                for middle_m, along in zip(centre_m, step, strict=True)
            )
            sites.append(Site(f"node-{number:02}", origin.moved(*at_m)))
        return sites


class Event(Section, frozen=True):
    at_h: NonNegative  # From the start.

    @property
    def at_s(self) -> float:
        return self.at_h * 3600


class Spell(Event, frozen=True):
    for_h: Positive = 2.0

    @property
    def until_s(self) -> float:
        return (self.at_h + self.for_h) * 3600


class Fire(Event, frozen=True):
    place: Spot


class Blockage(Event, frozen=True):
    """A fallen tree or a crash. No fixed node sees it, and drivers only when they reach it."""

    place: Spot


class Haze(Spell, frozen=True):
    """Smoke from a distant fire."""

    pm25_ug_m3: Positive = 100.0
    rise_h: Positive = 3.0
    patchiness: Fraction = 0.15  # Its deviation from hour to hour, as a share.


class Dust(Haze, frozen=True):
    """Particles with no gas."""

    rise_h: Positive = 0.2


class SmallSource(Spell, frozen=True):
    """A barbecue or a wood stove."""

    place: Spot = Spot()
    pm25_g_h: Positive = 30.0


class Fireworks(SmallSource, frozen=True):
    """Much smoke, briefly, and next to no carbon monoxide."""

    for_h: Positive = 0.4
    pm25_g_h: Positive = 10_000.0


class Gauge(Section, frozen=True):
    """A node that reads a recorded tide gauge or buoy, beside those of `nodes`."""

    name: str
    logs: tuple[Path, ...]
    place: Spot = Spot()

    def problems(self) -> Iterator[Problem]:
        if not self.logs:
            yield Problem("logs", "is empty", "name the gauge's or the buoy's files")


class DroneBase(Section, frozen=True):
    """A drone with a pilot who stands by."""

    name: str = "drone"
    place: Spot = Spot()
    aircraft: Aircraft = Aircraft()
    sight_m: Positive = 250.0  # How far its camera makes out flames or a blocked road.
    pilot_s: NonNegative = 60.0  # From a proposal to the take-off.
    zones: Path | None = None
    authorised: tuple[str, ...] = ()

    def problems(self) -> Iterator[Problem]:
        if self.zones and not self.zones.exists():
            yield Problem("zones", f"{self.zones} does not exist", "correct the path")


class NodeFault(Spell, frozen=True, kw_only=True):
    node: str
    kind: Literal["flat_battery", "power_cut", "dead_sensor", "stuck_sensor"]


class Wind(Section, frozen=True):
    from_deg: Annotated[float, msgspec.Meta(ge=0, le=360)]
    m_s: Annotated[float, msgspec.Meta(ge=0, le=50)]  # At 10 m.
    share: Positive = 1.0


class Risk(Section, frozen=True):
    """What `place` and `sweep` draw their fires from."""

    homes: Path | None = None  # Otherwise `people.origins`, or else the urban cells.
    winds: tuple[Wind, ...] = ()  # Those of fire days. Otherwise that of `weather`.


class Scenario(Section, frozen=True):
    version: Literal[1] = 1
    name: str = "Scenario"
    start: datetime = datetime(2027, 8, 14, 20, tzinfo=UTC)  # Reports use its zone; UTC if none.
    duration_h: Annotated[float, msgspec.Meta(gt=0, le=DURATION_MAX_H)] = 24.0
    terrain: TerrainSettings = TerrainSettings()
    weather: WeatherSettings = WeatherSettings()
    nodes: Layout = Layout()
    node: Behaviour = Behaviour()
    hardware: HardwareSettings = HardwareSettings()
    radio: RadioSettings = RadioSettings()
    fires: tuple[Fire, ...] = ()
    haze: tuple[Haze, ...] = ()
    fog: tuple[Spell, ...] = ()
    small_sources: tuple[SmallSource, ...] = ()
    dust: tuple[Dust, ...] = ()
    fireworks: tuple[Fireworks, ...] = ()
    gauges: tuple[Gauge, ...] = ()
    faults: tuple[NodeFault, ...] = ()
    people: PeopleSettings | None = None
    risk: Risk = Risk()
    drones: tuple[DroneBase, ...] = ()
    blockages: tuple[Blockage, ...] = ()

    @property
    def duration_s(self) -> float:
        return self.duration_h * 3600

    @property
    def zoned_start(self) -> datetime:
        return self.start.replace(tzinfo=self.start.tzinfo or UTC)

    def problems(self) -> Iterator[Problem]:
        if self.blockages and not self.people:
            yield Problem("blockages", "need roads to block", "add `people`")
        if self.people and not self.people.roads and (self.terrain.lcp or self.terrain.fuel):
            yield Problem("people", "needs real roads on real terrain", "add roads, origins, exits")
        spells = ("haze", "fog", "small_sources", "dust", "fireworks", "faults")
        for key in ("fires", "blockages", *spells):
            for event in getattr(self, key):
                if event.at_h >= self.duration_h:
                    what = f"hour {event.at_h:g} is after the end"
                    yield Problem(key, what, f"raise duration_h from {self.duration_h:g}")


def load_scenario(path: Path | str = DEMO) -> Scenario:
    return load_config(Path(path), Scenario, BUILT_IN)
