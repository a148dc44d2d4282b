"""Holds what nodes say, store and send against the truth, while a run goes on."""

import math
from collections import Counter, defaultdict
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import msgspec

from tocsin.agents.status import describe_verdict
from tocsin.comms.keys import Role
from tocsin.runtime.messages import Episode, Hazards, Heard, Level, NodeId, Report, Revoked, Verdict
from tocsin.runtime.node import Node
from tocsin.sim.faults.tables import sizes
from tocsin.sim.faults.truth import Truth
from tocsin.sim.harness import Probe, Testbed
from tocsin.sim.station import Station

type Version = tuple[NodeId, int, int]  # A report's origin, key and version.
# The reports that one boot has held: their latest version, and when each should lapse.
type Live = dict[Episode, tuple[int, float]]


class Check(StrEnum):
    LOST_ALERT = "lost alert"
    DISAGREEMENT = "disagreement"
    LONE_CONFIRMATION = "lone confirmation"
    LONE_CLEARING = "lone clearing"
    DUTY_CYCLE = "duty cycle"
    MUTED = "muted node"
    TABLE = "table bound"
    CRASH = "agent crash"


class Violation(NamedTuple):
    at_s: float
    check: Check
    what: str


class Audit:
    def __init__(self, bed: Testbed) -> None:
        self.truth = Truth()
        self.violations: list[Violation] = []
        self.checked = Counter[Check]()  # How often each check had something that could fail it.
        self.made_s: dict[Version, float] = {}  # When each report was first heard of.
        self.duty_cycle_peak = 0.0
        self.forgotten_overruns = 0
        self._bed, self._network = bed, bed.network
        self._owed = defaultdict[NodeId, list[tuple[float, bytes]]](list)  # Rows of `alerts`.
        self._forgotten_s = defaultdict[NodeId, list[tuple[float, float]]](list)
        self._network.observers.append(self._observe)
        for probe in bed:
            self._observe(probe.station, "boot")

    def survives(self, probe: Probe) -> bool:
        return not probe.station.burnt and probe.id != self.truth.thief

    def fail(self, check: Check, what: str) -> None:
        if not any(violation.check is check for violation in self.violations):
            self.violations.append(Violation(self._network.now_s, check, what))

    def forgive(self, probe: Probe, since_s: float) -> None:
        """Its disk has lost all that was written since then, which no software can prevent."""
        self._owed[probe.id] = [owed for owed in self._owed[probe.id] if owed[0] < since_s]
        self._forgotten_s[probe.id].append((since_s, self._network.now_s))

    def check_disk(self, probe: Probe) -> None:
        """Every alert that the node announced, with no word of a failing disk, is on it."""
        disk, owed = probe.station.disk, Counter(row for _, row in self._owed[probe.id])
        if owed:
            self.checked[Check.LOST_ALERT] += owed.total()
            owed -= Counter(row.encode() for (row,) in disk.execute("SELECT verdict FROM alerts"))
        for row in owed:
            self.fail(Check.LOST_ALERT, f"{probe.station.name}'s disk lacks {row.decode()}")

    def check_tables(self) -> None:
        for station in self._network.stations:
            for name, rows, bound in sizes(station, station.node) if station.node else ():
                self.checked[Check.TABLE] += rows >= bound
                if rows > bound:
                    self.fail(Check.TABLE, f"{station.name}: {name} has {rows} rows of {bound}")

    def check_airtime(self) -> None:
        """From the air alone. After a rollback, only frames that it did not erase count."""
        channel = self._network.channel
        for probe in self._bed:
            until_s = self.truth.stolen_s if probe.id == self.truth.thief else math.inf
            sent = [frame for frame in probe.station.radio.sent if frame[0] < until_s]
            self.forgotten_overruns += channel.overruns(sent)
            for since_s, rolled_s in [*self._forgotten_s[probe.id], (math.inf, math.inf)]:
                so_far = [frame for frame in sent if frame[0] <= rolled_s]
                peak = channel.duty_cycle_used(so_far).max(initial=0.0)
                self.duty_cycle_peak = max(self.duty_cycle_peak, float(peak))
                if channel.overruns(so_far):
                    self.fail(
                        Check.DUTY_CYCLE, f"{probe.station.name} used {peak:.0%} of its airtime"
                    )
                sent = [frame for frame in sent if not since_s <= frame[0] <= rolled_s]
        self.checked[Check.DUTY_CYCLE] += self.duty_cycle_peak > 0.6  # Routine frames were held.

    def _observe(self, station: Station, event: str) -> None:
        if event == "boot" and (node := station.node):
            node.bus.tap(partial(self._hear, station, node, {}), self._network.crashes.append)

    def _hear(self, station: Station, node: Node, live: Live, message: Any) -> None:
        if station.node is not node:
            return
        if isinstance(message, Heard) and isinstance(message.message, Report):
            version = message.origin, message.key, message.version
            self.made_s.setdefault(version, self._network.now_s)
            self._network.loop.call_soon(self._note_report, live, message)
        elif isinstance(message, Verdict):
            self._network.loop.call_soon(self._note_promise, station, node, message)
        elif isinstance(message, Hazards):
            self._check_confirmed(node, message.verdicts)
            self._check_cleared(node, message.verdicts, live)
        elif isinstance(message, Revoked) and (wronged := message.ids - self.truth.revoked):
            self.fail(Check.LONE_CLEARING, f"{node.name} revoked {set(wronged)} with no order")

    def _note_report(self, live: Live, heard: Heard[Report]) -> None:
        episode = heard.origin, heard.key
        version, expires_s = live.get(episode, (0, -math.inf))
        live[episode] = max(version, heard.version), max(expires_s, heard.expires_s)
        own = [each for each in live if each[0] == heard.origin]
        if len(own) > 4:  # A witness's later episodes push out its earlier ones.
            del live[min(own, key=live.__getitem__)]  # By version: keys begin again after a wipe.

    def _note_promise(self, station: Station, node: Node, verdict: Verdict) -> None:
        if station.node is node and not node.store.fault:
            row = msgspec.json.encode(describe_verdict(verdict))
            self._owed[node.id].append((self._network.now_s, row))

    def _check_confirmed(self, node: Node, verdicts: tuple[Verdict, ...]) -> None:
        roster, settings = self._network.authority.roster, self._bed[0].station.config.consensus
        for verdict in verdicts:
            self.checked[Check.LONE_CONFIRMATION] += len(verdict.witnesses) == 1
            if verdict.level is Level.CONFIRMED:
                real = [roster[n] for n in self.truth.sources.intersection(verdict.witnesses)]
                radius_m = settings.radius_m(verdict.hazard)
                if not any(
                    one is not other
                    and (one.role is Role.OPERATOR or one.place.distance_m(other.place) <= radius_m)
                    for one in real
                    for other in real
                ):
                    what = f"{node.name} confirmed on the word of {verdict.witnesses}"
                    self.fail(Check.LONE_CONFIRMATION, what)

    def _check_cleared(self, node: Node, verdicts: tuple[Verdict, ...], live: Live) -> None:
        truth, shown = self.truth, set[Episode]()
        for verdict in verdicts:
            dismissed = verdict.level is Level.DISMISSED and truth.dismissed.intersection(
                verdict.episodes
            )
            planned = verdict.level is Level.PLANNED and truth.burn_declared
            if verdict.level.raised or dismissed or planned:
                shown.update(verdict.episodes)
        for episode, (_, expires_s) in live.items():
            if node.now_s + 1 < expires_s and episode[0] != truth.thief:
                self.checked[Check.LONE_CLEARING] += truth.thief is not None
                if episode not in shown:
                    self.fail(Check.LONE_CLEARING, f"{node.name} let report {episode} drop")
