"""Watches a run from outside, and judges the nodes' verdicts against the world's truth."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import msgspec

from tocsin.runtime.messages import Fault, Hazard, Hazards, Level, NodeId, Outgoing, Report, Verdict
from tocsin.runtime.messages.flight import FlightProposal
from tocsin.runtime.messages.public import RoadReport
from tocsin.sim.coast import STORM_WINDOW_S
from tocsin.sim.network import BOOT_SPREAD_S, SUPPLY_TICK_S, Network
from tocsin.sim.station import Station
from tocsin.sim.world import World

_STATION_EVENTS = {
    "brownout": "{} browns out: its battery is flat",
    "power cut": "{} loses power",
    "burnt": "{} burns",
    "boot": "{} boots again",
}


class Moment(NamedTuple):
    time_s: float
    kind: str
    text: str


class _Story:
    """One hazard as the network came to know it: clusters with a witness in common are one."""

    def __init__(self, hazard: Hazard) -> None:
        self.hazard = hazard
        self.witnesses: set[NodeId] = set()
        self.confirmed = False
        self.informed: set[int] = set()
        self.all_informed = False


class Chronicle:
    def __init__(self, world: World, network: Network) -> None:
        self.moments = [
            Moment(fire.at_s, "ignition", "A fire starts") for fire in world.scenario.fires
        ]
        self.moments += [
            Moment(each.at_s, "blockage", "A road is blocked") for each in world.scenario.blockages
        ]
        if storm := world.storm:
            self.moments.append(
                Moment(storm.peak_s, "peak", f"The water peaks at {storm.peak_m:.2f} m")
            )
        self.surge_told_s: dict[Level, float] = {}  # First, in the three days before the peak.
        self.first_suspected_s: float | None = None
        self.first_confirmed_s: float | None = None
        self.all_informed_s: float | None = None
        self.false_confirmed = 0
        self._world = world
        self._network = network
        self._stories: list[_Story] = []
        self._rebooted: set[int] = set()
        self._saw_flames: set[int] = set()
        self._blockages: set[int] = set()
        network.observers.append(self._observe)

    def _tell(self, kind: str, text: str) -> None:
        self.moments.append(Moment(self._network.now_s, kind, text))

    def _observe(self, station: Station, event: str) -> None:
        if event == "boot" and station.node:
            fail = self._network.crashes.append
            station.node.bus.subscribe(Verdict, partial(self._judge, station), fail)
            station.node.bus.subscribe(Fault, partial(self._note_fault, station), fail)
            if station.airframe:
                tell = partial(self._note_flight, station)
                station.node.bus.subscribe(Outgoing, tell, fail)
            if station.node.boots == 1 and self._network.now_s <= BOOT_SPREAD_S + SUPPLY_TICK_S:
                return
            if station.woke:
                return
            self._rebooted.add(station.index)
        if event in _STATION_EVENTS:
            self._tell(event, _STATION_EVENTS[event].format(station.name))
        for story in self._stories:
            self._check_informed(story)

    def _note_fault(self, station: Station, fault: Fault) -> None:
        # Every node saturates just before it burns.
        if fault.reason and not fault.reason.startswith("saturated"):
            self._tell("fault", f"{station.name}, {fault.part}: {fault.reason}")

    def _note_flight(self, station: Station, shared: Outgoing) -> None:
        if shared.kind not in (FlightProposal, Report, RoadReport):
            return
        match msgspec.msgpack.decode(shared.body, type=shared.kind):
            case FlightProposal(flown=True, errand=errand):
                self._tell("drone", f"{station.name} takes off to {errand}")
            case Report(is_of_flames=True) if station.index not in self._saw_flames:
                self._saw_flames.add(station.index)
                self._tell("drone", f"{station.name} sees flames")
            case RoadReport(closed=True) if shared.key not in self._blockages:
                self._blockages.add(shared.key)
                self._tell("drone", f"{station.name} finds a road blocked")

    def _judge(self, station: Station, verdict: Verdict) -> None:
        self._network.trace(
            station, f"{verdict.hazard} {verdict.level} {verdict.witnesses}".encode()
        )
        if not verdict.level.raised:
            self._close_stories()
            return
        now_s, story = self._network.now_s, self._story_of(verdict)
        sensed_s = [self._world.fire_sensed_s[witness - 1] for witness in verdict.witnesses]
        wildfire = verdict.hazard is Hazard.WILDFIRE
        real = min(sensed_s) <= now_s if wildfire else self._note_surge(verdict)
        mistaken = not real and verdict.hazard is not Hazard.SMOKE
        if not story.witnesses:
            told = ", and people are told" if verdict.notifies else ""
            self._tell(
                "suspected", f"{str(verdict.hazard).capitalize()} suspected{told}. {verdict.reason}"
            )
        story.witnesses.update(verdict.witnesses)
        if real and self.first_suspected_s is None:
            self.first_suspected_s = now_s
        if verdict.level is not Level.CONFIRMED:
            return

        if not story.confirmed:
            story.confirmed = True
            self.false_confirmed += mistaken
            text = (
                f"{str(verdict.hazard).capitalize()} confirmed by {self._names(verdict.witnesses)}"
            )
            self._tell("confirmed", text + (", falsely" if mistaken else ""))
        if real and self.first_confirmed_s is None:
            self.first_confirmed_s = now_s
        if station.index in self._rebooted:
            self._rebooted.remove(station.index)
            self._tell(
                "caught up", f"{station.name} has caught up: it knows of the {verdict.hazard}"
            )
        story.informed.add(station.index)
        self._check_informed(story)

    def _note_surge(self, verdict: Verdict) -> bool:
        """Whether this is a surge, and the water really stood high around now."""
        storm, now_s = self._world.storm, self._network.now_s
        if verdict.hazard is not Hazard.SURGE or not storm:
            return False
        if 0 <= storm.peak_s - now_s <= STORM_WINDOW_S:
            self.surge_told_s.setdefault(Level.SUSPECTED, now_s)
            self.surge_told_s.setdefault(verdict.level, now_s)
        return storm.is_near(now_s)

    def _story_of(self, verdict: Verdict) -> _Story:
        """The story that this verdict continues. If it joins several, they become one."""
        related = [
            story
            for story in self._stories
            if story.hazard is verdict.hazard and story.witnesses.intersection(verdict.witnesses)
        ]
        if not related:
            self._stories.append(_Story(verdict.hazard))
            return self._stories[-1]
        main = max(related, key=lambda story: (story.all_informed, story.confirmed))
        for story in related:
            if story is not main:
                main.witnesses |= story.witnesses
                main.informed |= story.informed
                self._stories.remove(story)
        return main

    def _close_stories(self) -> None:
        """Once no node holds a hazard any more, the same witnesses would start a new story."""
        held = {
            (verdict.hazard, witness)
            for station in self._network.stations
            for verdict in verdicts_of(station)
            if verdict.level.raised
            for witness in verdict.witnesses
        }
        self._stories = [
            s for s in self._stories if any((s.hazard, w) in held for w in s.witnesses)
        ]

    def _check_informed(self, story: _Story) -> None:
        fixed = (station for station in self._network.stations if not station.airframe)
        running = {station.index for station in fixed if station.node or station.halted}
        if running and not story.all_informed and running <= story.informed:
            story.all_informed = True
            self._tell("informed", f"All {len(running)} running nodes know of the {story.hazard}")
            if story.hazard is Hazard.WILDFIRE and self.first_confirmed_s is not None:
                self.all_informed_s = self.all_informed_s or self._network.now_s

    def _names(self, node_ids: Iterable[NodeId]) -> str:
        *others, last = (self._network.stations[node_id - 1].name for node_id in node_ids)
        return f"{', '.join(others)} and {last}"


def verdicts_of(station: Station) -> tuple[Verdict, ...]:
    hazards: Hazards | None = station.node.bus.latest(Hazards) if station.node else None
    return hazards.verdicts if hazards else ()
