"""Whole nodes that halt, in virtual time."""

from itertools import pairwise

import pytest

from tocsin.power.settings import PowerSettings
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Fault, Level, Mode, Notice, Panel, PowerPlan, Sample, Urgency
from tocsin.sim.devices import TimerWaker
from tocsin.sim.hardware import HardwareSettings


@pytest.fixture
def winter(testbed):
    def make(nodes=1, charge=0.33, waker="timer", sunlight_w_m2=15, **options):
        hardware = HardwareSettings(charge=charge, waker=waker)
        bed = testbed(nodes=nodes, hardware=hardware, **options)
        bed.sunlight_w_m2, bed.events = sunlight_w_m2, []
        bed.network.observers.append(
            lambda station, event: bed.events.append((bed.network.now_s, station.index, event))
        )
        return bed

    return make


def boots_s(bed, index, since_s=0):
    return [t for t, i, event in bed.events if (i, event) == (index, "boot") and t > since_s]


def test_with_no_waker_a_node_never_halts_and_drains_through_every_mode(winter):
    bed, errors = winter(charge=0.4, waker="none", sunlight_w_m2=0), []
    while bed[0].station.node:
        errors.append(abs(bed[0].messages(PowerPlan)[-1].charge - bed[0].station.supply.charge))
        bed.run(hours=1)
    assert [event for *_, event in bed.events] == ["brownout"]
    assert list(dict.fromkeys(plan.mode for plan in bed[0].messages(PowerPlan))) == list(Mode)
    assert max(errors[len(errors) // 2 :]) < 0.04


def test_a_node_halts_through_a_dark_week_and_keeps_its_reserve(winter):
    bed = winter(charge=0.5, sunlight_w_m2=0)
    bed.run(hours=7 * 24)
    boots = boots_s(bed, 0)
    assert bed[0].station.supply.stored_wh > 12
    assert max(after - before for before, after in pairwise(boots)) < 7210
    stored = bed[0].station.disk.execute("SELECT count(*) FROM samples").fetchone()[0]
    assert stored == len(bed[0].messages(Sample)) >= len(boots) - 1


def test_recovery_from_a_flat_battery_does_not_loop(winter):
    bed = winter(charge=0.0, sunlight_w_m2=10)
    bed.run(hours=72)
    assert bed[0].station.brownouts == 0
    assert 10 < len(boots_s(bed, 0)) <= 36


def test_a_node_whose_alarm_cannot_be_set_stays_up_and_says_so(winter, monkeypatch):
    async def refuse(*_):
        raise DeviceError("no alarm")

    monkeypatch.setattr(TimerWaker, "halt", refuse)
    bed = winter(charge=0.25)
    bed.run(hours=1)
    assert bed.events == []
    assert Fault("waker", "no alarm") in bed[0].messages(Fault)


def test_neighbours_take_turns_and_meet_though_their_clocks_drift(winter):
    bed = winter(nodes=3, charge=0.36, sunlight_w_m2=20)
    for probe, rate in zip(bed, (1.0008, 1.0, 0.9992), strict=True):
        probe.station._clock_rate = rate  # They would be a minute apart within 12 hours.
    bed.run(hours=14)
    first, *others = (boots_s(bed, index, since_s=10 * 3600) for index in range(3))
    for boots in others:
        together = [t for t in first if min(abs(t - other) for other in boots) < 12]
        assert 7 <= len(together) < len(first) * 0.6


@pytest.mark.parametrize("seed", range(2))
def test_an_alert_crosses_a_sleeping_mesh_and_clean_air_raises_none(winter, seed):
    bed = winter(nodes=6, spacing_m=600, seed=seed)
    bed.run(hours=12, minutes=5)
    assert sum(probe.station.halted for probe in bed) >= 4
    assert not any(probe.hazards for probe in bed)

    for probe in (bed[0], bed[1]):
        probe.air.update(pm25=400, co=5)
    bed.run(minutes=45)
    assert [[v.level for v in probe.hazards] for probe in bed] == [[Level.CONFIRMED]] * 6


def test_a_node_that_wakes_from_its_longest_halt_into_smoke_alerts_in_that_wake(winter):
    bed = winter(charge=0.2, sunlight_w_m2=0)
    bed.run(hours=6.5)
    bed[0].air["pm25"] = 400
    bed.run(hours=1.6)
    assert boots_s(bed, 0)[-1] - boots_s(bed, 0)[-2] > 7190
    assert [verdict.level for verdict in bed[0].hazards] == [Level.SUSPECTED]


def test_a_cap_bounds_the_mean_draw_under_a_full_sun(winter):
    bed = winter(charge=1.0, sunlight_w_m2=800, power=PowerSettings(cap_mw=150))
    bed.run(hours=1)
    before_wh = bed[0].station.supply.used_wh
    bed.run(hours=12)
    assert 0.08 < (bed[0].station.supply.used_wh - before_wh) / 12 <= 0.15


def test_a_starved_node_samples_and_writes_less_but_not_in_an_alert(winter):
    counts = []
    for charge in (1.0, 0.25):
        bed = winter(charge=charge, waker="none", sunlight_w_m2=90)
        bed.run(hours=1)
        samples, statements = len(bed[0].messages(Sample)), []
        bed[0].station.disk.set_trace_callback(statements.append)
        bed.run(hours=2)
        batches = sum("DELETE FROM samples" in statement for statement in statements)
        counts.append((len(bed[0].messages(Sample)) - samples, batches))
    (rich_samples, rich_batches), (poor_samples, poor_batches) = counts
    assert rich_samples > 2 * poor_samples > 0 and rich_batches > 2 * poor_batches > 0

    samples = len(bed[0].messages(Sample))
    bed[0].publish(Urgency(0.6))
    bed.run(minutes=10)
    assert len(bed[0].messages(Sample)) - samples >= 19


def test_ash_on_a_panel_reaches_the_operator_at_another_node(winter):
    bed = winter(nodes=2, charge=0.5, waker="none", sunlight_w_m2=100)
    manager = bed[0].station.node.supervisor.wards["power"].agent
    manager._policy.memory.harvest.panel.state = Panel.DIRTY
    bed.run(minutes=15)
    assert [(heard.name, "clean it" in heard.message.text) for heard in bed[1].heard(Notice)] == [
        ("node-0", True)
    ]
