"""Counters that number a node's frames and records."""


class Counter:
    """Never repeats across reboots, at one disk write in `lease` uses.

    Save `leased` before a value leaves the node. A boot starts from there, so a value reads as
    (lease, sequence).
    """

    def __init__(self, leased: int = 0, lease: int = 256) -> None:
        self.leased = self.last = leased
        self.unsaved = False
        self._lease = lease

    def next(self) -> int:
        self.last += 1
        if self.last > self.leased:
            self.leased, self.unsaved = self.last + self._lease - 1, True
        return self.last

    def outbid(self, seen: int) -> bool:
        """Jump past a value that this node used and forgot. False if it is past already."""
        if seen <= self.last:
            return False
        self.last = seen + self._lease
        return True
