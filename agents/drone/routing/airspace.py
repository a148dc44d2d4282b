"""The zones in force, with the margins and the ground that give them their size."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely
from shapely.affinity import translate

from tocsin.agents.drone.routing.graph import Graph, Indices
from tocsin.agents.drone.routing.terrain import Bounds, Terrain
from tocsin.agents.drone.routing.walls import DETAILS_M, Wall
from tocsin.agents.drone.zones import Datum, Height, Zone
from tocsin.agents.drone.zones.shapes import Array, metres_per_degree, track
from tocsin.runtime.settings import NonNegative, Section

GROUND_UNKNOWN_M = (-10.0, 8900.0)
# Where each datum can lie above sea level: the geoid's extremes, and those of the weather.
DATUM_ABOVE_SEA_M = {
    Datum.SEA: (0.0, 0.0),
    Datum.ELLIPSOID: (-86.0, 107.0),
    Datum.PRESSURE: (-600.0, 600.0),
}
FEW_WALLS = 3
WRAP_DEG = 175.0  # Zones beyond this are also filed on the other side of the 180th meridian.


class Margins(Section, frozen=True):
    """How far to keep from a zone."""

    side_m: NonNegative = 30.0
    height_m: NonNegative = 10.0
    time_s: NonNegative = 60.0


class Airspace:
    """It remembers the geometry of recent flights, so use it from one thread at a time."""

    def __init__(
        self,
        zones: Iterable[Zone] = (),
        *,
        terrain: Terrain | None = None,
        margins: Margins | None = None,
        authorised: Iterable[str] = (),
        ground_m: tuple[float, float] = GROUND_UNKNOWN_M,
    ) -> None:
        """`ground_m` is the lowest and highest ground above sea level, for want of a terrain."""
        self.terrain = terrain
        self.margins = margins or Margins()
        self.authorised = frozenset(authorised)
        self.graph = Graph()
        self._ground_m = ground_m
        self._walls_of: dict[Zone, list[Wall]] = {}
        self._walls: list[Wall] = []
        self._boxes = np.empty((4, 0))
        self.add(*zones)

    @property
    def zones(self) -> list[Zone]:
        """All of them: those that only inform and those that are authorised too."""
        return list(self._walls_of)

    @property
    def wall_count(self) -> int:
        return len(self._walls)

    def add(self, *zones: Zone) -> None:
        fresh: list[Wall] = []
        for zone in zones:
            if zone not in self._walls_of:
                self._walls_of[zone] = walls = self._walls_for(zone)
                fresh += walls
        self._walls += fresh
        boxes = np.array([wall.zone.bounds for wall in fresh]).reshape(-1, 4)
        self._boxes = np.hstack([self._boxes, boxes.T])

    def remove(self, *ids: str) -> None:
        self._drop([zone for zone in self._walls_of if zone.id in ids])

    def replace(self, zones: Iterable[Zone]) -> None:
        """Hold just these. Work done on those that stay is kept."""
        wanted = dict.fromkeys(zones)
        self._drop([zone for zone in self._walls_of if zone not in wanted])
        self.add(*wanted)

    def near(self, points: Array, within_m: float) -> list[Wall]:
        """Those whose zones may come so close to the line through these points, in degrees."""
        walls, reach_deg = self._beside(points, within_m)
        if not walls:
            return []
        line = track(points)
        close = shapely.dwithin(line, [wall.zone.outline for wall in walls], reach_deg)
        return list(compress(walls, close))

    def met(self, points: Array, wanted: Callable[[Wall], bool]) -> list[Wall]:
        """The wanted walls that stand on the line through these points."""
        beside, _ = self._beside(points, 2 * (self.margins.side_m + 2 * DETAILS_M[-1]))
        if not (walls := list(filter(wanted, beside))):
            return []
        return list(compress(walls, shapely.intersects([w.shape for w in walls], track(points))))

    def within(self, bounds: Bounds) -> list[Wall]:
        return [self._walls[index] for index in self._meeting(bounds).tolist()]

    def prepare(self, bounds: Bounds) -> None:
        """Work out a town's geometry now, which makes each later flight there quicker."""
        self.graph = Graph()
        self.graph.learn(self.within(bounds))

    def _beside(self, points: Array, within_m: float) -> tuple[list[Wall], float]:
        """A quick first cut by boxes, and that distance as the most degrees it can be."""
        if not self._walls:
            return [], 0.0
        lons, lats = points.T.tolist()
        reach = within_m / float(metres_per_degree(max(-min(lats), max(lats)) + 0.1)[0])
        index = self._meeting(
            (min(lons) - reach, min(lats) - reach, max(lons) + reach, max(lats) + reach)
        )
        if len(index) > FEW_WALLS and len(points) > 1:
            west, south, east, north = self._boxes[:, index]
            x, y, (run, rise) = (
                points[:-1, :1],
                points[:-1, 1:],
                (points[1:] - points[:-1]).T[:, :, None],
            )
            wide, tall = (east - west) / 2 + reach, (north - south) / 2 + reach
            right, up = (west + east - run) / 2 - x, (south + north - rise) / 2 - y
            long, high = np.abs(run), np.abs(rise)
            # Neither axis, nor the leg's own normal, separates the leg from the box.
            meets = np.abs(right * rise - up * run) <= wide * high + tall * long
            meets &= (np.abs(right) <= wide + long / 2) & (np.abs(up) <= tall + high / 2)
            index = index[meets.any(axis=0)]
        return [self._walls[each] for each in index.tolist()], reach

    def _meeting(self, bounds: Bounds) -> Indices:
        west, south, east, north = self._boxes
        meets = (west <= bounds[2]) & (east >= bounds[0]) & (south <= bounds[3])
        return (meets & (north >= bounds[1])).nonzero()[0]

    def _drop(self, zones: list[Zone]) -> None:
        gone = {wall for zone in zones for wall in self._walls_of.pop(zone)}
        if gone:
            self._boxes = self._boxes[:, [wall not in gone for wall in self._walls]]
            self._walls = [wall for wall in self._walls if wall not in gone]
        if not gone.isdisjoint(self.graph.walls):
            self.graph = Graph()

    def _walls_for(self, zone: Zone) -> list[Wall]:
        if not zone.blocks or zone.id in self.authorised:
            return []
        west, _, east, _ = zone.bounds
        turns = [-360] * (east > WRAP_DEG) + [360] * (west < -WRAP_DEG)
        copies = [replace(zone, outline=translate(zone.outline, turn)) for turn in turns]
        band_m = self._band_m(zone)
        return [Wall(each, self.margins.side_m, band_m) for each in (zone, *copies)]

    def _band_m(self, zone: Zone) -> tuple[float, float]:
        """The lowest that its floor can be above the ground, and the highest for its ceiling."""
        ground_m = self._ground_m
        if self.terrain and {zone.floor.datum, zone.ceiling.datum} != {Datum.GROUND}:
            west, south, east, north = zone.bounds
            pad = self.margins.side_m / metres_per_degree(north)[0]
            around = (west - pad, south - pad, east + pad, north + pad)
            ground_m = self.terrain.range_m(around) or ground_m
        floor_m = _above_ground_m(zone.floor, 0, ground_m[1]) - self.margins.height_m
        ceiling_m = _above_ground_m(zone.ceiling, 1, ground_m[0]) + self.margins.height_m
        return floor_m if floor_m > 0 else -math.inf, ceiling_m


def _above_ground_m(height: Height, extreme: int, ground_m: float) -> float:
    if height.datum is Datum.GROUND:
        return height.metres
    return height.metres + DATUM_ABOVE_SEA_M[height.datum][extreme] - ground_m
