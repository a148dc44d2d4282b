"""What sensors, gauges and links have in common."""

from typing import TYPE_CHECKING, Any

from tocsin.runtime.settings import Configurable

if TYPE_CHECKING:
    from tocsin.runtime.node import Node


class Device(Configurable):
    """A driver. It touches no hardware until it is used, so a missing part cannot stop a boot."""

    simulated = False  # Warnings from a node with such a device are marked as exercises.

    def __init__(self, node: Node, settings: Any) -> None:
        self.node = node
        self.settings = settings

    def close(self) -> None:
        """Let go of the hardware, on a clean stop."""
