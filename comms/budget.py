"""What a link may spend: airtime in any hour, frames in any day, and energy."""

import math
from collections import deque
from collections.abc import Iterable
from enum import IntEnum

type Spending = tuple[float, float]  # When it was surely over, and how much it was.

LEASE_SHARE = 0.02
LEASE_S = 3600.0
ENERGY_SAVED_S = 3600.0


class Tier(IntEnum):
    """How pressing a frame is."""

    FRESH = 0  # A new alert.
    LATE = 1  # Asking for an alert, repairing one, or bringing one over from another link.
    ROUTINE = 2
    BULK = 3


# How much of an allowance each tier may fill. The rest is kept for the ones above.
FILL_MAX = (1.0, 0.8, 0.6, 0.3)


class Allowance:
    """Keeps every sliding window within a limit, across reboots too.

    Save `unsaved`, when there is one, before the frame leaves. It books a little ahead, so that
    most frames need no disk write; after a reboot all that was booked counts as spent.
    """

    def __init__(
        self, limit: float, window_s: float, spent: Iterable[Spending] = (), alert: float = 0.0
    ) -> None:
        """However small the limit, what one `alert` costs is kept for a fresh one."""
        self.limit = limit
        kept = min(alert, limit / 2)
        self.limits = [limit, *(min(limit * fill, limit - kept) for fill in FILL_MAX[1:])]
        self.unsaved: list[Spending] | None = None
        self._window_s = window_s
        self._spent = deque(sorted(spent))
        self._total = sum(amount for _, amount in self._spent)
        self._leased, self._leased_until_s = 0.0, -math.inf

    def free_at_s(self, amount: float, tier: Tier, now_s: float) -> float:
        """The first moment from now at which so much may be spent."""
        while self._spent and self._spent[0][0] + self._window_s <= now_s:
            self._total -= self._spent.popleft()[1]
        excess = self._total + amount - self.limits[tier]
        if excess <= 0:
            return now_s
        for over_s, spent in sorted(self._spent):
            excess -= spent
            if excess <= 0:
                return over_s + self._window_s
        return now_s + self._window_s

    def spend(self, amount: float, over_s: float) -> None:
        self._spent.append((over_s, amount))
        self._total += amount
        self._leased -= amount
        if self._leased < 0 or over_s > self._leased_until_s:
            lease = self.limit * LEASE_SHARE
            # Never out of the alerts' share: a boot loop would book it all and send nothing.
            worthwhile = amount < lease and self._total < self.limits[Tier.BULK]
            self._leased, self._leased_until_s = lease * worthwhile, over_s + LEASE_S
            self.unsaved = [*self._spent] + [(self._leased_until_s, lease)] * worthwhile

    def refund(self) -> None:
        """Take back the last spending."""
        self._total -= self._spent.pop()[1]
        self._leased, self.unsaved = 0.0, [*self._spent]


class EnergyPace:
    """Holds routine frames back so that they average no more than the power manager grants."""

    def __init__(self) -> None:
        self.watts = math.inf
        self.free_s = -math.inf

    def grant(self, watts: float, now_s: float) -> None:
        if self.free_s > now_s:  # The debt is paid off at the new rate.
            self.free_s = now_s + (self.free_s - now_s) * self.watts / watts
        self.watts = watts

    def spend(self, joules: float, now_s: float) -> None:
        if self.watts < math.inf:
            self.free_s = max(self.free_s, now_s - ENERGY_SAVED_S) + joules / self.watts
