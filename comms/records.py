"""The record: what gossip carries without looking inside."""

import hashlib
import math

import msgspec

from tocsin.comms.keys import Keys
from tocsin.comms.kinds import CUSTOM_MARKER, Kind
from tocsin.comms.roster import SIGNATURE_BYTES, Member, verify
from tocsin.comms.wire import Reader, varint
from tocsin.runtime.messages import NodeId

Slot = tuple[int, NodeId, int]


class Record(msgspec.Struct, frozen=True, array_like=True):
    kind: int
    origin: NodeId
    key: int
    version: int  # From the origin's counter: orders records without a calendar.
    payload: bytes  # The body, then the signature if the kind has one.

    @classmethod
    def create(cls, keys: Keys, kind: Kind, key: int, version: int, body: bytes) -> "Record":
        bare = cls(kind.number, keys.id, key, version, body)
        signature = keys.signing_key.sign(bare._signed_text(body)) if kind.signers else b""
        return msgspec.structs.replace(bare, payload=body + signature)

    @classmethod
    def read(cls, first_byte: int, reader: Reader) -> tuple["Record", float]:
        """A record and its age."""
        kind = first_byte << 32 | reader.fixed(4) if first_byte == CUSTOM_MARKER else first_byte
        origin, key, version, age_s, length = (reader.varint() for _ in range(5))
        return cls(kind, origin, key, version, reader.take(length)), age_s

    def encode(self, age_s: float) -> bytes:
        # Rounded up, so that passing a record back and forth can never make it younger.
        return self._head() + varint(math.ceil(age_s)) + varint(len(self.payload)) + self.payload

    @property
    def slot(self) -> Slot:
        """A newer record replaces an older one in the same slot."""
        return self.kind, self.origin, self.key

    @property
    def rank(self) -> tuple[int, bytes]:
        """A disk that rolled back can reuse a version; all nodes must still pick one winner."""
        return self.version, self.payload

    def fingerprint(self) -> int:
        return int.from_bytes(hashlib.blake2s(self._head() + self.payload, digest_size=4).digest())

    def body(self, kind: Kind) -> bytes:
        return self.payload[:-SIGNATURE_BYTES] if kind.signers else self.payload

    def is_signed_by(self, member: Member, kind: Kind) -> bool:
        signature, text = self.payload[-SIGNATURE_BYTES:], self._signed_text(self.body(kind))
        return member.role in kind.signers and verify(member.public_key, signature, text)

    def _head(self) -> bytes:
        kind = self.kind.to_bytes(5 if self.kind > CUSTOM_MARKER else 1)
        return kind + varint(self.origin) + varint(self.key) + varint(self.version)

    def _signed_text(self, body: bytes) -> bytes:
        return b"tocsin record 1" + self._head() + body
