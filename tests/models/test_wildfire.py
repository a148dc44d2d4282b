from random import Random

import pytest

from tocsin.models.rules import Rules
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Channel, Doubt, Hazard

CLEAN = {"pm25": 5.0, "co": 0.1, "temperature": 20.0, "humidity": 40.0, "wind_speed": 3.0}
DAY = 24 * 60


def run(minutes, clean=CLEAN, primed=False, spacing_s=60, noise=0.01):
    """An hour of clean air, then these changes to it. Returns the reports and the faults."""
    channels = [Channel(name, name.removesuffix("_a").removesuffix("_b")) for name in clean]
    rules, random = Rules(channels, DetectionSettings()), Random(0)
    rules.wildfire.primed = primed
    reports, faults = [], []
    for i, change in enumerate([{}] * 60 + minutes):
        air = {name: value * random.gauss(1, 0.01) for name, value in clean.items()}
        air |= {name: value and value * random.gauss(1, noise) for name, value in change.items()}
        found = rules.step(spacing_s * i, {n: v for n, v in air.items() if v is not None})
        reports += found.alerts
        faults += [(fault.part, fault.reason.split()[0]) for fault in found.faults if fault.reason]
    return reports, faults


def hazards(minutes, **options):
    return {report.hazard for report in run(minutes, **options)[0]}


def doubts(minutes, **options):
    return [r.doubt for r in run(minutes, **options)[0] if r.hazard is Hazard.WILDFIRE]


def smoke(pm25, **more):
    return {"pm25": pm25, "co": 0.1 + 0.0065 * pm25, **more}


@pytest.mark.parametrize("cue", [{"pm25": 200}, {"co": 9}, {"temperature": 90}])
def test_a_plume_gas_or_heat_is_a_wildfire(cue):
    assert hazards([cue] * 4) == {Hazard.WILDFIRE}


def test_a_glitch_fog_dust_or_a_hot_day_is_nothing():
    assert hazards([{"pm25": 900}, {"pm25": 900}, {}]) == set()
    assert hazards([{"pm25": 400, "humidity": 99}] * 60) == set()
    assert hazards([{"pm25": 200, "pm10": 1500}] * 60, clean=CLEAN | {"pm10": 8}) == set()
    assert hazards([{"temperature": 48}] * 60) == set()


def test_a_fire_is_seen_in_fog_by_its_gas():
    assert Doubt.NONE in doubts([smoke(900, humidity=99, wind_speed=10)] * 4)


def test_slow_haze_is_smoke_and_a_plume_under_it_is_still_a_wildfire():
    haze = [smoke(5 + minute / 2) for minute in range(200)]
    assert hazards(haze) == {Hazard.SMOKE}
    assert Doubt.NONE in doubts(haze + [smoke(600)] * 4)
    assert Doubt.NONE not in doubts([smoke(5 + 4 * minute) for minute in range(120)])


def test_daily_means_give_smoke():
    assert hazards([{"pm25": 80}], clean={"pm25": 5}, spacing_s=86_400) == {Hazard.SMOKE}


def test_wind_tells_a_stove_from_a_fire():
    assert set(doubts([smoke(250, wind_speed=1)] * 90)) == {Doubt.SMALL}
    assert set(doubts([smoke(250, wind_speed=8)] * 5)) == {Doubt.NONE}


def test_growth_tells_a_fire_from_a_stove():
    growing = [smoke(min(50 * 1.25**minute, 800), wind_speed=1) for minute in range(18)]
    assert doubts(growing)[-1] is Doubt.NONE
    assert set(doubts([smoke(800, wind_speed=1)] * 18)) == {Doubt.SMALL}


def test_fireworks_have_no_gas_and_do_not_last():
    assert set(doubts([{"pm25": 900}] * 60)) == {Doubt.NO_GAS}
    particles_only = doubts([{"pm25": 900}] * 40, clean={"pm25": 5})
    assert set(particles_only[:25]) == {Doubt.BRIEF} and particles_only[-1] is Doubt.NONE


def test_a_sure_neighbour_lowers_the_threshold():
    assert hazards([smoke(22)] * 5) == set()
    assert hazards([smoke(22)] * 5, primed=True) == {Hazard.WILDFIRE}


def test_a_node_beside_a_stove_learns_it_and_still_sees_a_fire():
    day = [smoke(60)] * 3 + [{}] * 141
    evenings = [len(doubts(day * days, spacing_s=600)) for days in (3, 16, 20)]
    assert evenings[0] == 6 and evenings[2] - evenings[1] <= 1
    assert doubts(day * 20 + [smoke(600)] * 3, spacing_s=600)[-1] is Doubt.NONE


def test_stuck_and_out_of_range_channels_are_faults_and_no_witnesses():
    reports, faults = run([{"pm25": 30.0, "temperature": 3000}] * 90, noise=0)
    assert (reports, faults) == ([], [("temperature", "out"), ("pm25", "stuck")])
    assert run([{"pm25": 0}] * DAY, noise=0) == ([], [])


def test_a_saturated_sensor_is_a_fault_and_still_a_witness():
    reports, faults = run([{"pm25": 1000}] * 8 * 60, noise=0)
    assert faults == [("pm25", "saturated")]
    assert len(reports) > 8 * 60 - 5 and {r.hazard for r in reports} == {Hazard.WILDFIRE}


def test_a_floor_that_climbs_for_days_is_drift():
    creeping = [{"pm25": 5 + 1.5 * hour / 24} for hour in range(12 * 24)]
    assert run(creeping, spacing_s=3600) == ([], [("pm25", "drifting:")])


TWINS = {"pm25_a": 25.0, "pm25_b": 25.0}


def test_the_twin_that_moved_is_at_fault_and_the_other_carries_on():
    wild = [{"pm25_a": 3000}] * 30
    assert run(wild, TWINS) == ([], [("pm25_a", "disagrees")])
    assert run(wild + [{}] * 600 + [{"pm25_a": 3000, "pm25_b": None}] * 60, TWINS)[0] == []

    reports, faults = run([{"pm25_b": 0}] * 30 + [{"pm25_a": 400, "pm25_b": 0}] * 5, TWINS)
    assert faults == [("pm25_b", "disagrees")] and reports[0].hazard is Hazard.WILDFIRE


def test_twins_that_part_slowly_are_drifting():
    parting = [{"pm25_a": 8 + min(hour / 8, 9)} for hour in range(6 * 24)]
    clean = {"pm25_a": 8.0, "pm25_b": 8.0}
    assert run(parting, clean, spacing_s=3600) == ([], [("pm25_a", "drifting")])
