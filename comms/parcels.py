"""Large objects: a signed manifest that gossip spreads, and fragments that each node fetches.

Each fragment ends with the hash of the next, and the manifest holds that of the first. So one
signature vouches for every fragment as it arrives, and a bad one is never used or passed on.
"""

import hashlib
import zlib
from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from tocsin.comms.frames import WINDOW_FRAGMENTS, Fragment
from tocsin.comms.kinds import PARCEL, UPDATE, Kind
from tocsin.comms.ledger import Entry, Ledger
from tocsin.comms.wire import RejectedError
from tocsin.runtime.errors import InputError

DATA_BYTES = 176  # With its hash and the frame around it, a fragment fits Meshtastic's 231 bytes.
HASH_BYTES = 16
NAME_MAX_BYTES = 48
CONTENT_MAX_BYTES = {UPDATE: 1 << 20, PARCEL: 1 << 14}
FRAGMENTS_HELD_MAX = {UPDATE: 24_000, PARCEL: 6_000}  # About 4 MiB and 1 MiB.


class Manifest(msgspec.Struct, frozen=True, array_like=True):
    name: str
    count: Annotated[int, msgspec.Meta(ge=1)]
    first_hash: bytes


def split(kind: Kind, name: str, content: bytes) -> tuple[int, bytes, list[bytes]]:
    """The key and body of the manifest's record, and the fragments."""
    if not 0 < len(name.encode()) <= NAME_MAX_BYTES:
        raise InputError(f"'{name}': a name takes 1 to {NAME_MAX_BYTES} bytes")
    if len(content) > CONTENT_MAX_BYTES[kind]:
        most = f"{CONTENT_MAX_BYTES[kind]:,}"
        raise InputError(f"'{name}' takes {len(content):,} bytes; the mesh carries {most} at most")
    packed, fragments, next_hash = zlib.compress(content, 9), [], b""
    for start in reversed(range(0, len(packed), DATA_BYTES)):
        fragments.append(packed[start : start + DATA_BYTES] + next_hash)
        next_hash = _hash(fragments[-1])
    body = msgspec.msgpack.encode(Manifest(name, len(fragments), next_hash))
    return zlib.crc32(name.encode()), body, fragments[::-1]


def _hash(fragment: bytes) -> bytes:
    return hashlib.sha256(fragment).digest()[:HASH_BYTES]


@dataclass(slots=True, eq=False)
class Transfer:
    entry: Entry
    manifest: Manifest
    fragments: list[bytes] = field(default_factory=list)  # Checked, from the first on.
    early: dict[int, bytes] = field(default_factory=dict)  # Not yet: one before them is missing.

    @property
    def whole(self) -> bool:
        return len(self.fragments) == self.manifest.count

    def content(self) -> bytes:
        packed = b"".join(fragment[:DATA_BYTES] for fragment in self.fragments)
        unpacker = zlib.decompressobj()
        try:
            content = unpacker.decompress(packed, CONTENT_MAX_BYTES[self.entry.kind] + 1)
        except zlib.error:
            raise RejectedError("unreadable") from None
        if not unpacker.eof:
            raise RejectedError("unreadable")
        return content


class Parcels:
    """The large objects that a node holds, whole or in part."""

    def __init__(self, ledger: Ledger) -> None:
        self.transfers: dict[int, Transfer] = {}  # By the manifest's fingerprint.
        self.finished: list[Transfer] = []  # For the owner to take.
        self.unsaved: dict[tuple[int, int], bytes | None] = {}  # By parcel and number.
        self._ledger = ledger

    def track(self, entry: Entry) -> None:
        """Start on a manifest, if there is room, and drop the objects that have lost theirs."""
        self.tidy()
        try:
            manifest = msgspec.msgpack.decode(entry.record.body(entry.kind), type=Manifest)
        except msgspec.DecodeError, UnicodeDecodeError:
            raise RejectedError("unreadable") from None
        if entry.fingerprint in self.transfers or entry.fingerprint not in self._ledger.live:
            return
        held = sum(t.manifest.count for t in self.transfers.values() if t.entry.kind is entry.kind)
        largest = CONTENT_MAX_BYTES[entry.kind] * 1.01 / DATA_BYTES + 1  # It may not compress.
        if manifest.count > min(largest, FRAGMENTS_HELD_MAX[entry.kind] - held):
            raise RejectedError("no_room")
        self.transfers[entry.fingerprint] = Transfer(entry, manifest)

    def tidy(self) -> None:
        for parcel in self.transfers.keys() - self._ledger.live.keys():
            transfer = self.transfers.pop(parcel)
            for number in (*range(len(transfer.fragments)), *transfer.early):
                self.unsaved[parcel, number] = None

    def wanted(self) -> list[Transfer]:
        """The unfinished ones: the root's first, and of those the smallest."""
        unfinished = [transfer for transfer in self.transfers.values() if not transfer.whole]
        return sorted(unfinished, key=lambda t: (t.entry.kind.priority, t.manifest.count))

    def take(self, fragment: Fragment) -> bool:
        """Whether this node was waiting for it."""
        parcel, number, data = fragment
        transfer = self.transfers.get(parcel)
        if transfer is None or len(data) > DATA_BYTES + HASH_BYTES:
            return False
        held = transfer.fragments
        if not len(held) <= number < min(len(held) + WINDOW_FRAGMENTS, transfer.manifest.count):
            return False
        transfer.early[number] = self.unsaved[parcel, number] = data
        while (following := transfer.early.pop(len(held), None)) is not None:
            expected = held[-1][DATA_BYTES:] if held else transfer.manifest.first_hash
            if _hash(following) != expected:
                self.unsaved[parcel, len(held)] = None
                raise RejectedError("forged")
            held.append(following)
        if transfer.whole:
            self.finished.append(transfer)
        return True
