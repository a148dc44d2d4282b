"""Seals frames with the network key, and carries a node from one key to the next."""

import hmac
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from tocsin.comms.frames import FRAME_MAX_BYTES, OVERHEAD_BYTES, Frame, decode, encode
from tocsin.comms.keys import Keys
from tocsin.comms.wire import RejectedError
from tocsin.runtime.messages import NodeId

VERSION = 1
EPOCHS_KEPT = 16  # The header has four bits for the epoch.


class KeyChange(msgspec.Struct, frozen=True, array_like=True):
    """The content of the update that changes the network key."""

    epoch: int
    delay_s: float  # From signing to switching: time for the update to reach everybody.
    wrapped: dict[NodeId, bytes]


class Grant(NamedTuple):
    """A later key as it is stored: useless without the node's key file."""

    epoch: int
    wrapped: bytes
    switch_s: float


def wrap(network_key: bytes, epoch: int, wrapping_key: bytes) -> bytes:
    return aes_key_wrap(_for_epoch(wrapping_key, epoch), network_key)


def _for_epoch(wrapping_key: bytes, epoch: int) -> bytes:
    return hmac.digest(wrapping_key, epoch.to_bytes(8), "sha256")


_cipher = lru_cache(maxsize=EPOCHS_KEPT)(AESSIV)


@lru_cache(maxsize=8)  # In a simulation, every neighbour opens the same frame with the same key.
def _unseal(key: bytes, sealed: bytes) -> Frame:
    """The result is shared: leave it unchanged."""
    try:
        return decode(_cipher(key).decrypt(sealed[1:], [sealed[:1]]))
    except InvalidTag:
        raise RejectedError("bad_seal") from None


class Keyring:
    """AES-SIV needs no nonce, so a disk that rolls back cannot weaken it."""

    def __init__(self, keys: Keys, grants: Iterable[Grant] = ()) -> None:
        self.epoch = keys.epoch  # The one that this node seals with.
        self.grants: dict[int, Grant] = {}
        self._wrapping_key = keys.wrapping_key
        self._keys = {keys.epoch % EPOCHS_KEPT: (keys.epoch, keys.network_key)}
        self._switch_s = math.inf
        for grant in grants:
            self.accept(grant)
        self.unsaved = False

    def accept(self, grant: Grant) -> bool:
        """False unless it holds a later key that the root wrapped for this node."""
        epoch = grant.epoch
        if epoch <= self.epoch:
            return False
        try:
            key = aes_key_unwrap(_for_epoch(self._wrapping_key, epoch), grant.wrapped)
        except InvalidUnwrap:
            return False
        self._keys[epoch % EPOCHS_KEPT] = (epoch, key)
        self._schedule(min(grant, self.grants.get(epoch, grant)))
        return True

    def advance(self, now_s: float) -> None:
        """Switch to the latest key whose time has come."""
        if now_s >= self._switch_s:
            self.epoch = max(g.epoch for g in self.grants.values() if g.switch_s <= now_s)
            later = (g.switch_s for g in self.grants.values() if g.epoch > self.epoch)
            self._switch_s = min(later, default=math.inf)

    def seal(self, frame: Frame, epoch: int | None = None) -> bytes:
        index = (self.epoch if epoch is None else epoch) % EPOCHS_KEPT
        header = (VERSION << 4 | index).to_bytes()
        return header + _cipher(self._keys[index][1]).encrypt(encode(frame), [header])

    def open(self, sealed: bytes, now_s: float) -> tuple[Frame, int]:
        """A frame, and the epoch of the key that sealed it."""
        if not OVERHEAD_BYTES <= len(sealed) <= FRAME_MAX_BYTES:
            raise RejectedError("malformed")
        if sealed[0] >> 4 != VERSION:
            raise RejectedError("unknown_version")
        if (held := self._keys.get(sealed[0] % EPOCHS_KEPT)) is None:
            raise RejectedError("unknown_key")
        epoch, key = held
        frame = _unseal(key, sealed)
        if epoch > self.epoch:  # A neighbour has switched, and no longer heeds the old key.
            self._schedule(self.grants[epoch]._replace(switch_s=now_s))
        self.advance(now_s)
        return frame, epoch

    def _schedule(self, grant: Grant) -> None:
        kept = {e: g for e, g in self.grants.items() if e > grant.epoch - EPOCHS_KEPT}
        self.grants, self.unsaved = kept | {grant.epoch: grant}, True
        self._switch_s = min(self._switch_s, grant.switch_s)
