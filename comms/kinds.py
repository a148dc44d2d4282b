"""The rules for each kind of record: how urgent, how long-lived, how many, and from whom."""

import math
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache

from tocsin.comms.keys import Role
from tocsin.runtime.messages import Priority, Readings, Report, Shared

# A user's type has a five-byte number that spells its own rules, so that nodes without its code
# still carry it: this marker, priority (2 bits), lifetime in minutes (14), whether it is for
# neighbours only (1), and a hash of its name (15).
CUSTOM_MARKER = 0xFF
CUSTOM_MINUTES_MAX = (1 << 14) - 1
CUSTOM_RECORDS_MAX = 32


@dataclass(frozen=True, slots=True)
class Kind:
    number: int
    priority: Priority
    lifetime_s: float
    records_max: int  # For each origin. All custom kinds share one allowance.
    signers: frozenset[Role]  # With none, it is unsigned and goes to direct neighbours only.

    @property
    def allowance(self) -> int:
        return min(self.number, CUSTOM_MARKER)


def _built_in(number: int, cls: type[Shared], records_max: int, *signers: Role) -> Kind:
    return Kind(number, cls.priority, cls.lifetime_s, records_max, frozenset(signers))


_BUILT_IN: dict[type[Shared], Kind] = {
    Report: _built_in(16, Report, 4, *Role),
    Readings: _built_in(17, Readings, 1),
}
_BY_NUMBER = {kind.number: kind for kind in _BUILT_IN.values()}


@cache
def kind_of(cls: type[Shared]) -> Kind:
    if cls in _BUILT_IN:
        return _BUILT_IN[cls]
    minutes = min(max(math.ceil(cls.lifetime_s / 60), 1), CUSTOM_MINUTES_MAX)
    name_hash = zlib.crc32(cls.__name__.encode()) & 0x7FFF | cls.neighbours_only << 15
    kind = kind_numbered(CUSTOM_MARKER << 32 | cls.priority << 30 | minutes << 16 | name_hash)
    assert kind, "every priority has a number"
    return kind


@lru_cache(maxsize=256)
def kind_numbered(number: int) -> Kind | None:
    """None for a kind that only a later version knows."""
    if number >> 32 != CUSTOM_MARKER:
        return _BY_NUMBER.get(number)
    priority = Priority(min(number >> 30 & 3, Priority.BULK))
    minutes = number >> 16 & CUSTOM_MINUTES_MAX
    signers = frozenset(() if number >> 15 & 1 else Role)
    return Kind(number, priority, minutes * 60.0, CUSTOM_RECORDS_MAX, signers)
