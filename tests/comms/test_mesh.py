"""Meshes wired by hand: no loop, no radio."""

from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wired import Wired, mesh_of

from tocsin.comms import frames
from tocsin.comms.budget import Tier
from tocsin.comms.frames import Fragment, Frame
from tocsin.comms.keyring import Keyring
from tocsin.comms.keys import Authority
from tocsin.comms.kinds import REPORT, REVOCATION, UPDATE, kind_of
from tocsin.comms.records import Record
from tocsin.comms.updates import open_envelope, sign_update
from tocsin.comms.wire import RejectedError
from tocsin.runtime import Shared
from tocsin.runtime.geo import Place

AUTHORITY = Authority(Random(0).randbytes)
ANN, BOB, CAT = (AUTHORITY.enrol(name, Place(0, 0)) for name in "abc")
seal = Keyring(ANN).seal


class Level(Shared, frozen=True):
    signed = False


def hear(mesh, sealed, now_s=0.0):
    return mesh.receive(mesh.lanes[0], sealed, None, now_s)


def carrying(record, counter=1, age_s=0, sender=BOB):
    return seal(Frame(sender.id, counter, [(record, age_s)]))


def report_by(keys, version=1, key=0, kind=REPORT):
    return Record.create(keys.signing_key, keys.id, kind, key, version, b"\x91\x00")


def test_a_frame_costs_23_bytes_and_shows_nothing():
    assert len(seal(Frame(1, 1))) == frames.OVERHEAD_BYTES == 23
    assert report_by(BOB).payload not in carrying(report_by(BOB))


@pytest.mark.parametrize(
    ("sealed", "cause"),
    [
        (carrying(report_by(BOB))[:-1], "bad_seal"),
        (carrying(report_by(BOB))[:10], "malformed"),
        (b"\x70" + carrying(report_by(BOB))[1:], "unknown_version"),
        (b"\x11" + carrying(report_by(BOB))[1:], "unknown_key"),
        (Keyring(Authority().enrol("x", Place(0, 0))).seal(Frame(BOB.id, 1)), "bad_seal"),
        (seal(Frame(999, 1)), "unknown_sender"),
        (carrying(msgspec.structs.replace(report_by(BOB), origin=CAT.id)), "forged"),
        (carrying(msgspec.structs.replace(report_by(BOB), origin=9)), "unknown_origin"),
        (carrying(msgspec.structs.replace(report_by(BOB), kind=200)), "unknown_kind"),
        (carrying(report_by(BOB, key=CAT.id, kind=REVOCATION)), "forged"),
        (carrying(report_by(BOB, kind=UPDATE)), "forged"),
    ],
    ids=range(11),
)
def test_bad_frames_are_counted_and_dropped(sealed, cause):
    mesh = mesh_of(ANN)
    assert hear(mesh, sealed) == []
    assert mesh.counts[cause] == 1


def test_a_replayed_frame_is_dropped():
    mesh, sealed = mesh_of(ANN), carrying(report_by(BOB))
    assert (len(hear(mesh, sealed)), hear(mesh, sealed), mesh.counts["replayed"]) == (1, [], 1)


def test_replaying_a_frame_for_an_hour_draws_few_answers():
    net = Wired([ANN])
    hear(net[0], seal(Frame(BOB.id, 50)))
    for _ in range(720):
        hear(net[0], seal(Frame(BOB.id, 7)), net.now_s)
        net.run(5)
    assert 1 <= sum(bool(frame.outbid) for frame in net.frames) <= 9


def test_a_younger_copy_corrects_an_age_but_cannot_outlive_first_receipt():
    mesh = mesh_of(ANN)
    (entry,) = hear(mesh, carrying(report_by(BOB), 1, age_s=REPORT.lifetime_s - 600), now_s=100)
    assert entry.expires_s == 700
    hear(mesh, carrying(report_by(BOB), 2, age_s=0), now_s=90_000)
    assert entry.expires_s == 100 + REPORT.lifetime_s


def test_one_origin_cannot_fill_the_ledger_nor_bring_back_what_was_pushed_out():
    mesh = mesh_of(ANN)
    for n in range(1, 50):
        hear(mesh, carrying(report_by(BOB, version=n, key=n), n))
    assert hear(mesh, carrying(report_by(BOB, version=1, key=1), 50)) == []
    assert sorted(key for _, _, key in mesh.ledger.entries) == [*range(50 - REPORT.records_max, 50)]


def test_forged_unsigned_records_cannot_push_out_signed_ones():
    class Order(Shared, frozen=True):
        pass

    mesh = mesh_of(ANN)
    (order,) = hear(mesh, carrying(report_by(CAT, kind=kind_of(Order))))
    for n in range(2, 99):
        hear(mesh, carrying(Record(kind_of(Level).number, CAT.id, n, n, b""), n))
    assert list(mesh.ledger.live.values()) == [order]


@pytest.mark.parametrize("counter", [5000, 2**31 - 1, 2**31, 2**32 - 1])
@pytest.mark.parametrize("trick", ["counter", "outbid"])
def test_a_stolen_node_cannot_mute_a_witness_by_forging_its_counter(trick, counter):
    net = Wired([ANN, BOB])
    net.run(60)
    for key in range(3):
        if trick == "counter":
            hear(net[0], seal(Frame(BOB.id, counter)), net.now_s)
        else:
            hear(net[1], seal(Frame(CAT.id, key + 1, outbid=(BOB.id, counter))), net.now_s)
        report = net[1].share(REPORT, key, b"\x91\x00", net.now_s).record
        net.run(10)
        assert net[0].ledger.entries[report.slot].record == report


def test_a_stolen_node_cannot_kill_a_report_by_passing_it_on_as_old():
    net = Wired([ANN, BOB])
    report = net[1].share(REPORT, 0, b"\x91\x00", 0).record
    hear(net[0], carrying(report, age_s=10**6, sender=CAT))
    net.run(10)
    assert [entry.record for entry in net[0].ledger.live.values()] == [report]


def test_a_rolled_back_witness_is_heard_beyond_a_neighbour_that_never_knew_it():
    net = Wired([ANN, BOB, CAT], line=True)
    hear(net[2], seal(Frame(9, 1, [(report_by(ANN, version=900), 10**6)])))
    net.run(60)
    net[0].share(REPORT, 0, b"\x91\x00", net.now_s)
    net.run(60)
    assert [len(mesh.ledger.live) for mesh in net] == [1, 1, 1]
    assert len({mesh.ledger.digest for mesh in net}) == 1


def test_one_missed_alert_among_many_is_repaired_without_an_inventory():
    net = Wired([ANN, BOB])
    for n in range(1, 5):
        for mesh in net if n > 1 else net[:1]:
            mesh.lanes[0].outbox.remove(mesh.adopt(report_by(CAT, n, n), (), 0).record.slot)
    net.run(60)
    assert net[0].ledger.digest == net[1].ledger.digest
    assert {record.key for frame in net.frames for record, _ in frame.records} == {1}
    assert not any(frame.inventory for frame in net.frames)


@pytest.mark.parametrize("seed", range(5))
def test_holdings_longer_than_a_frame_converge_over_a_lossy_link(seed):
    authority, random = Authority(Random(seed).randbytes), Random(seed)
    members = [authority.enrol(str(n), Place(0, 0)) for n in range(200)]
    net = Wired(members[:2], loss=0.2, seed=seed)
    for keys in members[2:]:
        for mesh in random.choice([net[:1], net[1:], net, net, net, net]):
            mesh.adopt(report_by(keys), (), 0)
            mesh.lanes[0].outbox.remove(report_by(keys).slot)
    net.run(900)
    assert [len(mesh.ledger.live) for mesh in net] == [198, 198]


def test_a_forged_fragment_is_never_used():
    ((manifest, fragments),) = open_envelope(sign_update(AUTHORITY, "x", Random(0).randbytes(900)))
    net = Wired([ANN, BOB])
    parcel = net[0].adopt(manifest, fragments, 0).fingerprint
    hear(net[1], carrying(manifest, sender=CAT))
    hear(net[1], seal(Frame(CAT.id, 2, fragments=[Fragment(parcel, 2, bytes(192))])))
    hear(net[1], seal(Frame(CAT.id, 3, fragments=[Fragment(parcel, 0, bytes(192))])))
    net.run(60)
    assert net[1].counts["forged"] >= 1
    assert net[1].parcels.finished[0].content() == Random(0).randbytes(900)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.integers(0, 17) | st.integers(0, 255), max_size=60).map(bytes))
def test_any_bytes_decode_to_a_frame_that_round_trips_and_does_no_harm_or_are_rejected(tail):
    try:
        frame = frames.decode(b"\0\2\0\0\0\1" + tail)
    except RejectedError as rejection:
        assert str(rejection) == "malformed"
    else:
        assert frames.decode(frames.encode(frame)) == frame
        net = Wired([ANN])
        hear(net[0], seal(frame))
        net.run(5)


def test_a_scheduled_renewal_yields_to_news_but_a_changed_report_is_news():
    net = Wired([ANN])
    tiers = []
    for pause_s in (0, 60, 0.4 * REPORT.lifetime_s):
        net.run(pause_s)
        slot = net[0].share(REPORT, 0, b"\x91\x00", net.now_s).record.slot
        tiers.append(net[0].lanes[0].outbox.waiting[slot].tier)
    assert tiers == [Tier.FRESH, Tier.FRESH, Tier.ROUTINE]
