"""Does to a testbed what a plan says, notes what really struck, and heals it."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from msgspec.structs import replace

from tocsin.comms.answers import acknowledge, confirm, dismiss
from tocsin.comms.keys import Role
from tocsin.comms.operators import Operator
from tocsin.runtime.messages import Hazard, Report, Revocation, Shared, Signed
from tocsin.runtime.messages.answers import Dismissal, PlannedBurn
from tocsin.sim.desk import PLUME
from tocsin.sim.faults import disks
from tocsin.sim.faults.audit import Audit
from tocsin.sim.faults.plan import QUIET_S, STORM_S, Mishap, Plan, Step
from tocsin.sim.faults.thief import Thief
from tocsin.sim.harness import ORIGIN, Probe, Testbed
from tocsin.sim.station import Station

HEAL_S = QUIET_S + STORM_S
JUMPS_S = (600, 3600, 86_400, 10 * 365 * 86_400)
BURNT_SHARE = 0.4
RECHARGED_WH = 20.0


class Storm:
    def __init__(self, bed: Testbed, plan: Plan, audit: Audit) -> None:
        self._bed, self._plan, self._audit, self._truth = bed, plan, audit, audit.truth
        self._network, self._random = bed.network, Random(f"{plan.seed} storm")
        self._operator = Operator.of(bed.network.authority.enrol("ann", ORIGIN, Role.OPERATOR))
        self._thief: Thief | None = None
        self._actions: dict[Mishap, Callable[[Probe, float], None]] = {
            Mishap.FIRE: self._fire,
            Mishap.ANSWER: self._answer,
            Mishap.BURN: self._burn,
            Mishap.PARTITION: self._partition,
            Mishap.PACKET_LOSS: self._lose_packets,
            Mishap.CLOCK_JUMP: self._jump_clock,
            Mishap.REBOOT: self._reboot,
            Mishap.TORN_WRITE: self._tear,
            Mishap.ROLLBACK: self._roll_back,
            Mishap.FULL_DISK: self._fill_disk,
            Mishap.FLAT_BATTERY: self._flatten,
            Mishap.LYING_SENSOR: self._lie,
            Mishap.THEFT: self._steal,
        }
        self._network.observers.append(self._observe)
        for step in plan.steps:
            self._network.loop.call_at(step.at_s, self._take, step)

    def heal(self) -> None:
        """Smoke stays. A node that was rolled back meets some, so that it has something to say."""
        self._tell("the network heals")
        self._bed.partition()
        self._set_loss(0.0)
        if self._thief:
            self._thief.stop()
        for probe in filter(self._audit.survives, self._bed):
            probe.station.disk.set_progress_handler(None, 0)
            disks.make_room(probe.station)
            self._recharge(probe)
            if probe.id in self._truth.rolled_back:
                self._smoke(probe)
        if (thief := self._truth.thief) and self._random.random() < 0.5:
            self._truth.revoked.add(thief)
            via = self._random.choice(list(filter(self._audit.survives, self._bed)))
            self._order(via, "revokes the stolen node", (Revocation(), thief))

    def _observe(self, station: Station, event: str) -> None:
        if event == "disk full":
            self._tell("a write finds no room", self._bed[station.index], Mishap.FULL_DISK)

    def _take(self, step: Step) -> None:
        probe = self._bed[step.node]
        if step.mishap is Mishap.FIRE or self._audit.survives(probe):
            self._actions[step.mishap](probe, step.for_s)

    def _tell(self, text: str, probe: Probe | None = None, mishap: Mishap | None = None) -> None:
        if mishap:
            self._truth.struck[mishap] += 1
        who = f"{probe.station.name}: " if probe else ""
        self._truth.timeline.append((self._network.now_s, who + text))

    def _later(self, delay_s: float, action: Callable[[], object]) -> None:
        self._network.loop.call_at(min(self._network.now_s + delay_s, HEAL_S - 1), action)

    def _nearest(self, probe: Probe, count: int) -> list[Probe]:
        positions_m = self._plan.positions_m
        here_m = positions_m[probe.station.index]
        return sorted(self._bed, key=lambda p: math.dist(positions_m[p.station.index], here_m))[
            :count
        ]

    def _smoke(self, probe: Probe) -> None:
        self._truth.sources.add(probe.id)
        probe.air |= PLUME

    def _fire(self, probe: Probe, _: float) -> None:
        reached = self._nearest(probe, self._random.randint(2, 4))
        self._tell(f"smoke reaches {_names(reached)}", mishap=Mishap.FIRE)
        for each in reached:
            self._smoke(each)

    def _lie(self, probe: Probe, for_s: float) -> None:
        self._tell("its sensor reads smoke that is not there", probe, Mishap.LYING_SENSOR)
        self._smoke(probe)
        ending = self._random.choice(("stuck", "dead", None))

        def end() -> None:
            if probe.id not in self._truth.rolled_back and ending:
                self._tell(f"its sensor is {ending}", probe)
                probe.station.sensor_fault = ending  # type: ignore[assignment]

        self._later(for_s, end)

    def _burn(self, probe: Probe, _: float) -> None:
        most = int(BURNT_SHARE * len(self._plan.positions_m))
        burnt = self._nearest(probe, self._random.randint(1, most))
        self._tell(f"fire destroys {_names(burnt)}", mishap=Mishap.BURN)
        for each in burnt:
            each.station.burn()

    def _partition(self, probe: Probe, for_s: float) -> None:
        side = self._nearest(probe, self._random.randint(1, len(self._plan.positions_m) // 2))
        self._tell(f"{_names(side)} cut off for {for_s:.0f} s", mishap=Mishap.PARTITION)
        self._bed.partition(*side)
        self._later(for_s, self._bed.partition)

    def _lose_packets(self, _: Probe, for_s: float) -> None:
        loss = self._random.uniform(0.2, 0.8)
        self._tell(f"{loss:.0%} of frames are lost for {for_s:.0f} s", mishap=Mishap.PACKET_LOSS)
        self._set_loss(loss)
        self._later(for_s, partial(self._set_loss, 0.0))

    def _set_loss(self, loss: float) -> None:
        channel = self._network.channel
        channel.settings = replace(channel.settings, packet_loss=loss)

    def _jump_clock(self, probe: Probe, _: float) -> None:
        jump_s = self._random.choice(JUMPS_S) * self._random.choice((-1, 1))
        off = self._random.random() < 0.5
        self._tell(
            f"its clock jumps {jump_s:+} s" + " in a power cut" * off, probe, Mishap.CLOCK_JUMP
        )
        if off:
            self._cut_power(probe, 30.0)
        probe.station.clock_error_s += jump_s

    def _reboot(self, probe: Probe, for_s: float) -> None:
        times = self._random.choice((1, 1, 1, 7))  # Seven lead to safe mode.
        self._tell(
            f"loses power {times} times" if times > 1 else "loses power", probe, Mishap.REBOOT
        )
        for count in range(times):
            off_s = 5.0 if times > 1 else for_s / 4
            self._later(40.0 * count, partial(self._cut_power, probe, off_s))

    def _cut_power(self, probe: Probe, off_s: float) -> None:
        if self._audit.survives(probe):
            probe.station.unplugged = True
            probe.station.lose_power("power cut")
            self._later(off_s, partial(self._plug_in, probe))

    def _plug_in(self, probe: Probe) -> None:
        if self._audit.survives(probe):
            probe.station.unplugged = False
            probe.station.check_supply()

    def _tear(self, probe: Probe, _: float) -> None:
        if probe.station.node:
            torn = partial(self._tell, "loses power in mid-write", probe, Mishap.TORN_WRITE)
            disks.tear_a_write(probe.station, self._random.randint(1, 300), torn)

    def _roll_back(self, probe: Probe, for_s: float) -> None:
        station, taken_s = probe.station, self._network.now_s
        (pages,) = station.disk.execute("PRAGMA page_count").fetchone()
        wiped = self._random.random() < 0.25 or not pages
        image = None if wiped else station.disk.serialize()

        def strike() -> None:
            if self._audit.survives(probe):
                text = "its disk is wiped" if wiped else f"its disk goes back to {taken_s:.0f} s"
                self._tell(text, probe, Mishap.ROLLBACK)
                self._cut_power(probe, 20.0)
                self._audit.check_disk(probe)
                disks.restore(station, image)
                self._audit.forgive(probe, 0.0 if wiped else taken_s)
                self._truth.rolled_back.add(probe.id)
                station.sensor_fault = None

        self._later(for_s, strike)

    def _fill_disk(self, probe: Probe, for_s: float) -> None:
        self._tell(f"its disk is full for {for_s:.0f} s", probe)
        disks.fill(probe.station)
        self._later(for_s, partial(disks.make_room, probe.station))

    def _flatten(self, probe: Probe, for_s: float) -> None:
        supply = probe.station.supply
        supply.drain(self._network.now_s)
        if probe.station.node:
            self._tell("its battery is flat", probe, Mishap.FLAT_BATTERY)
        probe.station.check_supply()
        self._later(for_s, partial(self._recharge, probe))

    def _recharge(self, probe: Probe) -> None:
        supply = probe.station.supply
        supply.stored_wh = max(supply.stored_wh, RECHARGED_WH)
        self._plug_in(probe)

    def _steal(self, probe: Probe, _: float) -> None:
        self._tell("is stolen", probe, Mishap.THEFT)
        self._truth.thief, self._truth.stolen_s = probe.id, self._network.now_s
        self._truth.sources.add(probe.id)
        random = Random(f"{self._plan.seed} thief")
        self._thief = Thief(probe.station, random, lambda lie: self._tell(f"the thief {lie}"))

    def _answer(self, probe: Probe, _: float) -> None:
        """An operator at this node answers the first alarm that it shows."""
        node, alarms = probe.station.node, [v for v in probe.hazards if v.level.raised]
        if not (node and alarms):
            if self._network.now_s < HEAL_S - 300:
                self._later(240.0, partial(self._answer, probe, 0.0))
            return
        alarm, choice = alarms[0], self._random.randrange(4)
        seen = [s for s in node.bus.recall(Report) if (s.origin, s.key) in alarm.episodes]
        if choice == 0 and seen:
            commands = list(dismiss(seen))
            for command, _key in commands:
                assert isinstance(command, Dismissal)
                self._truth.dismissed |= {(c.origin, c.episode) for c in command.covers}
            self._order(probe, "dismisses an alarm", *commands)
        elif choice == 1 and alarm.hazard is Hazard.WILDFIRE:
            self._truth.burn_declared = True
            self._order(probe, "declares a burn", (PlannedBurn(alarm.place, 3000, 6 * 3600), 0))
        elif choice == 2 and seen:
            self._truth.sources.add(self._operator.id)
            self._order(probe, "confirms an alarm", confirm(seen[0]))
        else:
            self._order(probe, "acknowledges an alarm", acknowledge(alarm))

    def _order(self, probe: Probe, what: str, *commands: tuple[Shared, int]) -> None:
        if node := probe.station.node:
            self._tell(f"an operator {what}", probe, Mishap.ANSWER)
            version = round(1000 * self._network.now_s)
            node.bus.publish(Signed(self._operator.sign_all(commands, version)))


def _names(probes: list[Probe]) -> str:
    return ", ".join(probe.station.name for probe in probes)
