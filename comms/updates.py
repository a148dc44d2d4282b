"""What the root key signs for the mesh to carry. Hand the envelopes to `inbox.hand_over`."""

import time
from collections.abc import Sequence

import msgspec

from tocsin.comms import parcels
from tocsin.comms.keyring import KeyChange, wrap
from tocsin.comms.keys import Authority
from tocsin.comms.kinds import UPDATE
from tocsin.comms.records import Record
from tocsin.comms.roster import ROOT_ID
from tocsin.comms.wire import RejectedError

ROSTER = "roster"
NETWORK_KEY = "network-key"
ENVELOPE_MARK = b"tocsin signed 1\n"
ENVELOPE_MAX_BYTES = 4 << 20
SWITCH_DELAY_S = 3600.0

type Signed = tuple[Record, Sequence[bytes]]  # With its fragments, if it is a manifest.


def envelope(*items: Signed) -> bytes:
    """It holds no secret, so it may travel by any means."""
    return ENVELOPE_MARK + msgspec.msgpack.encode(items)


def open_envelope(sealed: bytes) -> list[Signed]:
    if not sealed.startswith(ENVELOPE_MARK) or len(sealed) > ENVELOPE_MAX_BYTES:
        raise RejectedError("malformed")
    try:
        items = msgspec.msgpack.decode(sealed[len(ENVELOPE_MARK) :], type=list[Signed])
    except ValueError, RecursionError:
        raise RejectedError("malformed") from None
    if any(min(r.kind, r.origin, r.key, r.version) < 0 or r.version >> 49 for r, _ in items):
        raise RejectedError("malformed")
    return items


def version_now() -> int:
    """Laptops have clocks, and two copies of one key need no counter in common."""
    return time.time_ns() // 1_000_000


def sign_update(
    authority: Authority, name: str, content: bytes, version: int | None = None
) -> bytes:
    """Up to 1 MiB, which reaches each node as an `Update` and replaces the last of this name."""
    return envelope(_update(authority, name, content, version or version_now()))


def roster_update(authority: Authority) -> bytes:
    """Tells running nodes who has been enrolled or retired."""
    return envelope(_roster(authority))


def key_update(authority: Authority, delay_s: float = SWITCH_DELAY_S) -> bytes:
    """After `change_network_key`: the roster, and the new key wrapped for each node on it."""
    key, epoch = authority.network_key, authority.epoch
    wrapped = {n: wrap(key, epoch, authority.wrapping_key(n)) for n in authority.roster}
    content = msgspec.msgpack.encode(KeyChange(epoch, delay_s, wrapped))
    return envelope(_roster(authority), _update(authority, NETWORK_KEY, content, epoch))


def _roster(authority: Authority) -> Signed:
    roster = authority.signed_roster()
    return _update(authority, ROSTER, msgspec.msgpack.encode(roster), roster.serial)


def _update(authority: Authority, name: str, content: bytes, version: int) -> Signed:
    key, body, fragments = parcels.split(UPDATE, name, content)
    return Record.create(authority.root_key, ROOT_ID, UPDATE, key, version, body), fragments
