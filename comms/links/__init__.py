"""Links: the ways a frame can leave a node."""

from tocsin.comms.links.base import Link, LinkTraits, Port, Way

__all__ = ["Link", "LinkTraits", "Port", "Way"]
