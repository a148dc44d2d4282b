"""Large objects, revocation and changes of key, among whole nodes on a simulated radio."""

from random import Random

import pytest

from tocsin.comms.keys import Authority, Role
from tocsin.comms.operators import Operator
from tocsin.comms.updates import key_update, roster_update, sign_update
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import (
    Fault,
    Hazard,
    Level,
    MeshState,
    Outgoing,
    Parcel,
    Report,
    SendParcel,
    Signed,
    Update,
)
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.radio import RadioSettings

MODEL = Random(0).randbytes(8000)


@pytest.fixture
def line(testbed):
    """Four nodes that each hear only the next, and the authority as on the installer's laptop."""

    def build(**settings):
        radio = RadioSettings(shadowing_db=0, packet_loss=0.1)
        bed = testbed(nodes=4, spacing_m=1000, radio=radio, without=("detection",), **settings)
        authority = bed.network.authority
        authority.roster, authority.retired = dict(authority.roster), set()
        bed.run(minutes=5)
        return bed, authority

    return build


def witness(probe, key=0):
    probe.publish(Outgoing.of(Report(Hazard.WILDFIRE), key))


def believed(probe):
    return [(verdict.level, verdict.witnesses) for verdict in probe.hazards]


def epochs(bed):
    bed.run(minutes=6)
    return [probe.messages(MeshState)[-1].key_epoch for probe in bed]


def test_an_update_crosses_three_hops_and_resumes_after_a_power_cut(line):
    bed, authority = line(hardware=HardwareSettings(rtc=False))
    bed[0].publish(Signed(sign_update(authority, "model", MODEL, version=1)))
    while not bed[1].station.disk.execute("SELECT 1 FROM state WHERE name = 'fragment'").fetchone():
        bed.run(5)
    assert not bed[1].messages(Update)
    bed[1].power_off()
    bed[1].power_on()
    bed.run(hours=3)

    assert [probe.messages(Update) for probe in bed] == [[Update("model", 1, MODEL)]] * 4
    assert sum(airtime_s > 1.8 for _, airtime_s in bed[0].station.radio.sent) < 46 * 1.5
    assert bed.network.channel.duty_cycle_violations() == 0
    bed[3].power_off()
    bed[3].power_on()
    assert bed[3].messages(Update) == [Update("model", 1, MODEL)] * 2


def test_an_alert_overtakes_an_update(line):
    bed, authority = line()
    bed[0].publish(Signed(sign_update(authority, "model", MODEL, version=1)))
    bed.run(minutes=2)
    witness(bed[0])
    bed.run(45)
    assert (believed(bed[1]), bed[3].messages(Update)) == ([(Level.SUSPECTED, (1,))], [])


def test_a_newer_update_replaces_an_older_one_and_another_root_is_refused(line):
    bed, authority = line()
    for version in (2, 3):
        bed[0].publish(Signed(sign_update(authority, "config", b"v%d" % version, version)))
        bed.run(minutes=30)
    bed[0].publish(Signed(sign_update(authority, "config", b"old", 1)))
    bed[0].publish(Signed(sign_update(Authority(), "config", b"foreign", 9)))
    bed.run(minutes=10)

    assert [update.content for update in bed[3].messages(Update)] == [b"v2", b"v3"]
    assert len([f for f in bed[0].messages(Fault) if f.part == "signed" and f.reason]) == 2
    query = "SELECT count(*) FROM state WHERE name = 'fragment'"
    assert bed[3].station.disk.execute(query).fetchone() == (1,)


def test_a_nodes_parcel_reaches_all_and_is_no_update(line):
    bed, _ = line()
    bed[3].publish(SendParcel("patterns", MODEL[:700]))
    bed.run(hours=1)
    assert bed[0].messages(Parcel)[0].content == MODEL[:700]
    assert (bed[0].messages(Parcel)[0].origin, bed[0].messages(Update)) == (4, [])


def test_a_revoked_node_stops_being_a_witness_even_after_a_reboot(line):
    bed, authority = line()
    ann = Operator.of(authority.enrol("ann", Place(39, -121), Role.OPERATOR))
    bed[3].publish(Signed(roster_update(authority)))
    bed.run(minutes=30)
    witness(bed[0])
    witness(bed[1])
    bed.run(minutes=7)
    assert believed(bed[3]) == [(Level.CONFIRMED, (1, 2))]

    bed[3].publish(Signed(ann.revoke(authority.roster[1])))
    bed.run(minutes=7)
    bed[1].power_off()
    bed[1].power_on()
    witness(bed[0], key=1)
    bed.run(minutes=7)
    assert [believed(probe) for probe in list(bed)[1:]] == [[(Level.SUSPECTED, (2,))]] * 3
    assert bed[1].messages(MeshState)[-1].counts["revoked"]


def test_a_new_key_shuts_out_the_thief_and_reaches_a_node_that_was_off(line):
    bed, authority = line(hardware=HardwareSettings(rtc=False))
    bed[3].power_off()
    authority.retire("node-0")
    authority.change_network_key()
    bed[1].publish(Signed(key_update(authority, delay_s=1800)))
    assert epochs(bed)[:3] == [0, 0, 0]
    bed.run(minutes=45)
    bed[2].power_off()
    for probe in list(bed)[2:]:
        probe.power_on()
    bed.run(minutes=20)
    assert epochs(bed) == [0, 1, 1, 1]

    witness(bed[3])
    bed.run(minutes=10)
    assert [believed(probe) for probe in bed] == [[]] + [[(Level.SUSPECTED, (4,))]] * 3
    assert authority.network_key not in bed[2].station.disk.serialize()


def test_a_node_enrolled_later_brings_the_roster_that_makes_it_a_witness(line):
    bed, authority = line()
    bed[3].power_off()
    bed[3].station.keys = authority.replace("node-3")
    bed[3].station.set_database_aside()
    bed[3].power_on()
    witness(bed[3])
    bed.run(minutes=10)
    assert believed(bed[0]) == []

    bed[3].publish(Signed(roster_update(authority)))
    bed.run(minutes=30)
    assert believed(bed[0]) == [(Level.SUSPECTED, (5,))]
