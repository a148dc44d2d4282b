"""An operator's key, which a passphrase unlocks, and the commands that it signs."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from tocsin.comms.keyfiles import read_json, write_json
from tocsin.comms.keys import Keys
from tocsin.comms.kinds import kind_of
from tocsin.comms.records import Record
from tocsin.comms.roster import Member, Role
from tocsin.comms.updates import envelope, version_now
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import NodeId, Outgoing, Revocation, Shared

PASSPHRASE_MIN = 8


class _OperatorFile(msgspec.Struct, frozen=True):
    version: Literal[1]
    id: NodeId
    salt: bytes
    locked_key: bytes
    members: list[Member]


@dataclass(frozen=True)
class Operator:
    """It holds no network key: a node puts its commands on the air."""

    id: NodeId
    signing_key: Ed25519PrivateKey = field(repr=False)
    roster: dict[NodeId, Member] = field(repr=False)  # As it stood at enrolment.

    @classmethod
    def of(cls, keys: Keys) -> Self:
        return cls(keys.id, keys.signing_key, dict(keys.roster))

    @classmethod
    def load(cls, path: Path | str, passphrase: str) -> Self:
        path = Path(path)
        stored = _read(path)
        try:
            secret = _lock(passphrase, stored.salt).decrypt(stored.locked_key, None)
        except InvalidTag, ValueError:
            raise InputError(f"{path}: that is not its passphrase") from None
        roster = {member.id: member for member in stored.members}
        return cls(stored.id, Ed25519PrivateKey.from_private_bytes(secret), roster)

    def save(self, path: Path, passphrase: str) -> None:
        if len(passphrase) < PASSPHRASE_MIN:
            raise InputError(f"a passphrase needs {PASSPHRASE_MIN} characters or more")
        salt = os.urandom(16)
        locked = _lock(passphrase, salt).encrypt(self.signing_key.private_bytes_raw(), None)
        write_json(path, _OperatorFile(1, self.id, salt, locked, list(self.roster.values())))

    def sign(self, command: Shared, key: int = 0, version: int | None = None) -> bytes:
        """An envelope. On every node it arrives as `Heard`, with the role `operator`."""
        return self.sign_all([(command, key)], version)

    def sign_all(self, commands: Iterable[tuple[Shared, int]], version: int | None = None) -> bytes:
        """Several commands, each with its key, in one envelope."""
        signer, version = (self.signing_key, self.id), version or version_now()
        records = (
            Record.create(
                *signer, kind_of(type(command)), key, version, Outgoing.of(command, key).body
            )
            for command, key in commands
        )
        return envelope(*((record, ()) for record in records))

    def revoke(self, member: Member) -> bytes:
        if member.role is Role.OPERATOR:
            fix = f"run `tocsin mesh roster --retire {member.id}`"
            raise InputError(f"{member.name} is an operator, whom only the root can remove; {fix}")
        return self.sign(Revocation(), member.id)


def operator_id(path: Path) -> NodeId:
    """Whose key a file holds. That much needs no passphrase."""
    return _read(path).id


def _read(path: Path) -> _OperatorFile:
    return read_json(path, _OperatorFile, "`tocsin mesh operator` makes one")


def _lock(passphrase: str, salt: bytes) -> AESSIV:
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return AESSIV(Scrypt(salt, length=32, n=1 << 15, r=8, p=3).derive(typed))
