"""Who may look and who may act: logins, sessions, and the certificate that guards them."""

import asyncio
import hashlib
import secrets
import ssl
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tocsin.agents.gateway.board import Board
from tocsin.comms.keyfiles import write_private
from tocsin.comms.keys import public_key
from tocsin.comms.operators import Operator, operator_id
from tocsin.runtime.errors import InputError

SIGNING_S = 12 * 3600.0  # Then the key is dropped from memory.
VIEWING_S = 30 * 86_400.0  # A screen on a wall must not go dark in the night.
SESSIONS_MAX = 200
FAILURES_MAX, FAILURES_WITHIN_S = 5, 60.0  # From one address.
WAITING_MAX = 8
REFUSAL = "that name and passphrase do not unlock an operator's key here"


class TooManyError(InputError):
    pass


@dataclass
class Session:
    name: str
    member_id: int
    began_s: float
    operator: Operator | None = field(repr=False)
    # The page keeps this, since a browser sends its cookies to every port of a host.
    proof: str = field(default_factory=secrets.token_urlsafe, repr=False)


class Access:
    def __init__(
        self, board: Board, key_files: Sequence[Path], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._board, self._clock = board, clock
        self._key_files = {operator_id(path): path for path in key_files}
        self._sessions: dict[bytes, Session] = {}
        self._tries: deque[tuple[float, str]] = deque()  # Those that failed or are under way.
        self._unlocking, self._waiting = asyncio.Lock(), 0

    @property
    def has_operators(self) -> bool:
        return bool(self._key_files)

    async def log_in(self, name: str, passphrase: str, address: str) -> tuple[str, Session]:
        """The cookie and its session. Only an address is locked out, never an operator."""
        while self._tries and self._tries[0][0] < self._clock() - FAILURES_WITHIN_S:
            self._tries.popleft()
        if (
            sum(by == address for _, by in self._tries) >= FAILURES_MAX
            or self._waiting >= WAITING_MAX
        ):
            raise TooManyError("too many tries; wait a minute")
        self._tries.append(attempt := (self._clock(), address))
        operator = await self._unlock(name, passphrase)
        if attempt in self._tries:
            self._tries.remove(attempt)
        cookie, member = secrets.token_urlsafe(), self._board.roster[operator.id]
        session = self._sessions[_hashed(cookie)] = Session(
            member.name, member.id, self._clock(), operator
        )
        if len(self._sessions) > SESSIONS_MAX:
            del self._sessions[next(iter(self._sessions))]
        return cookie, session

    def session(self, cookie: str) -> Session | None:
        self.expire()
        return self._sessions.get(_hashed(cookie))

    def log_out(self, cookie: str) -> None:
        self._sessions.pop(_hashed(cookie), None)

    def expire(self) -> None:
        for key, session in list(self._sessions.items()):
            age_s = self._clock() - session.began_s
            if age_s >= VIEWING_S or session.member_id not in self._board.roster:
                del self._sessions[key]
            elif age_s >= SIGNING_S:
                session.operator = None

    async def _unlock(self, name: str, passphrase: str) -> Operator:
        roster, wanted = self._board.roster, name.strip().casefold()
        known = [n for n in self._key_files if n in roster and roster[n].name.casefold() == wanted]
        # An unknown name takes as long to refuse as a wrong passphrase.
        path = self._key_files[known[0]] if known else next(iter(self._key_files.values()), None)
        self._waiting += 1
        try:
            async with self._unlocking:  # Each takes 32 MiB and a core.
                operator = (
                    await asyncio.to_thread(Operator.load, path, passphrase) if path else None
                )
        except InputError:
            operator = None
        finally:
            self._waiting -= 1
        if not (
            operator and known and roster[known[0]].public_key == public_key(operator.signing_key)
        ):
            raise InputError(REFUSAL)
        return operator


def _hashed(cookie: str) -> bytes:
    return hashlib.sha256(cookie.encode(errors="replace")).digest()


def tls_context(cert_file: Path, key_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert_file, key_file, password=b"")
    except OSError as error:
        raise InputError(
            f"{cert_file}: not a PEM certificate with an unlocked key: {error}"
        ) from None
    return context


def own_certificate(path: Path) -> str:
    """Make a self-signed one, with its key, unless it exists. Returns its SHA-256 fingerprint."""
    if not path.exists():
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Tocsin gateway")])
        # A Pi with no network may not know the year.
        lasts = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
        builder = x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), *lasts
        )
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
        write_private(path, builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()
