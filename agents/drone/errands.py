"""Asks for flights: to a fire that only one node has seen, and to nodes that have gone quiet."""

import cmath
import math
from collections.abc import Iterable, Sequence

from tocsin.agents.standard import StandardAgent
from tocsin.comms.roster import Role
from tocsin.runtime import Heard, on
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import (
    Hazard,
    Hazards,
    Level,
    MeshState,
    NodeId,
    Readings,
    Report,
    Verdict,
)
from tocsin.runtime.messages.flight import Errand, FlightProposal, Telemetry, Wish

RETHINK_S = 30.0
UPWIND_M = (250.0, 700.0, 1200.0)  # The last is still near enough to speak of the same hazard.
AROUND_M = 500.0
CHECKED_M = 1500.0
QUIET_S = 1200.0  # Longer than a hello's interval. A node that holds alerts speaks far more often.
HOP_M = 800.0  # So near a node that was heard, another is taken to be in touch with it.
AGAIN_S = 1800.0  # Before the same place is worth another flight.
SPREAD_S = 300.0
VISITS_MAX = 4


def search_pattern(witness: Place, wind_from_deg: float | None) -> tuple[Place, ...]:
    """Smoke comes from upwind. With no vane to go by, all around."""
    if wind_from_deg is None:
        offsets_m = [cmath.rect(AROUND_M, quarter * math.pi / 2) for quarter in range(4)]
    else:
        offsets_m = [cmath.rect(m, math.radians(90 - wind_from_deg)) for m in UPWIND_M]
    return tuple(witness.moved(at_m.real, at_m.imag) for at_m in offsets_m)


def out_of_touch(here: Place, places: Iterable[Place], in_touch: Sequence[Place]) -> list[Place]:
    """One stop for each group of places that no news is known to reach, the nearest first."""
    stops, left = list[Place](), list(places)
    reached = list(in_touch)
    while len(stops) < VISITS_MAX:
        left = [place for place in left if all(place.distance_m(p) > HOP_M for p in reached)]
        if not left:
            break
        stops.append(min(left, key=(stops[-1] if stops else here).distance_m))
        reached = stops[-1:]
    return stops


class Errands(StandardAgent):
    def start(self) -> None:
        self._verdicts: tuple[Verdict, ...] = ()
        self._wind_from_deg: float | None = None
        self._heard_s: dict[NodeId, float] = {}
        self._claims: dict[tuple[NodeId, int | None], Heard[FlightProposal]] = {}
        self._visited: list[tuple[Place, float]] = []
        self._raised_s = math.inf
        self._lost = False  # At the last wish.
        self._timer = self.timer(self._wish)

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        self._verdicts = tuple(
            v for v in hazards.verdicts if v.level.raised and v.hazard is not Hazard.SMOKE
        )
        self._raised_s = min(self._raised_s, self.now_s) if self._verdicts else math.inf
        self._timer.set(self.now_s)

    @on
    def note_wind(self, heard: Heard[Readings]) -> None:
        self._wind_from_deg = heard.message.by_quantity().get("wind_direction", self._wind_from_deg)

    @on
    def note_witness(self, heard: Heard[Report]) -> None:
        self._heard_s[heard.origin] = max(heard.sent_s, self._heard_s.get(heard.origin, -math.inf))

    @on
    def note_neighbours(self, mesh: MeshState) -> None:
        if (telemetry := self.node.bus.latest(Telemetry)) and not telemetry.airborne:
            self._heard_s |= {neighbour.id: self.now_s for neighbour in mesh.neighbours}

    @on
    def note_track(self, telemetry: Telemetry) -> None:
        """Passing over a node tells it the news, whether or not it is heard to answer."""
        place, last = telemetry.place, self._visited[-1:]
        flying = self._verdicts and telemetry.airborne
        if place and flying and all(place.distance_m(at) > HOP_M / 4 for at, _ in last):
            self._visited.append((place, self.now_s))

    @on
    def note_fix(self, telemetry: Telemetry) -> None:
        if self._lost and telemetry.place:
            self._timer.set(self.now_s)

    @on
    def note_claim(self, heard: Heard[FlightProposal]) -> None:
        """A flight that any drone has begun, or that one with a lower id has proposed."""
        proposal = heard.message
        if heard.role == Role.DRONE:
            self._claims.pop((heard.origin, None), None)
            if proposal.flown:
                self._claims[heard.origin, proposal.number] = heard
            elif proposal.waiting and heard.origin < self.node.id:
                self._claims[heard.origin, None] = heard

    def _wish(self) -> None:
        here, since_s = self.whereabouts, self.now_s - AGAIN_S
        self._lost = here is None
        self._claims = {key: c for key, c in self._claims.items() if c.sent_s > since_s}
        self._visited = [visit for visit in self._visited if visit[1] > since_s]
        self.publish(Wish(Errand.CHECK_FIRE, self._check(here) if here else ()))
        self.publish(Wish(Errand.CARRY_MESSAGES, self._carry(here) if here else ()))
        if self._verdicts:
            self._timer.set(self.now_s + RETHINK_S)

    def _check(self, here: Place) -> tuple[Place, ...]:
        suspected = [
            verdict.place
            for verdict in self._verdicts
            if verdict.hazard is Hazard.WILDFIRE
            and verdict.level is Level.SUSPECTED
            and not self._is_claimed(Errand.CHECK_FIRE, verdict.place, CHECKED_M)
        ]
        nearest = min(suspected, key=here.distance_m, default=None)
        return search_pattern(nearest, self._wind_from_deg) if nearest else ()

    def _carry(self, here: Place) -> tuple[Place, ...]:
        """Only once the mesh itself has had time to carry the news."""
        if self.now_s < self._raised_s + SPREAD_S:
            return ()
        nodes = [m for m in self.settings.keys.roster.values() if m.role is Role.NODE]
        since_s = self.now_s - QUIET_S
        in_touch = [m.place for m in nodes if self._heard_s.get(m.id, -math.inf) > since_s]
        in_touch += [place for place, _ in self._visited]
        unclaimed = (
            m.place for m in nodes if not self._is_claimed(Errand.CARRY_MESSAGES, m.place, HOP_M)
        )
        return tuple(out_of_touch(here, unclaimed, in_touch))

    def _is_claimed(self, errand: Errand, place: Place, within_m: float) -> bool:
        return any(
            claim.message.errand is errand and claim.message.target.distance_m(place) <= within_m
            for claim in self._claims.values()
        )
