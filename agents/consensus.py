"""Turns the reports that the mesh holds into verdicts, and verdicts into urgency."""

from tocsin.agents.standard import StandardAgent
from tocsin.agents.status import describe_verdict
from tocsin.comms.answers import Sighting, place_of
from tocsin.comms.consensus import judge
from tocsin.comms.held import Held
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import (
    Hazard,
    Hazards,
    Level,
    NodeId,
    Report,
    Revoked,
    Shared,
    Urgency,
    Verdict,
)
from tocsin.runtime.messages.answers import Acknowledgement, Dismissal, PlannedBurn, burn_window_s

NEARBY_RADII = 2.0
URGENCY_NEARBY = {Level.SUSPECTED: 0.6, Level.CONFIRMED: 1.0}
URGENCY_DISTANT = {Level.SUSPECTED: 0.1, Level.CONFIRMED: 0.4}
URGENCY_SMOKE = 0.1  # It may last for weeks, so it cannot be a reason to spend the reserve.

type Identity = tuple[Hazard, Level, tuple[NodeId, ...]]


class Consensus(StandardAgent):
    def start(self) -> None:
        self._held = Held()
        # Kept on disk, so that a reboot does not announce old verdicts as news.
        self._announced = self.node.store.get("announced", list[Identity]) or []
        self._timer = self.timer(self._judge)
        self._timer.set(self.now_s)

    @on
    def weigh(self, sighting: Heard[Report]) -> None:
        self._hold(sighting)

    @on
    def note_dismissal(self, dismissal: Heard[Dismissal]) -> None:
        self._hold(dismissal)

    @on
    def note_burn(self, burn: Heard[PlannedBurn]) -> None:
        self._hold(burn)

    @on
    def note_acknowledgement(self, acknowledgement: Heard[Acknowledgement]) -> None:
        self._hold(acknowledgement)

    @on
    def disbelieve(self, revoked: Revoked) -> None:
        self._held.forget(revoked.ids)
        self._timer.set(self.now_s)

    def _hold(self, heard: Heard[Shared]) -> None:
        self._held.add(heard, self.now_s)
        self._timer.set(self.now_s)  # A frame may bring several records: judge them together.

    def _judge(self) -> None:
        now_s, held = self.now_s + 1e-3, self._held
        held.expire(now_s)
        sightings, burns = held.of(Report), held.of(PlannedBurn)
        answers = [*burns, *held.of(Dismissal), *held.of(Acknowledgement)]
        verdicts = judge(sightings, now_s, self.settings.config.consensus, answers)

        identities = [(v.hazard, v.level, v.witnesses) for v in verdicts]
        if identities != self._announced:
            self.node.store.put("announced", identities)
        announced, self._announced = self._announced, identities
        news = [v for v, id_ in zip(verdicts, identities, strict=True) if id_ not in announced]
        for verdict in news:  # In one commit with `announced`, or a power cut could part them.
            self.node.store.add_alert(self.node.platform.wall_s(), describe_verdict(verdict))
        self.publish(Hazards(verdicts))
        for verdict in news:
            self.publish(verdict)
        self.publish(Urgency(max((self._urgency(v, sightings) for v in verdicts), default=0.0)))

        moments = [*held.moments_s(), *(t for burn in burns for t in burn_window_s(burn))]
        self._timer.set(min((moment for moment in moments if moment > now_s), default=None))

    def _urgency(self, verdict: Verdict, sightings: list[Sighting]) -> float:
        if not verdict.level.raised:
            return 0.0
        if verdict.hazard is Hazard.SMOKE:
            return URGENCY_SMOKE
        here = self.settings.keys.member.place
        nearby_m = NEARBY_RADII * self.settings.config.consensus.radius_m(verdict.hazard)
        witnesses = set(verdict.witnesses)
        witnessed = (s for s in sightings if s.origin in witnesses)
        nearby = any(here.distance_m(place_of(sighting)) <= nearby_m for sighting in witnessed)
        return (URGENCY_NEARBY if nearby else URGENCY_DISTANT)[verdict.level]
