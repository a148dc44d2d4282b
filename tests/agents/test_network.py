"""Whole nodes on a simulated radio."""

import sqlite3

import pytest

from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Fault, Hazard, Level, Sample, SamplingPace, Verdict
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.radio import RadioSettings

PLUME = {"pm25": 400, "co": 4}
GRID = [(400 * (i % 5), 400 * (i // 5)) for i in range(25)]


def believed(probe):
    return [(v.level, v.witnesses) for v in probe.hazards if v.hazard is Hazard.WILDFIRE]


def smoke(bed, *indexes, minutes=8):
    bed.run(minutes=10)
    for index in indexes:
        bed[index].air |= PLUME
    bed.run(minutes=minutes)


@pytest.mark.parametrize("seed", range(4))
def test_survivors_confirm_a_fire_after_40_percent_burn(testbed, seed):
    bed = testbed(nodes=GRID, seed=seed, radio=RadioSettings(packet_loss=0.2))
    smoke(bed, 0, 1, minutes=5)
    for index in range(10):
        bed[index].power_off()
    bed.run(minutes=10)

    assert [believed(bed[i]) for i in range(10, 25)] == [[(Level.CONFIRMED, (1, 2))]] * 15


def test_one_lying_sensor_confirms_nothing(testbed):
    bed = testbed(nodes=4)
    smoke(bed, 0, minutes=180)
    assert {v.level for probe in bed for v in probe.messages(Verdict) if not v.hazard} <= {
        Level.SUSPECTED,
        Level.STALE,
    }
    assert bed[3].messages(Verdict)


def test_partitions_decide_alone_and_merge_when_they_meet(testbed):
    bed = testbed(nodes=4)
    bed.partition(bed[0], bed[1])
    smoke(bed, 1, 2)
    assert (believed(bed[0]), believed(bed[3])) == (
        [(Level.SUSPECTED, (2,))],
        [(Level.SUSPECTED, (3,))],
    )

    bed.partition()
    bed.run(minutes=10)
    assert [believed(probe) for probe in bed] == [[(Level.CONFIRMED, (2, 3))]] * 4


def test_a_report_outlives_its_witness_and_then_goes_stale(testbed):
    bed = testbed(nodes=2)
    smoke(bed, 0)
    bed[0].power_off()
    bed.run(minutes=45)
    assert believed(bed[1]) == [(Level.SUSPECTED, (1,))]
    bed.run(minutes=20)
    assert believed(bed[1]) == [(Level.STALE, (1,))]


@pytest.mark.parametrize(("rtc", "level"), [(True, Level.CONFIRMED), (False, Level.STALE)])
def test_after_a_power_cut_reports_are_stale_unless_their_age_is_known(testbed, rtc, level):
    bed = testbed(nodes=3, hardware=HardwareSettings(rtc=rtc))
    smoke(bed, 0, 1)
    bed[2].power_off()
    bed.partition(bed[2])
    bed.run(minutes=5)
    bed[2].power_on()
    assert believed(bed[2]) == [(level, (1, 2))]

    bed.partition()
    bed.run(minutes=5)
    assert believed(bed[2]) == [(Level.CONFIRMED, (1, 2))]


def test_a_disk_that_rolls_back_does_not_mute_its_node(testbed):
    bed, backup = testbed(nodes=2), sqlite3.connect(":memory:")
    bed[0].station.disk.backup(backup)
    for _ in range(5):
        bed[0].power_off()
        bed[0].power_on()
        bed.run(minutes=5)
    bed[0].power_off()
    bed[0].station.disk = backup
    bed[0].power_on()

    smoke(bed, 0)
    assert believed(bed[1]) == [(Level.SUSPECTED, (1,))]


def test_the_duty_cycle_holds_through_a_fire_and_a_boot_loop(testbed):
    radio = RadioSettings(frequency_mhz=868.9)
    bed = testbed(nodes=3, radio=radio, hardware=HardwareSettings(rtc=False))
    smoke(bed, 0, 1, 2)
    for _ in range(100):
        bed[0].power_off()
        bed[0].power_on()
        bed.run(50)

    assert sum(airtime_s for _, airtime_s in bed[0].station.radio.sent) > 2
    assert bed.network.channel.duty_cycle_violations() == 0


def test_a_neighbours_alarm_speeds_sampling_up_and_calm_slows_it_again(testbed):
    bed = testbed(nodes=2)
    smoke(bed, 0)
    assert bed[1].messages(SamplingPace)[-1].interval_s == pytest.approx(15)
    bed[0].air |= {"pm25": 5, "co": 0.15}
    bed.run(hours=3)
    assert max(pace.interval_s for pace in bed[1].messages(SamplingPace)[-3:]) >= 120


def test_a_dead_sensor_is_imputed_marked_and_never_a_witness(testbed):
    bed = testbed(nodes=2)
    bed.run(hours=1)
    bed[1].station.sensor_fault = "dead"
    smoke(bed, 0, 1, minutes=20)

    measured, imputed = bed[1].messages(Sample)[-2:]
    assert (measured.values, imputed.imputed) == ({}, True)
    assert imputed.values["pm25"] == pytest.approx(400, rel=0.5)
    assert Fault("sensor air", "no answer") in bed[1].messages(Fault)
    assert believed(bed[1]) == [(Level.SUSPECTED, (1,))]
    assert bed[1].station.disk.execute("SELECT max(imputed) FROM samples").fetchone() == (1,)


def test_with_a_dead_disk_and_a_broken_model_nodes_still_confirm(testbed, tmp_path):
    bed = testbed(nodes=2, detection=DetectionSettings(model=tmp_path))
    for probe in bed:
        probe.station.disk.execute("PRAGMA query_only = ON")
    smoke(bed, 0, 1)

    assert believed(bed[0]) == [(Level.CONFIRMED, (1, 2))]
    assert {fault.part for fault in bed[0].messages(Fault) if fault.reason} == {"disk", "model"}
