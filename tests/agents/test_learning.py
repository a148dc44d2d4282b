"""The agents that impute, mine and learn, on whole nodes."""

import math

import pytest

from tocsin.agents.learning import Learning
from tocsin.agents.patterns import PatternMiner
from tocsin.power.sampling import SamplingSettings
from tocsin.runtime.messages import SamplingPace
from tocsin.runtime.messages.learning import (
    AgreedPatterns,
    Attention,
    Estimate,
    Forecast,
    ModelUpdate,
    PatternSummary,
)
from tocsin.runtime.settings import Plugin
from tocsin.sim.hardware import HardwareSettings


def set_air(probes, **air):
    for probe in probes:
        probe.air |= air


def test_a_neighbour_that_burns_is_estimated_with_an_interval(testbed):
    bed = testbed(nodes=3)
    bed.run(hours=2)
    bed[1].power_off()
    set_air(bed, pm25=400, co=4)
    bed.run(minutes=75)

    estimate = bed[0].messages(Estimate)[-1]
    assert estimate.node == bed[1].id
    assert estimate.lower < estimate.value <= estimate.upper
    assert estimate.value == pytest.approx(400, rel=0.5)


def test_a_precursor_that_two_nodes_mined_is_adopted_by_a_third_and_hastens_it(testbed):
    bed = testbed(Plugin.of(PatternMiner, mine_every_s=3600), nodes=3, without=("detection",))
    for _ in range(6):
        bed.run(hours=5)
        set_air([bed[0], bed[1]], humidity=8)
        bed.run(minutes=10)
        set_air([bed[0], bed[1]], pm25=80)
        bed.run(minutes=10)
        set_air(bed, humidity=35, pm25=5)
    bed.run(hours=2)

    agreed = [probe.messages(AgreedPatterns)[-1].precursors for probe in bed]
    assert agreed[0] == agreed[1] == agreed[2]
    assert ("air is very dry", "smoke is high") in [precursor.items for precursor in agreed[2]]
    calm_s = bed[2].messages(SamplingPace)[-1].interval_s
    set_air([bed[2]], humidity=8)
    bed.run(minutes=6)
    assert bed[2].messages(SamplingPace)[-1].interval_s < calm_s / 3


def test_nothing_is_mined_on_a_nearly_flat_battery(testbed, monkeypatch):
    mined = []
    monkeypatch.setattr(
        "tocsin.agents.patterns.summarise", lambda *_: mined.append(1) or PatternSummary(1, ())
    )
    bed = testbed(Plugin.of(PatternMiner, mine_every_s=600), hardware=HardwareSettings(charge=0.05))
    bed.sunlight_w_m2 = 100
    bed.run(hours=1)
    assert not mined
    bed.sunlight_w_m2 = 1000
    bed.run(hours=3)
    assert mined


def test_nodes_learn_a_daily_smoke_and_look_closer_before_it_comes(testbed):
    bed = testbed(Learning, nodes=2, sampling=SamplingSettings(calm_s=900), without=("detection",))
    errors = []

    def smoke(hour):
        return 40 + 35 * math.sin(hour * math.pi / 12)

    for hour in range(5 * 24):
        set_air(bed, pm25=smoke(hour))
        bed.run(hours=1)
        if hour >= 4 * 24:
            expected = bed[0].messages(Forecast)[-1].pm25
            errors.append((abs(expected - smoke(hour + 5)), abs(smoke(hour - 1) - smoke(hour + 5))))

    ours, last_value = map(sum, zip(*errors, strict=True))
    assert ours < 0.5 * last_value
    assert bed[1].id in {update.origin for update in bed[0].heard(ModelUpdate)}
    assert any(a.level for a in bed[0].messages(Attention))
