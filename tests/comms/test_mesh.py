"""Meshes wired by hand: no loop, no radio."""

from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.comms import frames
from tocsin.comms.counter import Counter
from tocsin.comms.frames import Frame, Sealer
from tocsin.comms.keys import Authority
from tocsin.comms.kinds import kind_of
from tocsin.comms.lane import Lane
from tocsin.comms.ledger import Ledger
from tocsin.comms.links import LinkTraits
from tocsin.comms.mesh import Mesh
from tocsin.comms.records import Record
from tocsin.comms.wire import RejectedError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Report

REPORT = kind_of(Report)
AUTHORITY = Authority(Random(0).randbytes)
ANN, BOB, CAT = (AUTHORITY.enrol(name, Place(0, 0)) for name in "abc")
SEALER = Sealer(ANN.network_key)


def mesh_of(keys):
    ledger = Ledger()
    lane = Lane(ledger, LinkTraits(), (), {}, Random(keys.id), 0)
    lane.up = True
    return Mesh(keys, ledger, Counter(), [lane])


def hear(mesh, sealed, now_s=0.0):
    return mesh.receive(mesh.lanes[0], sealed, None, now_s)


def carrying(record, counter=1, age_s=0, sender=BOB):
    return SEALER.seal(Frame(sender.id, counter, [(record, age_s)]))


def report_by(keys, version=1, key=0):
    return Record.create(keys, REPORT, key, version, b"\x91\x00")


def test_a_frame_costs_24_bytes_and_shows_nothing():
    assert len(SEALER.seal(Frame(1, 1))) == frames.OVERHEAD_BYTES == 24
    assert report_by(BOB).payload not in carrying(report_by(BOB))


@pytest.mark.parametrize(
    ("sealed", "cause"),
    [
        (carrying(report_by(BOB))[:-1], "bad_seal"),
        (carrying(report_by(BOB))[:10], "malformed"),
        (b"\x7f" + carrying(report_by(BOB))[1:], "unknown_version"),
        (Sealer(bytes(32)).seal(Frame(BOB.id, 1)), "bad_seal"),
        (SEALER.seal(Frame(99, 1)), "unknown_sender"),
        (carrying(msgspec.structs.replace(report_by(BOB), origin=CAT.id)), "forged"),
    ],
    ids=range(6),
)
def test_bad_frames_are_counted_and_dropped(sealed, cause):
    mesh = mesh_of(ANN)
    assert hear(mesh, sealed) == []
    assert mesh.counts[cause] == 1


def test_a_replayed_frame_is_dropped():
    mesh, sealed = mesh_of(ANN), carrying(report_by(BOB))
    assert (len(hear(mesh, sealed)), hear(mesh, sealed), mesh.counts["replayed"]) == (1, [], 1)


def test_a_younger_copy_corrects_an_age_but_cannot_outlive_first_receipt():
    mesh = mesh_of(ANN)
    (entry,) = hear(mesh, carrying(report_by(BOB), 1, age_s=3000), now_s=100)
    assert entry.expires_s == 700
    hear(mesh, carrying(report_by(BOB), 2, age_s=0), now_s=9000)
    assert entry.expires_s == 3700


def test_one_origin_cannot_fill_the_ledger_nor_bring_back_what_was_pushed_out():
    mesh = mesh_of(ANN)
    for n in range(1, 50):
        hear(mesh, carrying(report_by(BOB, version=n, key=n), n))
    assert hear(mesh, carrying(report_by(BOB, version=1, key=1), 50)) == []
    assert sorted(key for _, _, key in mesh.ledger.entries) == [46, 47, 48, 49]


def test_an_inventory_longer_than_a_frame_still_converges():
    authority = Authority(Random(1).randbytes)
    members = [authority.enrol(str(n), Place(0, 0)) for n in range(150)]
    full, empty = mesh_of(members[0]), mesh_of(members[1])
    for counter, keys in enumerate(members[2:], start=1):
        sealed = Sealer(keys.network_key).seal(Frame(3, counter, [(report_by(keys), 0)]))
        hear(full, sealed)
        if counter % 10:
            hear(empty, sealed)

    for tick in range(3000):
        for speaker, listener in ((full, empty), (empty, full)):
            if sealed := speaker.next_frame(speaker.lanes[0], tick / 10):
                assert len(sealed) <= 255
                speaker.lanes[0].busy = False
                hear(listener, sealed, tick / 10)
    assert len(empty.ledger.entries) == 148


@settings(derandomize=True, max_examples=300)
@given(st.binary(max_size=60))
def test_any_bytes_decode_to_a_frame_that_round_trips_or_are_rejected(tail):
    try:
        frame = frames.decode(b"\0\2\0\0\0\0\1" + tail)
    except RejectedError as rejection:
        assert str(rejection) == "malformed"
    else:
        assert frames.decode(frames.encode(frame)) == frame
