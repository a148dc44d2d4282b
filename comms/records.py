"""The record: what gossip carries without looking inside."""

import hashlib
import math
from functools import lru_cache

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tocsin.comms.kinds import CUSTOM_MARKER, Kind
from tocsin.comms.roster import SIGNATURE_BYTES, verify
from tocsin.comms.wire import Reader, varint
from tocsin.runtime.messages import NodeId

type Slot = tuple[int, NodeId, int]
FINGERPRINT_BYTES = 4


class Record(msgspec.Struct, frozen=True, array_like=True, cache_hash=True):
    kind: int
    origin: NodeId
    key: int
    version: int  # From the origin's counter: orders records without a calendar.
    payload: bytes  # The body, then the signature if the kind has one.

    @classmethod
    def create(
        cls,
        signer: Ed25519PrivateKey,
        origin: NodeId,
        kind: Kind,
        key: int,
        version: int,
        body: bytes,
    ) -> Record:
        bare = cls(kind.number, origin, key, version, body)
        signature = signer.sign(_signed_text(bare, body)) if kind.signers else b""
        return msgspec.structs.replace(bare, payload=body + signature)

    @classmethod
    def read(cls, kind: int, reader: Reader) -> tuple[Record, float]:
        """A record and its age."""
        origin, key, version, age_s, length = [reader.varint() for _ in range(5)]
        return cls(kind, origin, key, version, reader.take(length)), age_s

    def encode(self, age_s: float) -> bytes:
        """All but the kind, which a frame states once for a run of records."""
        # Rounded up, so that passing a record back and forth can never make it younger.
        return _head(self) + varint(math.ceil(age_s)) + varint(len(self.payload)) + self.payload

    @property
    def slot(self) -> Slot:
        """A newer record replaces an older one in the same slot."""
        return self.kind, self.origin, self.key

    @property
    def rank(self) -> tuple[int, bytes]:
        """A disk that rolled back can reuse a version; all nodes must still pick one winner."""
        return self.version, self.payload

    def body(self, kind: Kind) -> bytes:
        return self.payload[:-SIGNATURE_BYTES] if kind.signers else self.payload


def encode_kind(kind: int) -> bytes:
    return kind.to_bytes(5 if kind > CUSTOM_MARKER else 1)


# Cached, because in a simulation every node asks the same of the same record.
@lru_cache(maxsize=256)
def fingerprint(record: Record) -> int:
    text = encode_kind(record.kind) + _head(record) + record.payload
    return int.from_bytes(hashlib.blake2s(text, digest_size=FINGERPRINT_BYTES).digest())


@lru_cache(maxsize=256)
def is_signed_with(record: Record, public_key: bytes) -> bool:
    body, signature = record.payload[:-SIGNATURE_BYTES], record.payload[-SIGNATURE_BYTES:]
    return verify(public_key, signature, _signed_text(record, body))


@lru_cache(maxsize=256)
def _head(record: Record) -> bytes:
    return varint(record.origin) + varint(record.key) + varint(record.version)


def _signed_text(record: Record, body: bytes) -> bytes:
    return b"tocsin record 1" + encode_kind(record.kind) + _head(record) + body
