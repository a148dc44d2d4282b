from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.power.battery import BatterySettings, Chemistry
from tocsin.power.budget import split
from tocsin.power.charge import ChargeCount
from tocsin.power.gauge import GaugeReading
from tocsin.power.harvest import HarvestHistory
from tocsin.power.manager import PowerPolicy
from tocsin.power.modes import next_mode
from tocsin.power.sampling import SamplingSettings, next_interval_s
from tocsin.power.settings import SLEEP_MAX_S, PowerSettings
from tocsin.power.watch import TURNS, next_wake_s, turn_of
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Mode, Panel, Posture, Subsystem
from tocsin.sim.hardware import HardwareSettings, Supply

SETTINGS = PowerSettings()
GREEDY = dict.fromkeys(Subsystem, 100.0)
MODEST = dict(zip(Subsystem, (3e-5, 0.1, 0.1, 0.001), strict=True))


def policy_at(charge, **keys):
    policy = PowerPolicy(PowerSettings(**keys))
    policy.observe(GaugeReading(charge=charge), 0)
    return policy


def modes(*hours_left, outlook_w=None, posture=Posture.MONITORING):
    mode = Mode.NORMAL
    return [
        (mode := next_mode(SETTINGS, mode, hours, 1.0, outlook_w, posture)).value
        for hours in hours_left
    ]


def test_the_mode_follows_the_hours_left_and_is_left_only_with_a_margin():
    assert modes(6.1, 5.9, 1.1, 0.9) == ["normal", "low", "low", "ultra_low"]
    assert modes(0.9, 1.1, 1.3, 6.5, 7.6) == ["ultra_low", "ultra_low", "low", "low", "normal"]


def test_a_poor_outlook_lowers_the_mode_sooner_except_in_an_emergency():
    assert modes(30, outlook_w=[2.0] * 24) == ["normal"]
    assert modes(30, 5, outlook_w=[0.1] * 24) == ["low", "ultra_low"]
    assert modes(30, outlook_w=[0.1] * 24, posture=Posture.CRISIS) == ["normal"]


def test_the_reserve_is_spent_only_in_an_emergency_and_never_to_the_last():
    assert policy_at(0.2).choose_period_s(Posture.MONITORING) == SLEEP_MAX_S
    assert policy_at(0.2).choose_period_s(Posture.ALERT) is None
    assert policy_at(0.04).choose_period_s(Posture.CRISIS) == SLEEP_MAX_S


@pytest.mark.parametrize("volts", [None, 0.0, 13.2, float("nan")])
def test_an_unreadable_gauge_is_unknown_and_the_node_no_bolder(volts):
    policy = PowerPolicy(SETTINGS)
    policy.observe(GaugeReading(voltage_v=volts), 0)
    plan = policy.plan(Posture.MONITORING, MODEST, 0)
    assert (plan.charge, plan.budget_w, plan.period_s) == (None, None, 900)


def test_a_frozen_cell_that_is_being_charged_is_reported():
    doubt = PowerPolicy(SETTINGS).doubt
    assert "thermistor" in doubt(GaugeReading(3.3, 5.0, temperature_c=-4))
    assert doubt(GaugeReading(3.3, 5.0, temperature_c=4)) is None


@pytest.mark.parametrize(
    ("posture", "shares"),
    list(zip(Posture, [(10, 20, 60, 10), (30, 30, 30, 10), (40, 50, 10, 0)], strict=True)),
)
def test_what_lies_above_the_floors_is_split_by_posture(posture, shares):
    floors, budget = (split(SETTINGS, posture, total_w, GREEDY) for total_w in (0, 1.07015))
    assert min(floors.values()) > 0
    assert [100 * (budget[part] - floors[part]) for part in Subsystem] == pytest.approx(shares)


def test_an_unused_share_is_lent():
    wants = dict.fromkeys(Subsystem, 0.0) | {Subsystem.RADIO: 1.0}
    assert split(SETTINGS, Posture.MONITORING, 0.5, wants)[Subsystem.RADIO] > 0.44


def test_caps_bound_the_draw_and_the_inference():
    capped = policy_at(1.0, cap_mw=200).plan(Posture.MONITORING, MODEST, 0)
    assert SETTINGS.wake_j / capped.period_s + SETTINGS.halted_w == pytest.approx(0.2)
    for cap_mw, mode in zip((0.03, 0.02, 0.005), Mode, strict=True):
        assert policy_at(1.0, inference_cap_mw=cap_mw).plan(Posture.ALERT, MODEST, 0).mode is mode


@pytest.mark.parametrize(("chemistry", "cells"), list(zip(Chemistry, (1, 2, 6), strict=True)))
def test_the_count_follows_a_worn_battery_and_learns_its_capacity(chemistry, cells):
    rated, worn = (BatterySettings(wh, chemistry, cells) for wh in (100, 70))
    supply, count, errors = Supply(HardwareSettings(), worn, Random(1)), ChargeCount(), []
    supply.draw("node", 1.0, 0)
    sun_until_s = 0
    for now_s in range(0, 50 * 86_400, 600):
        if supply.charge < 0.04:
            sun_until_s = now_s + 2 * 86_400
        supply.expose(450 * (now_s < sun_until_s), 20, now_s)
        reading = supply.read_gauge(now_s)
        errors.append(abs(count.update(rated, reading, reading.battery_w, now_s) - supply.charge))
    assert max(errors[-1000:]) < 0.1
    if chemistry is not Chemistry.LEAD_ACID:  # Its slope is too gentle for a landmark.
        assert count.health == pytest.approx(0.7, abs=0.05)


def days_of(history, first_day, *days):
    """Each day is its share of a clear day's sun, and its PM2.5."""
    states = []
    for day, (sun, pm25) in enumerate(days, start=first_day):
        history.observe_air(pm25)
        for hour in range(1, 25):
            history.observe(5.0 * sun * (8 <= hour < 16), True, False, (24 * day + hour) * 3600)
        states.append(history.panel.state)
    return states


def test_smoke_is_noticed_and_ash_asks_for_cleaning_until_it_is_gone():
    history = HarvestHistory()
    days_of(history, 0, *[(1, 5)] * 3)
    assert days_of(history, 3, *[(0.4, 200)] * 5) == [Panel.SMOKE] * 5
    assert history.mean_w == pytest.approx(0.4 * 5 / 3)
    assert days_of(history, 8, *[(0.6, 5)] * 5)[2:] == [Panel.CLEAR, Panel.DIRTY, Panel.DIRTY]
    assert days_of(history, 13, (1, 5)) == [Panel.CLEAR]


def test_cloud_alone_never_asks_for_cleaning():
    after_smoke = [(0.4, 200), (1, 5)]
    days = [(1, 5)] * 3 + [(0.3, 5)] * 10 + after_smoke + [(0.3, 5)] * 10
    assert Panel.DIRTY not in days_of(HarvestHistory(), 0, *days)


@settings(derandomize=True, deadline=None)
@given(st.floats(120, 20_000), st.sampled_from(TURNS), st.floats(0, 2e9))
def test_wakes_keep_to_the_budget_and_to_the_meetings(period_s, turn, start_s):
    wakes_s = [start_s]
    while wakes_s[-1] < start_s + 4 * SLEEP_MAX_S:
        wakes_s.append(next_wake_s(SETTINGS, period_s, turn, wakes_s[-1] + 31))
        assert 0 < wakes_s[-1] - wakes_s[-2] <= SLEEP_MAX_S + 31
    assert len(wakes_s) - 3 <= (wakes_s[-1] - start_s) / min(period_s, SLEEP_MAX_S)
    every_s = SETTINGS.meet_s if period_s <= SETTINGS.meet_s else SLEEP_MAX_S
    meetings_s = range(int((start_s + 31) // every_s + 1), int(wakes_s[-1] // every_s))
    assert {number * every_s for number in meetings_s} <= set(wakes_s)


def test_close_neighbours_take_different_turns():
    places = [Place(39, -121).moved(500 * (i % 4), 500 * (i // 4)) for i in range(16)]
    turns = [turn_of(places[: i + 1]) for i in range(16)]
    assert all(turns[i] != turns[i + 4] for i in range(12))
    assert all(turns[i] != turns[i + 1] for i in range(15) if i % 4 < 3)


def test_sampling_quickens_at_once_and_eases_off_gradually():
    def after(interval_s, interest, budget_w=None):
        return next_interval_s(SamplingSettings(), interval_s, interest, Mode.NORMAL, 15, budget_w)

    assert after(120, 1) == pytest.approx(15)
    assert 15 < after(15, 0) < 30
    assert [after(1000, 0, budget_w) for budget_w in (1, 0.1, 0)] == [120, 150, 300]
    assert after(1000, 1, budget_w=0) == pytest.approx(15)
