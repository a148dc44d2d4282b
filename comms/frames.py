"""Frames: what crosses one hop, sealed with the network key. docs/mesh.md has the layout."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tocsin.comms.records import Record
from tocsin.comms.wire import Reader, RejectedError, varint
from tocsin.runtime.messages import NodeId

VERSION = b"\x01"
COUNTER_BYTES = 5
OVERHEAD_BYTES = len(VERSION) + 16 + 2 + COUNTER_BYTES  # With the tag and the sender.
FRAME_MAX_BYTES = 4096
FINGERPRINT_BYTES = 4
FINGERPRINT_MAX = (1 << 8 * FINGERPRINT_BYTES) - 1
INVENTORY_HEAD_BYTES = 3 + 2 * FINGERPRINT_BYTES


class _Section(IntEnum):
    """Any other first byte starts a record, and is its kind."""

    DIGEST = 0
    NEIGHBOURS = 1
    INVENTORY = 2
    OUTBID = 3


class Inventory(NamedTuple):
    """Every live record of the sender's whose fingerprint lies from `low` to `high`."""

    low: int
    high: int
    fingerprints: frozenset[int]


class Frame(NamedTuple):
    sender: NodeId
    counter: int
    records: Sequence[tuple[Record, float]] = ()  # With their ages.
    digest: int | None = None  # Of all the live records that the sender holds.
    neighbours: frozenset[NodeId] | None = None
    inventory: Inventory | None = None
    outbid: tuple[NodeId, int] | None = None  # "That node has used this counter already."


class Sealer:
    """AES-SIV needs no nonce, so a disk that rolls back cannot weaken it."""

    def __init__(self, network_key: bytes) -> None:
        self._cipher = AESSIV(network_key)

    def seal(self, frame: Frame) -> bytes:
        return VERSION + self._cipher.encrypt(encode(frame), [VERSION])

    def open(self, sealed: bytes) -> Frame:
        if not OVERHEAD_BYTES <= len(sealed) <= FRAME_MAX_BYTES:
            raise RejectedError("malformed")
        if not sealed.startswith(VERSION):
            raise RejectedError("unknown_version")
        try:
            return decode(self._cipher.decrypt(sealed[1:], [VERSION]))
        except InvalidTag:
            raise RejectedError("bad_seal") from None


def encode(frame: Frame) -> bytes:
    out = bytearray(frame.sender.to_bytes(2) + frame.counter.to_bytes(COUNTER_BYTES))
    if frame.digest is not None:
        out += _Section.DIGEST.to_bytes() + frame.digest.to_bytes(FINGERPRINT_BYTES)
    if frame.neighbours is not None:
        out += _Section.NEIGHBOURS.to_bytes() + varint(len(frame.neighbours))
        out += b"".join(map(varint, sorted(frame.neighbours)))
    if frame.inventory is not None:
        low, high, fingerprints = frame.inventory
        out += _Section.INVENTORY.to_bytes() + varint(len(fingerprints))
        out += b"".join(n.to_bytes(FINGERPRINT_BYTES) for n in (low, high, *sorted(fingerprints)))
    if frame.outbid is not None:
        node_id, counter = frame.outbid
        out += _Section.OUTBID.to_bytes() + node_id.to_bytes(2) + counter.to_bytes(COUNTER_BYTES)
    for record, age_s in frame.records:
        out += record.encode(age_s)
    return bytes(out)


def sealed_size(frame: Frame) -> int:
    return len(encode(frame)) + len(VERSION) + 16


@lru_cache(maxsize=8)  # In a simulation, every neighbour decodes the same frame.
def decode(plain: bytes) -> Frame:
    reader = Reader(plain)
    frame = Frame(reader.fixed(2), reader.fixed(COUNTER_BYTES))
    records = []
    while not reader.done:
        match reader.fixed(1):
            case _Section.DIGEST:
                frame = frame._replace(digest=reader.fixed(FINGERPRINT_BYTES))
            case _Section.NEIGHBOURS:
                neighbours = frozenset(reader.varint() for _ in range(reader.varint()))
                frame = frame._replace(neighbours=neighbours)
            case _Section.INVENTORY:
                count = reader.varint()
                low, high, *held = (reader.fixed(FINGERPRINT_BYTES) for _ in range(count + 2))
                frame = frame._replace(inventory=Inventory(low, high, frozenset(held)))
            case _Section.OUTBID:
                frame = frame._replace(outbid=(reader.fixed(2), reader.fixed(COUNTER_BYTES)))
            case kind:
                records.append(Record.read(kind, reader))
    return frame._replace(records=tuple(records))
