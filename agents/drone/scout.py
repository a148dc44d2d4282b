"""An evacuation planner on a drone, which asks to see the roads that its plan leans on."""

import math

from tocsin.agents.drone.probes import Prober, Record, stakes_s
from tocsin.agents.evacuation.agent import Planner, PlannerSettings
from tocsin.runtime import Heard, on
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import NodeId
from tocsin.runtime.messages.flight import (
    DronePosition,
    Errand,
    Observation,
    Seen,
    Telemetry,
    Wish,
)
from tocsin.runtime.messages.public import Evacuation
from tocsin.runtime.settings import Positive

RETHINK_S = 30.0
TOURING_S = 0.5  # On a Pi Zero 2 W: an assumption.
TRACK_GAP_MAX_S = 60.0  # Between positions further apart, the way taken is unknown.
SAME_FIND_M = 200.0


class ScoutSettings(PlannerSettings, frozen=True):
    sight_m: Positive = 250.0  # How far to each side its camera or pilot can judge a road.


class Scout(Planner):
    settings: ScoutSettings

    def start(self) -> None:
        super().start()
        record = self.node.store.get("probes", Record) or Record()
        self._prober = Prober(self._town, self.settings.sight_m, record)
        self._tracks: dict[NodeId, tuple[complex, float, bool]] = {}  # Where, when, if flying.
        self._finds_m: list[complex] = []
        self._rethink = self.timer(lambda: self.spawn(self._wish()))
        self._rethink.set(self.now_s)

    def save(self) -> None:
        self.node.store.put("probes", self._prober.record)

    @on
    def follow_own_track(self, telemetry: Telemetry) -> None:
        own = self._tracks.get(self.node.id)
        if own and own[2] and not telemetry.airborne:
            self._rethink.set(self.now_s)
        if telemetry.place:
            self._track(self.node.id, telemetry.place, self.now_s, telemetry.airborne)

    @on
    def follow_other_tracks(self, heard: Heard[DronePosition]) -> None:
        if heard.origin != self.node.id and heard.role == "drone":
            self._track(heard.origin, heard.message.place, heard.sent_s, heard.message.flying)

    @on
    def count_find(self, observation: Observation) -> None:
        own = self._tracks.get(self.node.id)
        at_m = self._metres(observation.place) if observation.place else own and own[0]
        if at_m is None or observation.seen not in (Seen.ROAD_BLOCKED, Seen.ROAD_SLOW):
            return
        if all(abs(at_m - found_m) > SAME_FIND_M for found_m in self._finds_m):
            self._finds_m.append(at_m)
            self._prober.found(at_m)

    def _review_soon(self, rest_s: float) -> None:
        super()._review_soon(rest_s)
        if self._emergency and self._rethink.due_s is None:
            self._rethink.set(self.now_s)

    def _track(self, drone: NodeId, place: Place, time_s: float, flying: bool) -> None:
        at_m = self._metres(place)
        from_m, from_s, _ = self._tracks.get(drone, (at_m, -math.inf, False))
        if flying:
            from_m = from_m if time_s - from_s <= TRACK_GAP_MAX_S else at_m
            self._prober.flown(from_m, at_m, time_s, own=drone == self.node.id)
        self._tracks[drone] = at_m, time_s, flying

    async def _wish(self) -> None:
        if not self._emergency:
            self._finds_m.clear()
            return self.publish(Wish(Errand.PROBE_ROADS, ()))
        self._rethink.set(self.now_s + RETHINK_S)
        own = self._tracks.get(self.node.id)
        if own is None or own[2]:
            return None
        town = self._thought[0] if self._thought else self._town
        plan: Evacuation | None = self.node.bus.latest(Evacuation)
        since_s = self.now_s - DronePosition.lifetime_s
        fleet = sorted(n for n, track in self._tracks.items() if track[1] > since_s or track is own)
        self._prober.note_fires(town.roads.metres([sign.place for sign in self._signs()]))
        share, now_s = (fleet.index(self.node.id), len(fleet)), self.now_s

        def tour() -> list[complex]:
            stakes = stakes_s(town, self._zones, plan.exits if plan else b"", town.cost_s)
            return self._prober.tour(stakes, own[0], now_s, share)

        stops_m = await self.node.platform.offload(tour, TOURING_S)
        return self.publish(Wish(Errand.PROBE_ROADS, tuple(map(town.roads.place, stops_m))))

    def _metres(self, place: Place) -> complex:
        return complex(*self._town.roads.origin.offset_to(place))
