"""What the walls mean to one flight: at which heights they stand, and when."""

import math
from collections.abc import Iterable, Iterator

from tocsin.agents.drone.routing.aircraft import Aircraft
from tocsin.agents.drone.routing.airspace import Airspace
from tocsin.agents.drone.routing.route import Flight
from tocsin.agents.drone.routing.terrain import FOLLOWING_M
from tocsin.agents.drone.routing.walls import Wall
from tocsin.agents.drone.zones.schedule import Span, merged

AIRTIME_MAX_S = 12 * 3600.0
LEVELS_MAX = 8


class Conditions:
    """Sets of walls are integers, with the bits of the graph."""

    def __init__(self, airspace: Airspace, aircraft: Aircraft, flight: Flight) -> None:
        self.airspace, self.aircraft, self.flight = airspace, aircraft, flight
        self.pace = aircraft.pace(flight.wind)
        self.airtime_s = min(aircraft.airtime_s(flight.battery), AIRTIME_MAX_S)
        self.delay_max_s = flight.wait_max_s if flight.height_m <= 0 else 0.0
        self.horizon_s = flight.depart_s + self.delay_max_s + self.airtime_s
        self.stray_m = FOLLOWING_M if airspace.terrain else 0.0
        self.highest_m = max(aircraft.height_max_m - self.stray_m, aircraft.height_max_m / 2)
        self.lowest_m = min(aircraft.height_min_m + self.stray_m, self.highest_m)
        self.cruise_m = min(max(aircraft.cruise_height_m, self.lowest_m), self.highest_m)
        self.walls: list[Wall] = []
        self.closed: dict[int, list[Span]] = {}  # For the walls that open or close meanwhile.
        self.crossed: list[Wall] = []  # Those of them that the straight line crosses.
        self.timed = 0
        self._standing: dict[tuple[float, float], int] = {}  # By floor and ceiling.

    def closures(self, wall: Wall) -> list[Span]:
        """With the margin in time. A span that outlasts the flight is endless."""
        pad_s, from_s = self.airspace.margins.time_s + 0.01, self.flight.depart_s
        return merged(
            (start_s - pad_s, end_s + pad_s if end_s < self.horizon_s else math.inf)
            for start_s, end_s in wall.zone.active(from_s - pad_s, self.horizon_s + pad_s)
        )

    def matters(self, wall: Wall) -> bool:
        top_m = max(self.aircraft.height_max_m, self.flight.height_m)
        return wall.spans(0, top_m) and bool(self.closures(wall))

    def catch_up(self) -> None:
        """Take in the walls that the graph has learnt."""
        for wall in list(self.airspace.graph.walls)[len(self.walls) :]:
            bit = len(self.walls)
            self.walls.append(wall)
            if not wall.zone.permanent:
                if not (spans := self.closures(wall)):
                    continue
                if spans[0][0] > self.flight.depart_s or spans[0][1] < math.inf:
                    self.closed[bit] = spans
                    self.timed |= 1 << bit
            band_m = (wall.floor_m - self.stray_m, wall.ceiling_m + self.stray_m)
            self._standing[band_m] = self._standing.get(band_m, 0) | 1 << bit

    def between(self, one_m: float, other_m: float) -> int:
        """The walls that stand somewhere between two heights, at some time."""
        low_m, high_m = sorted((one_m, other_m))
        bands = self._standing.items()
        return sum(walls for (floor_m, top_m), walls in bands if floor_m < high_m and low_m < top_m)

    def levels_m(self) -> list[float]:
        """The cruise height, and those just over and under walls."""
        edges = {edge_m for band_m in self._standing for edge_m in band_m}
        others = [
            edge_m
            for edge_m in edges - {self.cruise_m}
            if self.lowest_m <= edge_m <= self.highest_m
        ]
        # Only a ceiling above, or a floor below, opens anything that the cruise height does not.
        useful = [
            level_m
            for level_m in others
            if self.between(self.cruise_m, self.cruise_m) & ~self.between(level_m, level_m)
            or any(band_m[0] == level_m for band_m in self._standing)
        ]
        useful.sort(key=lambda level_m: (abs(level_m - self.cruise_m), level_m))
        return [self.cruise_m, *useful[: LEVELS_MAX - 1]]

    def solid(self, levels_m: Iterable[float]) -> int:
        """The walls that neither a level nor a wait gets past."""
        walls = ~self.timed
        for level_m in levels_m:
            walls &= self.between(level_m, level_m)
        return walls


def bits(walls: int) -> Iterator[int]:
    while walls:
        bit = walls.bit_length() - 1
        yield bit
        walls ^= 1 << bit
