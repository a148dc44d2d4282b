"""Plans the evacuation from what the mesh knows, and agrees on one plan with other planners."""

import math
import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from tocsin.agents.evacuation.belief import Sign, fire_caution, road_state
from tocsin.agents.evacuation.election import weigh
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.roads import Indexes
from tocsin.agents.evacuation.tables import read_destinations, read_origins
from tocsin.agents.evacuation.town import Town
from tocsin.agents.evacuation.zones import NOWHERE, ZonePlanner, zones_of
from tocsin.agents.sensing import channels_of
from tocsin.comms.consensus import place_of
from tocsin.runtime import Agent, Heard, Section, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import (
    Hazard,
    Hazards,
    Level,
    NodeId,
    PowerPlan,
    Readings,
    Report,
    Revoked,
    Sample,
    by_quantity,
)
from tocsin.runtime.messages.learning import Estimate
from tocsin.runtime.messages.public import Evacuation, RoadReport, ZonePlan
from tocsin.runtime.settings import Problem

CHARGE_MIN = 0.1
PLANNING_S = 5.0  # On a Pi Zero 2 W: an assumption.
PAUSE_S = (5.0, 60.0)  # After news. Whoever is first spares the others the work.
REVIEW_S = 300.0
SIGN_LINGERS_S = 3600.0  # After its report has lapsed: the witness may have burnt.
BURNT_UG_M3 = 150.0  # A neighbour that fell silent in such smoke has probably burnt.


class PlannerSettings(Section, frozen=True):
    """Every planner of a network needs the same three files."""

    roads: Path
    origins: Path
    exits: Path

    def problems(self) -> Iterator[Problem]:
        try:
            load_town(self)
        except InputError as error:
            yield Problem("roads", str(error), "try these files with `tocsin evacuate`")


@lru_cache(maxsize=2)
def load_town(files: PlannerSettings) -> tuple[Town, Indexes, int]:
    """The town, its zones, and a number that planners with other files will not share."""
    if not files.roads.is_file():
        raise InputError(f"{files.roads} does not exist")
    destinations = read_destinations(files.exits)
    if len(destinations) >= NOWHERE:
        raise InputError(f"{files.exits}: a plan over radio can name {NOWHERE - 1} destinations")
    town = Town.of(read_roads(files.roads), read_origins(files.origins), destinations)
    zones = zones_of(town)
    return town, zones, zlib.crc32(np.concatenate([zones, town.destination_at]).astype("<i4").data)


class Planner(Agent):
    settings: PlannerSettings

    def start(self) -> None:
        self._town, self._zones, self._town_id = load_town(self.settings)
        self._channels = channels_of(self.node)
        self._witnesses: dict[tuple[NodeId, int], Heard[Report]] = {}
        self._road_reports: dict[tuple[NodeId, int], Heard[RoadReport]] = {}
        self._plans: dict[NodeId, Heard[ZonePlan]] = {}
        self._places: dict[NodeId, Place] = {}
        self._set_aside: set[tuple[NodeId, int]] = set()
        self._burnt: set[NodeId] = set()
        self._wind_from_deg: float | None = None
        self._emergency = self._busy = False
        self._thought: tuple[Town, ZonePlanner] | None = None
        self._thought_s = -math.inf
        self._timer = self.timer(lambda: self.spawn(self._review()))

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        answered = (v for v in hazards.verdicts if v.level in (Level.DISMISSED, Level.PLANNED))
        self._set_aside = {episode for verdict in answered for episode in verdict.episodes}
        self._emergency = any(
            v.level is Level.CONFIRMED and v.hazard is not Hazard.SMOKE for v in hazards.verdicts
        )
        self._review_soon(REVIEW_S)  # Each new witness is no reason to think again.

    @on
    def note_witness(self, heard: Heard[Report]) -> None:
        if heard.message.hazard is Hazard.WILDFIRE:
            since_s = self.now_s - SIGN_LINGERS_S
            self._witnesses = {k: h for k, h in self._witnesses.items() if h.expires_s > since_s}
            self._witnesses[heard.origin, heard.key] = heard

    @on
    def note_road(self, heard: Heard[RoadReport]) -> None:
        self._road_reports = {
            k: h for k, h in self._road_reports.items() if self.now_s < h.expires_s
        }
        self._road_reports[heard.origin, heard.key] = heard
        self._review_soon(PLANNING_S)

    @on
    def note_plan(self, heard: Heard[ZonePlan]) -> None:
        self._plans[heard.origin] = heard
        self._decide(may_propose=False)
        if not (self._thought or self._busy):
            self._timer.set(self.now_s)

    @on
    def note_readings(self, heard: Heard[Readings]) -> None:
        self._places[heard.origin] = heard.place
        self._burnt.discard(heard.origin)
        self._wind_from_deg = heard.message.by_quantity().get("wind_direction", self._wind_from_deg)

    @on
    def note_wind(self, sample: Sample) -> None:
        self._wind_from_deg = by_quantity(self._channels, sample.values).get(
            "wind_direction", self._wind_from_deg
        )

    @on
    def note_silence(self, estimate: Estimate) -> None:
        if (
            estimate.quantity == "pm25"
            and estimate.value > BURNT_UG_M3
            and estimate.node != self.node.id
        ):
            self._burnt.add(estimate.node)

    @on
    def forget(self, revoked: Revoked) -> None:
        self._road_reports = {
            k: h for k, h in self._road_reports.items() if k[0] not in revoked.ids
        }
        self._witnesses = {k: h for k, h in self._witnesses.items() if k[0] not in revoked.ids}
        for node_id in revoked.ids:
            self._plans.pop(node_id, None)

    def _review_soon(self, rest_s: float) -> None:
        if self._emergency:
            due_s = max(self.now_s, self._thought_s + rest_s)
            due_s += self.node.platform.random.uniform(*PAUSE_S)
            self._timer.set(min(due_s, self._timer.due_s or due_s))

    def _signs(self) -> list[Sign]:
        witnessed = [
            Sign(place_of(h), h.message.is_of_flames)
            for episode, h in self._witnesses.items()
            if self.now_s < h.expires_s + SIGN_LINGERS_S
            and not (h.message.doubt or episode in self._set_aside)
        ]
        return witnessed + [Sign(self._places[n], True) for n in self._burnt & self._places.keys()]

    async def _review(self) -> None:
        power: PowerPlan = self.node.bus.latest(PowerPlan) or PowerPlan()
        if power.charge is None or power.charge >= CHARGE_MIN:
            self._thought_s, self._busy = self.now_s, True
            evidence = list(self._road_reports.values()), self._signs(), self._wind_from_deg
            work = partial(self._think, *evidence, self.now_s)
            self._thought = await self.node.platform.offload(work, PLANNING_S)
            self._busy = False
            self._decide(may_propose=True)
        if self._emergency and self._timer.due_s is None:
            self._timer.set(self.now_s + REVIEW_S * self.node.platform.random.uniform(1.0, 1.2))

    def _decide(self, may_propose: bool) -> None:
        """Only a fresh look may lead to a new plan, so planners cannot outbid each other fast."""
        if self._thought:
            town, planner = self._thought
            followed, proposed = weigh(self._plans.values(), self._town_id, planner, self.now_s)
            if followed:
                self.publish(self._evacuation(followed, town))
            if proposed and may_propose and self._emergency:
                self.share(proposed)

    def _think(
        self,
        reports: list[Heard[RoadReport]],
        signs: list[Sign],
        wind_from_deg: float | None,
        now_s: float,
    ) -> tuple[Town, ZonePlanner]:
        roads = self._town.roads
        town = self._town.threatened(*road_state(roads, reports, now_s))
        town = town.threatened(town.unsafe_s, fire_caution(roads, signs, wind_from_deg))
        return town, ZonePlanner(town, self._zones)

    def _evacuation(self, heard: Heard[ZonePlan], town: Town) -> Evacuation:
        homes = np.flatnonzero(self._zones >= 0)
        away_m = town.roads.junctions_m[town.origin_at[homes]] - town.roads.metres(
            [self.node.place]
        )
        exits = heard.message.exits
        own = exits[self._zones[homes[np.abs(away_m).argmin()]]]
        destination = town.destinations[own].name if own < len(town.destinations) else ""
        return Evacuation(
            heard.message.generation, heard.origin, exits, town.cost_s.tolist(), destination
        )
