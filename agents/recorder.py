"""Writes samples in batches, alerts at once, and the status that `tocsin status` reads."""

import logging
from typing import TYPE_CHECKING

from tocsin.agents.standard import StandardAgent
from tocsin.agents.status import Snapshot
from tocsin.comms.held import Held
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import (
    Backlog,
    Fault,
    Hazards,
    MeshState,
    Notice,
    PowerPlan,
    Sample,
    Subsystem,
    Verdict,
)
from tocsin.runtime.messages.people import DrillResult
from tocsin.runtime.messages.vitals import Watching

if TYPE_CHECKING:
    from tocsin.agents.vitals import VitalsSender

FLUSH_J = 0.15  # One synced batch on an SD card: an assumption.
FLUSH_STRETCH_MAX = 6.0
CHANGE_FLUSH_S = 5.0  # How soon a change worth asking about reaches the disk.
DRILL_FLUSH_S = 0.5  # `tocsin drill` is waiting for it.

log = logging.getLogger(__name__)


class Recorder(StandardAgent):
    def start(self) -> None:
        self._faults_now: dict[str, str] = {}
        self._held = Held()  # By the ledger's rules, or a stolen node could fill it.
        self._neighbour_count = 0
        self._drill_results: dict[tuple[int, int], tuple[str, DrillResult]] = {}
        self._sample: Sample | None = None
        self._vitals: VitalsSender | None = None
        self._timer = self.timer(self._flush)
        self._timer.set(self.now_s)

    def save(self) -> None:
        node, bus = self.node, self.node.bus
        mesh: MeshState = bus.latest(MeshState) or MeshState((), {})
        hazards: Hazards = bus.latest(Hazards) or Hazards(())
        snapshot = Snapshot(
            name=node.name,
            wall_s=node.platform.wall_s(),
            boots=node.boots,
            plan=bus.latest(PowerPlan) or PowerPlan(),
            agents={
                name: (ward.agent is not None, ward.crashes)
                for name, ward in node.supervisor.wards.items()
            },
            mesh=mesh,
            hazards=hazards.verdicts,
            faults=self._faults_now,
            notices=[
                (heard.name, heard.message.text)
                for heard in self._held.of(Notice)
                if heard.message.text and self.now_s < heard.expires_s
            ],
            drill_results=list(self._drill_results.values()),
        )
        node.store.put("status", snapshot)

    @on
    def keep_sample(self, sample: Sample) -> None:
        self.node.store.add_sample(self.node.platform.wall_s(), sample.values, sample.imputed)
        if not self._sample:  # An installer is waiting to see it.
            self._flush_soon()
        self._sample = sample
        if self._vitals:
            self._vitals.note(sample)

    @on
    def keep_backlog(self, backlog: Backlog) -> None:
        to_wall_s = self.node.platform.wall_s() - self.now_s
        for time_s, values in backlog.samples:
            self.node.store.add_sample(time_s + to_wall_s, values, imputed=False)

    @on
    def keep_verdict(self, verdict: Verdict) -> None:
        self._flush()  # Consensus has put it in the store.
        log.warning("%s: %s %s. %s", self.node.name, verdict.hazard, verdict.level, verdict.reason)

    @on
    def keep_fault(self, fault: Fault) -> None:
        if fault.reason == self._faults_now.get(fault.part):
            return
        if fault.reason is None:
            log.info("%s: %s works again", self.node.name, fault.part)
            del self._faults_now[fault.part]
        else:
            log.warning("%s: %s: %s", self.node.name, fault.part, fault.reason)
            self._faults_now[fault.part] = fault.reason
        self._flush_soon()

    @on
    def keep_notice(self, notice: Heard[Notice]) -> None:
        self._held.add(notice, self.now_s)
        self._flush_soon()

    @on
    def keep_drill_result(self, heard: Heard[DrillResult]) -> None:
        self._drill_results[heard.origin, heard.message.step] = heard.name, heard.message
        self._flush_soon(DRILL_FLUSH_S)

    @on
    def answer_gateway(self, heard: Heard[Watching]) -> None:
        from tocsin.agents.vitals import VitalsSender

        self._vitals = self._vitals or VitalsSender(self, self._faults_now, self._sample)
        self._vitals.watch(heard)

    @on
    def watch_neighbours(self, mesh: MeshState) -> None:
        if len(mesh.neighbours) != self._neighbour_count:
            self._neighbour_count = len(mesh.neighbours)
            self._flush_soon()
            if self._vitals:
                self._vitals.reschedule()

    def _flush_soon(self, within_s: float = CHANGE_FLUSH_S) -> None:
        self._timer.set(min(self._timer.due_s or self.now_s, self.now_s + within_s))

    def _flush(self) -> None:
        interval_s = self.settings.config.storage.flush_s
        plan: PowerPlan | None = self.node.bus.latest(PowerPlan)
        if plan and plan.budget_w:  # Routine data waits for the budget; alerts never do.
            affordable_s = FLUSH_J / max(plan.budget_w[Subsystem.STORAGE], 1e-9)
            interval_s = min(max(interval_s, affordable_s), interval_s * FLUSH_STRETCH_MAX)
        self._timer.set(self.now_s + interval_s)
        self.node.supervisor.save()
        self.node.sync()
