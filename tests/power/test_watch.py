"""Whole nodes that halt, in virtual time."""

from itertools import pairwise

import pytest

from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Fault, Level, Mode, PowerPlan, Sample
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
    bed = winter(nodes=3, charge=0.6, sunlight_w_m2=40)
    for probe, rate in zip(bed, (1.0006, 1.0, 0.9994), strict=True):
        probe.station._clock_rate = rate  # They would be a minute apart within a day.
    bed.run(hours=24)
    first, *others = (boots_s(bed, index, since_s=20 * 3600) for index in range(3))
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
