"""What a drone must stay out of: published zones, and the fire and smoke that the mesh knows."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tocsin.agents.drone.routing import Airspace, Margins, Risk, read_terrain
from tocsin.agents.drone.zones import Zone, circle_zone
from tocsin.comms.answers import Sighting, place_of
from tocsin.comms.roster import Role
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Retained
from tocsin.runtime.messages.flight import Telemetry
from tocsin.runtime.node import Node
from tocsin.runtime.settings import Positive, Problem, Section

if TYPE_CHECKING:
    from tocsin.agents.drone.forecast import Evidence

FLAMES_RADIUS_M = 150.0
SMOKE_RADIUS_M = 100.0
SMOKE_HEIGHT_M = 100.0
FLAMES_LINGER_S = 2 * 3600.0  # After their report has lapsed: its witness may have burnt.


class LiveZones(Retained, frozen=True):
    zones: tuple[Zone, ...]


class Outlook(Retained, frozen=True):
    """Predicted restrictions, the likeliest first, and the evidence for the first few."""

    risks: tuple[Risk, ...] = ()
    evidence: tuple[Evidence, ...] = ()


class SkySettings(Section, frozen=True):
    zones: Path | None = None  # A file, or a folder that is watched.
    zones_url: str | None = None
    poll_s: Positive = 60.0
    stale_h: Positive = 24.0  # From this age, the zones show as a fault.
    authorised: tuple[str, ...] = ()  # The ids of zones that this aircraft may enter.
    margins: Margins = Margins()
    terrain: Path | None = None

    def problems(self) -> Iterator[Problem]:
        if self.zones and self.zones_url:
            yield Problem("zones_url", "and `zones` are two feeds", "keep one")
        if self.zones_url and not self.zones_url.lower().startswith(("http://", "https://")):
            yield Problem("zones_url", "is no web address", "for a file or a folder, use `zones`")
        for key in ("zones", "terrain"):
            if (path := getattr(self, key)) and not path.exists():
                yield Problem(key, f"{path} does not exist", "correct the path")

    def airspace(self) -> Airspace:
        terrain = read_terrain(self.terrain) if self.terrain else None
        return Airspace(terrain=terrain, margins=self.margins, authorised=self.authorised)


def utc_s(node: Node) -> float:
    """Zones have schedules, and a companion may have no clock but the autopilot's GPS."""
    telemetry: Telemetry = node.bus.latest(Telemetry) or Telemetry()
    return node.platform.wall_s() + telemetry.clock_error_s


def obstacles(sightings: Iterable[Sighting], now_s: float, base: Place) -> list[Zone]:
    """Smoke that a drone met is none, or it would flee its own track.

    Nor is smoke at the base, which would forbid the landing, and which the pilot can judge.
    """
    found = []
    for heard in sightings:
        report, lapsed_s = heard.message, now_s - heard.expires_s
        smoky = report.hazard is Hazard.WILDFIRE and heard.role == Role.NODE and lapsed_s < 0
        if report.is_of_flames and lapsed_s < FLAMES_LINGER_S:
            found.append(_obstacle(f"the fire that {heard.name} reports", place_of(heard), True))
        elif smoky and heard.place.distance_m(base) > 2 * SMOKE_RADIUS_M:
            found.append(_obstacle(f"the smoke at {heard.name}", heard.place, False))
    return found


@lru_cache(maxsize=1024)
def _obstacle(name: str, place: Place, flames: bool) -> Zone:
    if flames:
        return circle_zone(name, place, FLAMES_RADIUS_M)
    return circle_zone(name, place, SMOKE_RADIUS_M, ceiling_m=SMOKE_HEIGHT_M)
