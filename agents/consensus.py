"""Turns the reports that the mesh holds into verdicts, and verdicts into urgency."""

from tocsin.agents.standard import StandardAgent
from tocsin.comms.consensus import Sighting, judge, place_of
from tocsin.comms.kinds import kind_of
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import (
    Hazard,
    Hazards,
    Level,
    NodeId,
    Report,
    Revoked,
    Urgency,
    Verdict,
)

NEARBY_RADII = 2.0
URGENCY_NEARBY = {Level.SUSPECTED: 0.6, Level.CONFIRMED: 1.0, Level.STALE: 0.0}
URGENCY_DISTANT = {Level.SUSPECTED: 0.1, Level.CONFIRMED: 0.4, Level.STALE: 0.0}
URGENCY_SMOKE = 0.1  # It may last for weeks, so it cannot be a reason to spend the reserve.

Identity = tuple[Hazard, Level, tuple[NodeId, ...]]


class Consensus(StandardAgent):
    def start(self) -> None:
        self._sightings: dict[tuple[NodeId, int], tuple[Sighting, float]] = {}
        # Kept on disk, so that a reboot does not announce old verdicts as news.
        self._announced = self.node.store.get("announced", list[Identity]) or []
        self._timer = self.timer(self._judge)
        self._timer.set(self.now_s)

    @on
    def weigh(self, sighting: Heard[Report]) -> None:
        forget_s = max(sighting.expires_s, self.now_s) + Report.recalled_s
        slot = (sighting.origin, sighting.key)
        self._sightings.pop(slot, None)
        self._sightings[slot] = (sighting, forget_s)
        # The same bound as the ledger's, or nodes that hold the same reports could differ.
        same_origin = [other for other in self._sightings if other[0] == sighting.origin]
        if len(same_origin) > kind_of(Report).records_max:
            del self._sightings[min(same_origin, key=lambda s: self._sightings[s][0].version)]
        self._timer.set(self.now_s)  # A frame may bring several reports: judge them together.

    @on
    def disbelieve(self, revoked: Revoked) -> None:
        self._sightings = {
            s: kept for s, kept in self._sightings.items() if s[0] not in revoked.ids
        }
        self._timer.set(self.now_s)

    def _judge(self) -> None:
        now_s = self.now_s + 1e-3
        self._sightings = {slot: kept for slot, kept in self._sightings.items() if now_s < kept[1]}
        sightings = [sighting for sighting, _ in self._sightings.values()]
        verdicts = judge(sightings, now_s, self.settings.config.consensus)

        identities = [(v.hazard, v.level, v.witnesses) for v in verdicts]
        if identities != self._announced:
            self.node.store.put("announced", identities)
        announced, self._announced = self._announced, identities
        self.publish(Hazards(verdicts))
        for verdict, identity in zip(verdicts, identities, strict=True):
            if identity not in announced:
                self.publish(verdict)
        self.publish(Urgency(max((self._urgency(v, sightings) for v in verdicts), default=0.0)))

        moments = (t for s, forget_s in self._sightings.values() for t in (s.expires_s, forget_s))
        self._timer.set(min((moment for moment in moments if moment > now_s), default=None))

    def _urgency(self, verdict: Verdict, sightings: list[Sighting]) -> float:
        if verdict.hazard is Hazard.SMOKE:
            return URGENCY_SMOKE
        here = self.settings.keys.member.place
        nearby_m = NEARBY_RADII * self.settings.config.consensus.radius_m(verdict.hazard)
        witnessed = (s for s in sightings if s.origin in verdict.witnesses)
        nearby = any(here.distance_m(place_of(sighting)) <= nearby_m for sighting in witnessed)
        return (URGENCY_NEARBY if nearby else URGENCY_DISTANT)[verdict.level]
