"""The rules for each kind of record: how urgent, how long-lived, how many, and from whom."""

import math
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache

from tocsin.comms.roster import Role
from tocsin.runtime.messages import Beat, Priority, Readings, Report, Revocation, Shared
from tocsin.runtime.messages.answers import Acknowledgement, Dismissal, PlannedBurn
from tocsin.runtime.messages.vitals import BrokerVitals, Vitals, Watching

# A user's type has a five-byte number that spells its own rules, so that nodes without its code
# still carry it: this marker, priority (2 bits), lifetime in minutes (14), whether it is for
# neighbours only (1), whether it is unsigned (1), and a hash of its name (14).
CUSTOM_MARKER = 0xFF
CUSTOM_MINUTES_MAX = (1 << 14) - 1
CUSTOM_RECORDS_MAX = 32
MEMBERS = frozenset({Role.NODE, Role.DRONE, Role.OPERATOR})


@dataclass(frozen=True, slots=True)
class Kind:
    number: int
    priority: Priority
    lifetime_s: float
    records_max: int  # For each origin.
    signers: frozenset[Role]  # With none, it is unsigned, and is neither stored nor repaired.
    relayed: bool = True

    @property
    def allowance(self) -> int:
        """Custom kinds share two: what anybody can forge must not push out what is signed."""
        return min(self.number, CUSTOM_MARKER + bool(self.signers))


def _built_in(number: int, cls: type[Shared], records_max: int, *signers: Role) -> Kind:
    """With no signers, it is for neighbours only unless the class says `signed = False`."""
    relayed = bool(signers) or not (cls.signed or cls.neighbours_only)
    return Kind(number, cls.priority, cls.lifetime_s, records_max, frozenset(signers), relayed)


_BUILT_IN: dict[type[Shared], Kind] = {
    Report: _built_in(16, Report, 4, *MEMBERS),
    Readings: _built_in(17, Readings, 1),
    Beat: _built_in(24, Beat, 1),
    Vitals: _built_in(25, Vitals, 1),
    BrokerVitals: _built_in(26, BrokerVitals, 1),
    Watching: _built_in(27, Watching, 1, *MEMBERS),
    Acknowledgement: _built_in(32, Acknowledgement, 32, *MEMBERS),
    Dismissal: _built_in(33, Dismissal, 256, Role.OPERATOR),
    PlannedBurn: _built_in(34, PlannedBurn, 32, Role.OPERATOR),
    Revocation: _built_in(64, Revocation, 1024, Role.OPERATOR),
}
REPORT, REVOCATION = _BUILT_IN[Report], _BUILT_IN[Revocation]
# The manifests of large objects.
UPDATE = Kind(65, Priority.ROUTINE, math.inf, 32, frozenset({Role.ROOT}))
PARCEL = Kind(66, Priority.BULK, 24 * 3600.0, 2, MEMBERS)
# "I depend on the node that my key names, and it cannot hear me." Every node relays it.
PLEA = Kind(67, Priority.ALERT, 6 * 3600.0, 4, frozenset())
_BY_NUMBER = {kind.number: kind for kind in (*_BUILT_IN.values(), UPDATE, PARCEL, PLEA)}


@cache
def kind_of(cls: type[Shared]) -> Kind:
    if cls in _BUILT_IN:
        return _BUILT_IN[cls]
    minutes = math.ceil(min(max(cls.lifetime_s / 60, 1), CUSTOM_MINUTES_MAX))
    rules = cls.priority << 30 | minutes << 16 | cls.neighbours_only << 15 | (not cls.signed) << 14
    kind = kind_numbered(CUSTOM_MARKER << 32 | rules | zlib.crc32(cls.__name__.encode()) & 0x3FFF)
    assert kind, "every custom number has a kind"
    return kind


@lru_cache(maxsize=256)
def kind_numbered(number: int) -> Kind | None:
    """None for a kind that only a later version knows."""
    if number >> 32 != CUSTOM_MARKER:
        return _BY_NUMBER.get(number)
    signers = frozenset() if number >> 14 & 3 else MEMBERS
    # Only what is signed may use the alerts' airtime.
    priority = Priority(min(max(number >> 30 & 3, not signers), Priority.BULK))
    lifetime_s = 60.0 * (number >> 16 & CUSTOM_MINUTES_MAX)
    return Kind(number, priority, lifetime_s, CUSTOM_RECORDS_MAX, signers, not number >> 15 & 1)
