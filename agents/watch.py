"""Halts the node when staying up is not affordable, and keeps its wakes in step with the mesh."""

import asyncio
import logging
import math

import msgspec

from tocsin.agents.herald import Herald
from tocsin.agents.standard import describe
from tocsin.power.manager import FLAT_CHARGE
from tocsin.power.waker import Waker
from tocsin.power.watch import Halt, plan_halt, turn_of
from tocsin.runtime import on
from tocsin.runtime.messages import Beat, Interest, PowerPlan, Sample

LISTEN_S = 30.0  # The sensor's warm-up, so a meeting costs no more than any other wake.
BEAT_AFTER_S = (4.0, 11.0)  # Into that time: the others' clocks differ by seconds.
BEAT_GAP_S = 400.0  # Between meetings. A beat at every wake would use up a 1% duty cycle.
SAMPLE_WAIT_S = 90.0
LOOK_INTEREST = 0.3
LOOK_MAX_S = 300.0  # For the detector to settle what a first sample stirred up.
VISIT_S = 600.0  # After a boot that nobody planned: somebody may have pressed the button.
OFF_MIN_S = 30.0  # An alarm that comes while the system is still shutting down may be lost.
HALT_TIMEOUT_S = 120.0
RETRY_S = 600.0
CLOCK_SLACK_S = 3.0
LOST_S = 86_400.0
SEARCH_GAP_MAX_S = 8 * 86_400.0

log = logging.getLogger(__name__)


class _Memory(msgspec.Struct):
    turn: float
    era: str = ""
    offset_s: float = 0.0  # The mesh's clock, less this node's own.
    boot_s: float = 25.0  # From the alarm until the node listens, as measured.
    due_s: float | None = None  # On the mesh's clock, while halted.
    met_s: float = -math.inf
    beat_s: float = -math.inf
    search_s: float = 0.0
    search_gap_s: float = LOST_S


class Watch(Herald):
    def start(self) -> None:
        super().start()
        self._power = self.settings.config.power
        self._waker = self.node.devices(Waker)[0][1]
        self._memory = memory = self.node.store.get("watch", _Memory) or self._first_memory()
        if (era := self.node.platform.standing_clock()[0]) != memory.era:
            memory.era, memory.offset_s, memory.met_s = era, 0.0, -math.inf  # Its clock was reset.
        self._plan = PowerPlan()
        self._began_s = self.now_s
        self._held_s = self.now_s + LISTEN_S
        self._visit_s = self.now_s + VISIT_S * (memory.due_s is None)
        self._sampled, self._interest, self._stirred_s = False, 0.0, -math.inf
        self._halting = False
        if memory.due_s is not None and abs(late_s := self._clock_s - memory.due_s) < 60:
            memory.boot_s = max(memory.boot_s + late_s / 2, 0.0)
        if memory.due_s is None:  # So that a missing waker is known long before the winter.
            self.spawn(self._probe())
        memory.due_s = None
        self.save()
        self._timer = self.timer(self._consider)
        self._meeting = self.timer(self._attend)
        since_meeting_s = (self._clock_s + LISTEN_S) % self._power.meet_s
        if since_meeting_s < 2 * LISTEN_S or self.now_s >= memory.beat_s + BEAT_GAP_S:
            self._attend()
        self._await_meeting()

    def save(self) -> None:
        self.node.store.put("watch", self._memory)

    @on
    def follow_plan(self, plan: PowerPlan) -> None:
        self._plan = plan
        self._timer.set(self.now_s)

    @on
    def follow_interest(self, interest: Interest) -> None:
        if interest.level >= LOOK_INTEREST > self._interest:
            self._stirred_s = self.now_s
        self._interest = interest.level

    @on
    def note_sample(self, _: Sample) -> None:
        self._sampled = True
        self._timer.set(self.now_s + 0.1)  # Once the detector has had its say.

    def meet(self, beat: Beat, sent_s: float) -> None:
        """Follow the clock that is furthest ahead, which all agree on whatever the order."""
        if not beat.clock_s:
            return
        ahead_s = beat.clock_s + self.now_s - sent_s - self._clock_s
        if abs(ahead_s) > CLOCK_SLACK_S:
            if (beat.in_step, ahead_s) > (self._in_step, 0.0):
                self._memory.offset_s += ahead_s
                self._await_meeting()
            else:
                self.answer()
                return
        self._memory.met_s, self._memory.search_gap_s = self.now_s, LOST_S

    def beat(self, clock_s: float = 0.0, in_step: bool = False) -> None:
        super().beat(self._clock_s, self._in_step)

    @property
    def _clock_s(self) -> float:
        return self.node.platform.standing_clock()[1] + self._memory.offset_s

    @property
    def _in_step(self) -> bool:
        return self.now_s - self._memory.met_s < LOST_S

    def _first_memory(self) -> _Memory:
        keys = self.settings.keys
        places = (keys.roster[id].place for id in sorted(keys.roster) if id <= keys.id)
        return _Memory(turn_of(places), search_s=self.now_s)

    def _attend(self) -> None:
        self._held_s = max(self._held_s, self.now_s + LISTEN_S)
        self._memory.beat_s = self.now_s
        self.after(self.node.platform.random.uniform(*BEAT_AFTER_S), self.beat)
        self._await_meeting()

    def _await_meeting(self) -> None:
        meet_s = self._power.meet_s
        self._meeting.set(
            self.now_s + BEAT_AFTER_S[1] + -(self._clock_s + BEAT_AFTER_S[1]) % meet_s
        )

    def _consider(self) -> None:
        period_s, charge = self._plan.period_s, self._plan.charge
        if period_s is None or self._halting or not self.node.platform.may_halt:
            return
        flat = charge is not None and charge < FLAT_CHARGE
        if not flat and (needed_s := self._needed_until_s()) > self.now_s + 1e-3:
            self._timer.set(needed_s)
            return
        if self._power.cap_mw:  # Time spent up beyond a plain wake is paid back.
            period_s *= max((self.now_s - self._began_s) / self._power.wake_s, 1.0)
        clock_s, sample_j = self._clock_s, None if flat else self._waker.sentinel_sample_j
        halt = plan_halt(self._power, period_s, self._memory.turn, clock_s, sample_j)
        if halt.until_s - clock_s - self._memory.boot_s < OFF_MIN_S:
            self._held_s = self.now_s + halt.until_s - clock_s + LISTEN_S
            self._timer.set(self._held_s)
        else:
            self._halting = True
            self.spawn(self._halt(halt))

    def _needed_until_s(self) -> float:
        needs_s = [self._held_s, self.stay_until_s, self.news_until_s]
        if not self._sampled:
            needs_s.append(self._began_s + SAMPLE_WAIT_S)
        if self._interest >= LOOK_INTEREST:
            needs_s.append(self._stirred_s + LOOK_MAX_S)
        # Conveniences never dip into the reserve: that is how a node would come to loop.
        stored_wh = (self._plan.charge or 0.0) * self._plan.health * self._power.battery.capacity_wh
        if stored_wh > self._power.reserve_wh:
            self._search_if_lost()
            needs_s += [self._visit_s, self.now_s + LISTEN_S * self.node.platform.in_use()]
        return max(needs_s)

    def _search_if_lost(self) -> None:
        """Stay up for a whole cycle, which must hold one of the others' meetings."""
        memory = self._memory
        alone = len(self.settings.keys.roster) == 1
        if not (self._in_step or alone) and self.now_s >= memory.search_s:
            self._visit_s = self.now_s + self._power.meet_s + LISTEN_S
            memory.search_s = self.now_s + memory.search_gap_s
            memory.search_gap_s = min(2 * memory.search_gap_s, SEARCH_GAP_MAX_S)

    async def _probe(self) -> None:
        try:
            await self._waker.probe()
        except Exception as error:  # A user's driver may raise anything.
            self.report_fault("waker", describe(error))

    async def _halt(self, halt: Halt) -> None:
        off_s = halt.until_s - self._clock_s - self._memory.boot_s
        self._memory.due_s = halt.until_s
        self.node.supervisor.save()
        self.node.sync()
        log.info("%s: halting for %.0f s", self.node.name, off_s)
        try:
            async with asyncio.timeout(HALT_TIMEOUT_S):
                await self._waker.halt(off_s, halt.sentinel_interval_s)
                await asyncio.Future()  # The system stops this process on its way down.
        except Exception as error:  # With no alarm that is known to be set, the node stays up.
            self.report_fault("waker", describe(error))
        self._memory.due_s = None
        await asyncio.sleep(RETRY_S)
        self._halting = False
        self._timer.set(self.now_s)
