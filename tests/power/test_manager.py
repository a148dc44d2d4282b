import pytest

from tocsin.power.battery import BatteryEstimator, BatterySettings
from tocsin.power.gauge import GaugeReading
from tocsin.power.harvest import HarvestHistory
from tocsin.power.manager import PowerSettings, plan
from tocsin.power.sampling import SamplingSettings, next_interval_s
from tocsin.runtime.messages import Mode, Posture, PowerPlan
from tocsin.sim.hardware import HardwareSettings

SETTINGS = PowerSettings()


def modes(*hours_left, outlook_w=None, urgency=0.0):
    mode, result = Mode.NORMAL, []
    for hours in hours_left:
        mode = plan(SETTINGS, mode, hours / 64, 1.0, outlook_w, urgency).mode
        result.append(mode.value)
    return result


def test_the_mode_follows_the_hours_left():
    assert modes(6.1, 5.9, 1.1, 0.9) == ["normal", "low", "low", "ultra_low"]


def test_a_mode_is_left_only_with_a_margin():
    assert modes(0.9, 1.1, 1.3, 6.5, 7.6) == ["ultra_low", "ultra_low", "low", "low", "normal"]


def test_a_poor_outlook_lowers_the_mode_sooner_except_in_an_emergency():
    assert modes(30, outlook_w=[2.0] * 24) == ["normal"]
    assert modes(30, 5, outlook_w=[0.1] * 24) == ["low", "ultra_low"]
    assert modes(30, outlook_w=[0.1] * 24, urgency=1) == ["normal"]


def test_the_reserve_is_spent_only_in_an_emergency():
    calm, crisis = (plan(SETTINGS, Mode.NORMAL, 0.2, 1, None, urgency) for urgency in (0, 1))
    assert sum(calm.budget_w.values()) == 0 < sum(crisis.budget_w.values())
    assert crisis.posture is Posture.CRISIS


def test_an_unreadable_gauge_is_unknown():
    assert BatteryEstimator(BatterySettings(), None).update(GaugeReading(), 0) is None
    assert plan(SETTINGS, Mode.LOW, None, 1, None, 0) == PowerPlan(Mode.LOW)


def test_the_outlook_repeats_the_hours_seen():
    history = HarvestHistory()
    assert history.outlook_w(0) is None
    for minute in range(25 * 60):
        history.observe(5.0 * (minute // 60 == 3), minute * 60)
    assert history.outlook_w(25 * 3600)[:4] == [0, 0, 5, 0]


def test_sampling_quickens_at_once_and_eases_off_gradually():
    def after(interval_s, interest, budget_w=None):
        return next_interval_s(SamplingSettings(), interval_s, interest, Mode.NORMAL, 15, budget_w)

    assert after(120, 1) == pytest.approx(15)
    assert 15 < after(15, 0) < 30
    assert after(1000, 0, budget_w=0.05) == 300
    assert after(1000, 1, budget_w=0) == pytest.approx(15)


def test_a_node_tracks_its_draining_battery_through_every_mode(testbed):
    bed = testbed(hardware=HardwareSettings(charge=0.4))
    bed.sunlight_w_m2 = 0
    errors = []
    while bed[0].station.node:
        errors.append(abs(bed[0].messages(PowerPlan)[-1].charge - bed[0].station.supply.charge))
        bed.run(hours=1)

    seen = [plan.mode for plan in bed[0].messages(PowerPlan)]
    assert [mode for mode, last in zip(seen, [None, *seen], strict=False) if mode != last] == list(
        Mode
    )
    assert max(errors[len(errors) // 2 :]) < 0.04
