"""The test vectors, read from docs/wire-format.md."""

import re
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tocsin.comms import frames
from tocsin.comms.frames import Fragment, Frame, Inventory, Need
from tocsin.comms.keyring import Keyring, wrap
from tocsin.comms.keys import Keys
from tocsin.comms.kinds import REPORT
from tocsin.comms.records import Record, fingerprint

NETWORK_KEY, SEED, WRAPPING_KEY = (bytes(range(n, n + 32)) for n in (0, 32, 64))
SIGNER = Ed25519PrivateKey.from_private_bytes(SEED)
KEYRING = Keyring(Keys(7, SIGNER, NETWORK_KEY, 0, WRAPPING_KEY, b"", {}, set()))
RECORD = Record.create(SIGNER, 7, REPORT, 2, 300, b"\x91\x00")
FRAMES = {
    "hello": Frame(7, 1, digest=0, neighbours=frozenset({3, 9, 200})),
    "alert": Frame(7, 258, ((RECORD, 5),), digest=fingerprint(RECORD)),
    "repair": Frame(7, 259, ask=3, inventory=Inventory(0, 0xFFFF, frozenset({0x0102, 0xA0B0}))),
    "want": Frame(7, 260, ask=3, want=frozenset({0x0102})),
    "counters": Frame(7, 261, outbid=(3, 1000), disown=1 << 31),
    "fetch": Frame(7, 262, need=Need(0x01020304, 3, 32, 5), fragments=(Fragment(9, 1, b"abc"),)),
    "grant": Frame(7, 263, grant=(1, wrap(bytes(32), 1, WRAPPING_KEY))),
}


def documented():
    text = (Path(__file__).parents[2] / "docs/wire-format.md").read_text()
    found = re.findall(r"^(\w+) +(plain|sealed) +((?:[0-9a-f]+\s+)+?)(?=^\S)", text, re.MULTILINE)
    return {(name, form): bytes.fromhex(digits) for name, form, digits in found}


def test_frames_are_written_and_read_as_documented():
    vectors = documented()
    for name, frame in FRAMES.items():
        assert frames.encode(frame) == vectors[name, "plain"]
        assert frames.decode(vectors[name, "plain"]) == frame
    for name in ("hello", "alert"):
        assert KEYRING.seal(FRAMES[name]) == vectors[name, "sealed"]
        assert KEYRING.open(vectors[name, "sealed"], 0) == (FRAMES[name], 0)


def test_the_alert_can_be_checked_from_the_document_alone():
    sealed = documented()["alert", "sealed"]
    plain = AESSIV(NETWORK_KEY).decrypt(sealed[1:], [b"\x10"])
    assert plain[11:-64] == bytes([16, 1, 7, 2, 0xAC, 0x02, 5, 66, 0x91, 0])
    SIGNER.public_key().verify(plain[-64:], b"tocsin record 1\x10\x07\x02\xac\x02\x91\x00")
    assert msgspec.msgpack.decode(plain[-66:-64]) == [0]
