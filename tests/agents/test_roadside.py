"""Roadside nodes: from counts to a delay, a forecast, and a report for the planners."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from tests.fake_sysfs import write_files
from tocsin.agents.evacuation.roadside import Roadside
from tocsin.models.encoder import load_encoder
from tocsin.models.federated.delay import DELAY, Segment
from tocsin.models.federated.learner import Examples
from tocsin.models.federated.network import federate
from tocsin.models.flow import FlowWatch
from tocsin.runtime import Agent, Heard, on
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Fault, Sample
from tocsin.runtime.messages.learning import Traffic
from tocsin.runtime.messages.public import RoadReport
from tocsin.runtime.sensors.counter import CounterSettings, PulseCounter
from tocsin.runtime.settings import Plugin

ROAD = Plugin.of(Roadside, length_m=500)
RUSH = [(4, 4)] * 15 + [(12, 12)] * 5 + [(14, 8)] * 8 + [(2, 10)] * 6 + [(2, 2)] * 86


class Listener(Agent):
    @on
    def hear(self, heard: Heard[RoadReport]) -> None:
        pass


def count(bed, minutes):
    """The first node's counters see these; the others' roads are empty."""
    for counts in minutes:
        for probe in bed:
            entered, left = counts if probe is bed[0] else (0, 0)
            probe.publish(Sample({"vehicles_in": entered, "vehicles_out": left}))
        bed.run(60)


def test_a_counter_is_switched_on_and_gives_vehicles_a_minute_across_a_reset(tmp_path):
    folder, node = tmp_path / "bus/counter/devices/counter0/count0", SimpleNamespace(now_s=0.0)
    write_files(folder, enable=0, count=0)
    write_files(folder.parent, name="tube")
    counter = PulseCounter(node, CounterSettings("tube", "vehicles_in", 2, tmp_path))
    readings = []
    for pulses in (100, 120, 4, 4):
        write_files(folder, count=pulses)
        node.now_s += 30
        readings.append(counter.read())
    assert (folder / "enable").read_text() == "1"
    assert readings == [{}, {"vehicles_in": 20}, {}, {"vehicles_in": 0}]
    (folder / "count").unlink()
    with pytest.raises(DeviceError, match="no count"):
        counter.read()


def test_a_queue_is_a_delay_but_a_counter_that_misses_cars_is_not():
    free, blocked = Segment(36, 1000), Segment(36, 1000)
    assert max(free.step(12, 12 * 0.985).delay_s for _ in range(600)) == 0
    delays_s = [blocked.step(14, 8).delay_s for _ in range(10)]
    assert delays_s[-1] == pytest.approx(60 * 60 / 8 - 36, rel=0.2)


def test_a_queue_that_stands_for_hours_is_not_taken_for_a_miscount():
    segment = Segment(36, 1000)
    for entered, left in [(3, 3)] * 3000 + [(16, 10)] * 10 + [(10, 10)] * 180:
        minute = segment.step(entered, 0.96 * left)
    assert minute.delay_s == pytest.approx(60 * 60 / 10 - 36, rel=0.25)


def test_a_road_that_never_jammed_learns_the_forecast_and_mask_of_its_neighbour():
    segment = Segment(36, 1000)
    jams = Examples.of([m.example for c in RUSH * 3 if (m := segment.step(*c)).example])
    busy, quiet = federate([jams, Examples.of([])], [[1], [0]], 24, recipe=DELAY)
    assert jams.loss(quiet.adopted) < 0.8 * jams.loss(0 * quiet.adopted)
    assert np.count_nonzero(quiet.adopted) == DELAY.kept
    assert (busy.mask == quiet.mask).all()


def test_an_exodus_is_a_crisis_and_the_rush_hours_before_it_are_not():
    random, watch = np.random.default_rng(0), FlowWatch(load_encoder().student(), Random(0))
    hours = np.arange(int(4.6 * 1440)) / 60 % 24
    rates = 0.3 + sum(4 * np.exp(-(((hours - peak) / 2) ** 2)) for peak in (8, 17))
    rates[-30:] = 16
    crisis = [watch.step(60.0 * i, n, n) for i, n in enumerate(random.poisson(rates))]
    assert not any(crisis[2 * 1440 : -30])
    assert crisis[-1]


def test_a_jam_in_a_fire_is_reported_a_few_times_and_then_withdrawn(testbed):
    bed = testbed(ROAD, Listener, nodes=3)
    count(bed, RUSH)
    assert max(traffic.delay_s for traffic in bed[0].messages(Traffic)) > 120
    assert bed[2].heard(RoadReport) == []

    for probe in bed:
        probe.air |= {"pm25": 400, "co": 6}
    count(bed, RUSH[:60])
    reports = [heard.message for heard in bed[2].heard(RoadReport)]
    assert 2 <= len(reports) <= 5
    assert max(report.slowdown for report in reports) > 4
    assert reports[-1].slowdown == 1
    assert {report.place for report in reports} == {bed[0].station.node.place}


def test_a_mined_bottleneck_outlives_a_power_cut_and_foretells_the_next_queue(testbed):
    bed = testbed(ROAD)
    count(bed, RUSH * 8)
    bed[0].power_off()
    bed[0].power_on()
    bed.run(minutes=2)
    count(bed, RUSH[:21])
    traffic = bed[0].messages(Traffic)[-1]
    assert ("traffic is heavy", "a queue forms") in [p.items for p in traffic.bottlenecks]
    assert traffic.delay_s < 30 < 50 < traffic.expected_s


def test_running_totals_are_a_fault_and_no_traffic(testbed):
    bed = testbed(ROAD)
    count(bed, [(5000 + minute, 4000) for minute in range(5)])
    assert "counted_s" in [f.reason for f in bed[0].messages(Fault) if f.part == "roadside"][-1]
    assert bed[0].messages(Traffic) == []
