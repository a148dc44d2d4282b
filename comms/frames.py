"""Frames: what crosses one hop. docs/wire-format.md has the layout, and keyring.py the seal."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import msgspec

from tocsin.comms.kinds import CUSTOM_MARKER
from tocsin.comms.records import FINGERPRINT_BYTES, Record, encode_kind
from tocsin.comms.wire import Reader, RejectedError, id_list, varint
from tocsin.runtime.messages import NodeId

COUNTER_BYTES = 4
SEAL_BYTES = 1 + 16  # The header and the tag.
OVERHEAD_BYTES = SEAL_BYTES + 2 + COUNTER_BYTES
FRAME_MAX_BYTES = 4096
PREFIX_BYTES = 2  # Of a fingerprint: enough to tell records apart in a list.
PREFIX_MAX = (1 << 8 * PREFIX_BYTES) - 1
WINDOW_FRAGMENTS = 32
WRAPPED_KEY_BYTES = 40
FIRST_KIND = 16


class _Section(IntEnum):
    """A first byte from `FIRST_KIND` up starts a run of records, and is their kind."""

    DIGEST = 0
    NEIGHBOURS = 1
    ASK = 2
    INVENTORY = 3
    WANT = 4
    OUTBID = 5
    DISOWN = 6
    NEED = 7
    FRAGMENT = 8
    GRANT = 9


class Inventory(NamedTuple):
    """Every live record of the sender's whose prefix lies from `low` to `high`."""

    low: int
    high: int
    prefixes: frozenset[int]


class Need(NamedTuple):
    parcel: int  # Its manifest's fingerprint.
    holder: NodeId  # Who should answer; 0 for whoever can.
    first: int
    mask: int  # Bit n asks for fragment `first` + n.


class Fragment(NamedTuple):
    parcel: int
    number: int
    data: bytes


class Frame(msgspec.Struct):
    sender: NodeId = 0
    counter: int = 0
    records: Sequence[tuple[Record, float]] = ()  # With their ages.
    digest: int | None = None  # Of all the live records that the sender holds.
    neighbours: frozenset[NodeId] | None = None  # Whom the sender hears well.
    ask: NodeId | None = None  # "That node's digest holds something that I lack."
    inventory: Inventory | None = None
    want: frozenset[int] = frozenset()  # Prefixes, from the node that `ask` names.
    outbid: tuple[NodeId, int] | None = None  # "That node has used this counter already."
    disown: int | None = None  # "This counter, which you hold as my latest, was never mine."
    need: Need | None = None
    fragments: Sequence[Fragment] = ()
    grant: tuple[int, bytes] | None = None  # An epoch, and its key wrapped for one node.


def encode(frame: Frame) -> bytes:
    out = bytearray(frame.sender.to_bytes(2) + frame.counter.to_bytes(COUNTER_BYTES))

    def add(section: _Section, *parts: bytes) -> None:
        out.append(section)
        out.extend(b"".join(parts))

    if frame.digest is not None:
        add(_Section.DIGEST, frame.digest.to_bytes(FINGERPRINT_BYTES))
    if frame.neighbours is not None:
        add(_Section.NEIGHBOURS, id_list(frame.neighbours))
    if frame.ask is not None:
        add(_Section.ASK, varint(frame.ask))
    if frame.inventory:
        low, high, held = frame.inventory
        add(_Section.INVENTORY, low.to_bytes(2), high.to_bytes(2), _prefix_list(held))
    if frame.want:
        add(_Section.WANT, _prefix_list(frame.want))
    if frame.outbid:
        add(_Section.OUTBID, varint(frame.outbid[0]), frame.outbid[1].to_bytes(COUNTER_BYTES))
    if frame.disown is not None:
        add(_Section.DISOWN, frame.disown.to_bytes(COUNTER_BYTES))
    if frame.need:
        parcel, holder, first, mask = frame.need
        add(_Section.NEED, parcel.to_bytes(4), varint(holder), varint(first), mask.to_bytes(4))
    for parcel, number, data in frame.fragments:
        add(_Section.FRAGMENT, parcel.to_bytes(4), varint(number), varint(len(data)), data)
    if frame.grant:
        add(_Section.GRANT, varint(frame.grant[0]), frame.grant[1])
    for kind, run in groupby(frame.records, key=lambda aged: aged[0].kind):
        encoded = [record.encode(age_s) for record, age_s in run]
        out += encode_kind(kind) + varint(len(encoded)) + b"".join(encoded)
    return bytes(out)


def sealed_size(frame: Frame) -> int:
    return len(encode(frame)) + SEAL_BYTES


def decode(plain: bytes) -> Frame:
    reader = Reader(plain)
    records: list[tuple[Record, float]] = []
    fragments: list[Fragment] = []
    frame = Frame(reader.fixed(2), reader.fixed(COUNTER_BYTES))
    while not reader.done:
        match reader.fixed(1):
            case kind if kind >= FIRST_KIND:
                kind = kind << 32 | reader.fixed(4) if kind == CUSTOM_MARKER else kind
                records += [Record.read(kind, reader) for _ in range(reader.varint())]
            case _Section.DIGEST:
                frame.digest = reader.fixed(FINGERPRINT_BYTES)
            case _Section.NEIGHBOURS:
                frame.neighbours = reader.id_list()
            case _Section.ASK:
                frame.ask = reader.varint()
            case _Section.INVENTORY:
                frame.inventory = Inventory(reader.fixed(2), reader.fixed(2), _prefixes(reader))
            case _Section.WANT:
                frame.want = _prefixes(reader)
            case _Section.OUTBID:
                frame.outbid = (reader.varint(), reader.fixed(COUNTER_BYTES))
            case _Section.DISOWN:
                frame.disown = reader.fixed(COUNTER_BYTES)
            case _Section.NEED:
                frame.need = Need(
                    reader.fixed(4), reader.varint(), reader.varint(), reader.fixed(4)
                )
            case _Section.FRAGMENT:
                parcel, number = reader.fixed(4), reader.varint()
                fragments.append(Fragment(parcel, number, reader.take(reader.varint())))
            case _Section.GRANT:
                frame.grant = (reader.varint(), reader.take(WRAPPED_KEY_BYTES))
            case _:
                raise RejectedError("malformed")
    frame.records, frame.fragments = tuple(records), tuple(fragments)
    return frame


def _prefix_list(prefixes: frozenset[int]) -> bytes:
    return varint(len(prefixes)) + b"".join(n.to_bytes(PREFIX_BYTES) for n in sorted(prefixes))


def _prefixes(reader: Reader) -> frozenset[int]:
    return frozenset(reader.fixed(PREFIX_BYTES) for _ in range(reader.varint()))
