"""The platform: all that differs between a deployed node and a simulated one."""

import logging
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from random import Random

log = logging.getLogger(__name__)


class Platform(ABC):
    """It outlives the node: a halt or a brown-out discards the node, and a boot builds another.

    Waiting is the running event loop's business, which is how simulated time gets in.
    """

    random: Random
    may_halt = False  # True only where the computer is the node, and nothing else.

    @abstractmethod
    def wall_s(self) -> float:
        """Unix time. Only a hint: many boards have no real-time clock."""

    @abstractmethod
    def standing_clock(self) -> tuple[str, float]:
        """A clock that may outlast the node: an era, and seconds comparable within that era."""

    @abstractmethod
    def open_database(self) -> sqlite3.Connection:
        """The node's database, as its last commit left it."""

    @abstractmethod
    def set_database_aside(self) -> None:
        """Keep a damaged database for repair, so that `open_database` gives an empty one."""

    @abstractmethod
    async def offload[T](self, work: Callable[[], T], modelled_s: float) -> T:
        """Run slow `work` away from the loop. A simulation charges `modelled_s` for it."""

    @abstractmethod
    def restart(self) -> None:
        """Soon, stop the node cleanly and assemble it again."""

    def release_reserve(self) -> None:
        """The disk is full: give up the space that was kept back for this moment."""
        return

    def in_use(self) -> bool:
        """Whether somebody is logged in, whom a halt would cut off."""
        return False

    def computed(self, modelled_s: float) -> None:
        """Note a burst of computing, so that a simulated battery pays for it."""
        return

    def agent_crashed(self, who: str, error: Exception) -> None:
        log.error("%s crashed and will restart", who, exc_info=error)
