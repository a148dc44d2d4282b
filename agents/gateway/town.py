"""The roads and the evacuation plan, as lines for the map. Only a gateway with roads loads it."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tocsin.agents.evacuation.agent import PlannerSettings, load_town
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.threats import links_at, links_named
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages.public import Evacuation, RoadReport

type Line = list[tuple[float, float]]  # Longitude first, as in GeoJSON.


class TownMap:
    def __init__(self, source: Path | PlannerSettings) -> None:
        self._planned = None if isinstance(source, Path) else load_town(source)
        self.roads = read_roads(source) if isinstance(source, Path) else load_town(source)[0].roads
        self.lines_of = lru_cache(64)(self._lines_of)

    @cached_property
    def overview(self) -> dict[str, Any]:
        names = {part for name in self.roads.names for part in name.split(" / ") if part}
        return {"lines": self._lines(range(len(self.roads.tail))), "names": sorted(names)}

    def plan(self, plan: Evacuation) -> dict[str, Any] | None:
        """The roads that each exit's households take."""
        if not self._planned:
            return None
        town, zones, _ = self._planned
        exit_of = np.array([*plan.exits, len(town.destinations)])[zones]
        exits: list[dict[str, Any]] = []
        for number, destination in enumerate(town.destinations):
            tree = self.roads.quickest(np.asarray(plan.cost_s), [int(town.destination_at[number])])
            homes = (exit_of == number) & np.isfinite(tree.cost[town.origin_at])
            links = {
                link for at in set(town.origin_at[homes].tolist()) for link in tree.links_from(at)
            }
            exits.append(
                {
                    "name": destination.name,
                    "lat": destination.place.lat,
                    "lon": destination.place.lon,
                    "households": int(town.vehicles[homes].sum()),
                    "lines": self._lines(links),
                }
            )
        stranded = int(town.vehicles.sum()) - sum(each["households"] for each in exits)
        return {"generation": plan.generation, "exits": exits, "stranded": stranded}

    def _lines_of(self, report: RoadReport) -> list[Line]:
        try:
            place, roads = report.place, self.roads
            return self._lines(
                links_at(roads, place, "") if place else links_named(roads, report.road, "")
            )
        except InputError:  # It is not on this map.
            return []

    def _lines(self, links: Iterable[int]) -> list[Line]:
        roads = self.roads
        one_way = {frozenset((roads.tail[link], roads.head[link])): link for link in sorted(links)}
        places = (map(roads.place, roads.shapes_m[link].tolist()) for link in one_way.values())
        return [[(round(p.lon, 5), round(p.lat, 5)) for p in line] for line in places]
