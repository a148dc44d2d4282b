"""The one counter that numbers a node's frames and records."""

from tocsin.comms.frames import COUNTER_BYTES

LEASE = 256
OUTBID_MAX = 1 << 8 * COUNTER_BYTES - 1  # Half the range is kept, so no neighbour can exhaust it.


class Counter:
    """Never repeats across reboots, at one disk write in 256 uses.

    Save `leased` before a value leaves the node. A boot starts from there, so a value reads as
    (lease, sequence).
    """

    def __init__(self, leased: int = 0) -> None:
        self.leased = self._last = leased

    def next(self) -> int:
        self._last += 1
        if self._last > self.leased:
            self.leased = self._last + LEASE - 1
        return self._last

    def outbid(self, seen: int) -> bool:
        """Jump past a value that this node used and forgot. False if it is past already."""
        if not self._last < seen <= OUTBID_MAX:
            return False
        self._last = seen + LEASE
        return True
