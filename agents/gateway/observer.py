"""Fills the board from the bus. It does no I/O, so it runs in the simulator too."""

import logging
import math
from collections import defaultdict
from functools import partial
from typing import Any

from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.census import GRACE_S, MISSED_MAX, Census
from tocsin.agents.gateway.describe import Describer
from tocsin.agents.gateway.history import Event
from tocsin.agents.paging.cries import PagingSettings, unanswered
from tocsin.agents.paging.drills import Drilled
from tocsin.agents.status import describe_drill_result
from tocsin.agents.warning.wording import ENGLISH
from tocsin.comms.trust import Membership
from tocsin.runtime import Heard, on
from tocsin.runtime.clock import iso_time
from tocsin.runtime.devices import Device
from tocsin.runtime.messages import (
    UNITS,
    Episode,
    Hazards,
    LinkQuery,
    LinkState,
    NodeId,
    Notice,
    Readings,
    Report,
    Revocation,
    Revoked,
    Shared,
    Verdict,
)
from tocsin.runtime.messages.answers import Acknowledgement, Dismissal, PlannedBurn
from tocsin.runtime.messages.flight import DronePosition, FlightApproval, FlightProposal
from tocsin.runtime.messages.learning import AgreedPatterns, Estimate
from tocsin.runtime.messages.people import Drill, DrillResult
from tocsin.runtime.messages.public import Evacuation, Order, PublicWarning, RoadReport
from tocsin.runtime.messages.vitals import BrokerVitals, Vitals, Watching

SHOWN: tuple[type[Shared], ...] = (
    *(Report, Acknowledgement, Dismissal, PlannedBurn, Order, RoadReport, Revocation, Notice),
    *(DronePosition, FlightProposal, FlightApproval, Drill, DrillResult),
)
PAGING = PagingSettings()
TICK_S = 5.0
RENEW_SHARE = 0.4
# Each node on a broker hears all the others, and each report by radio is relayed many times.
BROKER_EVERY_S, BROKER_S_PER_NODE = 10, 0.1
RADIO_EVERY_S, RADIO_S_PER_NODE = 300, 30
CLOCK_STEP_S = 2.0
PLAN_S = 1.0  # On a Pi: an assumption.

log = logging.getLogger(__name__)


class Observer(Drilled):
    """In a simulation its settings are the board. `Gateway` brings one of its own."""

    settings: Any
    asked_every_s: tuple[int | None, int | None] = (None, None)

    def make_board(self) -> Board:
        return self.settings  # type: ignore[no-any-return]

    def start(self) -> None:
        super().start()
        self.board = self.make_board()
        self._census = Census(self.board)
        self._hazards, self._revoked = Hazards(()), frozenset[NodeId]()
        self._to_wall_s = self._asked_s = -math.inf
        self._refresh_soon = self.timer(self._refresh)
        self._plan: Evacuation | None = None
        self._links_up: dict[int, bool] = {}
        self._unanswered = self.node.store.get("unanswered", frozenset[Episode]) or frozenset()
        self.note_roster(self.node.bus.latest(Membership) or Membership("", {}))
        for kind in SHOWN:
            self.subscribe(Heard[kind], self._hold)  # type: ignore[valid-type]
        for kind in (Vitals, BrokerVitals):
            self.subscribe(Heard[kind], self._take_vitals)  # type: ignore[valid-type]
        self.every(TICK_S, self.tick)
        self.after(0, self.tick)
        self.after(0, partial(self.publish, LinkQuery()))

    def tick(self) -> None:
        if self.now_s >= self._asked_s + RENEW_SHARE * Watching.lifetime_s:
            self._asked_s = self.now_s
            self.share(self._wish())
        self._census.call_roll(self.now_s, self.board.wall_s())
        notices = defaultdict[NodeId, tuple[str, ...]](tuple)
        for heard in self.board.held.of(Notice):
            notices[heard.origin] += (heard.message.text,) * bool(heard.message.text)
        self._census.take_notices(notices)
        self._refresh()

    @on
    def note_roster(self, membership: Membership) -> None:
        self.board.network_id, self.board.roster = membership.network_id, membership.roster
        self._enrol()

    @on
    def note_revoked(self, revoked: Revoked) -> None:
        self._revoked = revoked.ids
        self.board.held.forget(revoked.ids)
        self._enrol()

    @on
    def note_link(self, state: LinkState) -> None:
        """Nodes take minutes to count as silent. Until then, a deaf gateway would show calm."""
        self._links_up[state.link] = state.up
        self.board.post("cut_off", not any(self._links_up.values()))

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        self._hazards, before = hazards, self._unanswered
        self._unanswered = unanswered(hazards.verdicts, before)
        if self._unanswered != before:
            self.node.store.put("unanswered", self._unanswered)
        self._refresh_soon.set(self.now_s)

    @on
    def record_verdict(self, verdict: Verdict) -> None:
        wall_s, text = self.board.wall_s(), f"{str(verdict.hazard).capitalize()} {verdict.level}"
        key, who = f"verdict {verdict.episodes[0]} {wall_s}", verdict.seen_by[0].name
        self.board.record(
            Event(key, iso_time(wall_s), verdict.level.value, who, f"{text}. {verdict.reason}")
        )

    @on
    def record_warning(self, warning: PublicWarning) -> None:
        if warning.approved:
            time, text = iso_time(self.board.wall_s()), warning.short_texts[ENGLISH]
            self.board.record(
                Event(warning.identifier, time, "warning", self.node.name, text), warning.cap
            )

    @on
    def take_readings(self, heard: Heard[Readings]) -> None:
        if heard.origin != self.node.id:
            self._census.take_readings(heard, self._wall_s(heard.sent_s))

    @on
    def take_estimate(self, estimate: Estimate) -> None:
        self._census.take_estimate(estimate, self.board.wall_s())

    @on
    def show_patterns(self, agreed: AgreedPatterns) -> None:
        found = [{"text": str(each), "witnesses": each.witnesses} for each in agreed.precursors]
        self.board.post("patterns", found)

    @on
    async def show_plan(self, plan: Evacuation) -> None:
        if (town := self.board.town) and plan != self._plan:
            self._plan = plan
            self.board.post(
                "plan", await self.node.platform.offload(partial(town.plan, plan), PLAN_S)
            )

    def _take_vitals(self, heard: Heard[Vitals]) -> None:
        self._census.take_vitals(heard, self.now_s, self._wall_s(heard.sent_s))

    def _hold(self, heard: Heard[Shared]) -> None:
        self.board.held.add(heard, self.now_s)
        self._refresh_soon.set(self.now_s)
        if deed := self._describer().deed(heard):
            key = f"{type(heard.message).__name__} {heard.origin} {heard.key} {heard.version}"
            time = self._when(heard.sent_s) or iso_time(self.board.wall_s())
            if self.board.record(Event(key, time, "action", heard.name, deed)):
                log.info("%s: %s", self.node.name, deed)

    def _wish(self) -> Watching:
        count, (broker_s, radio_s) = len(self.board.roster), self.asked_every_s
        return Watching(
            broker_s or max(BROKER_EVERY_S, round(BROKER_S_PER_NODE * count)),
            radio_s or max(RADIO_EVERY_S, RADIO_S_PER_NODE * count),
        )

    def _enrol(self) -> None:
        board = self.board
        first_by_s = self.now_s + MISSED_MAX * self._wish().radio_every_s + GRACE_S
        self._census.enrol(board.roster, self._revoked, first_by_s)
        network = {
            "id": board.network_id,
            "gateway": self.node.name,
            "gateway_id": self.node.id,
            "exercise": any(device.simulated for _, device in self.node.devices(Device)),
            "nodes": len(board.nodes),
            "has_roads": board.town is not None,
            "units": UNITS | {"battery": "%"},
        }
        board.post("network", network)

    def _refresh(self) -> None:
        board, describer, drill = self.board, self._describer(), self.drill
        board.held.expire(self.now_s)
        board.post("hazards", describer.hazards(self._hazards.verdicts, self._pages))
        board.post("warnings", describer.warnings())
        board.post("burns", describer.burns())
        board.post(
            "closures", describer.closures(board.town.lines_of if board.town else lambda _: [])
        )
        board.post("drones", describer.drones())
        results = [describe_drill_result(h.name, h.message) for h in self.drill_results]
        answered_by = self.drill_answered_by or None
        board.post(
            "drill",
            drill
            and {
                "number": drill.key,
                "by": drill.name,
                "answered_by": answered_by,
                "results": results,
            },
        )

    def _pages(self, verdict: Verdict) -> bool:
        return PAGING.pages(verdict) or PAGING.owes(verdict, self._unanswered)

    def _describer(self) -> Describer:
        return Describer(self.board.held, self.board.roster, self.now_s, self._when)

    def _wall_s(self, time_s: float) -> float:
        """Steady between steps of the clock, so that nothing seems to change which has not."""
        if abs((to_wall_s := self.board.wall_s() - self.now_s) - self._to_wall_s) > CLOCK_STEP_S:
            self._to_wall_s = to_wall_s
        return time_s + self._to_wall_s

    def _when(self, time_s: float) -> str | None:
        return iso_time(self._wall_s(time_s)) if math.isfinite(time_s) else None
