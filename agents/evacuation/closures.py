"""An operator's word about a road, checked against the map."""

import re
import zlib

import msgspec

from tocsin.agents.evacuation.roads import Roads
from tocsin.agents.evacuation.threats import links_at, links_named
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.public import RoadReport


def road_order(
    roads: Roads, where: str, source: str, closed: bool, slowdown: float = 1.0
) -> tuple[tuple[RoadReport, int], list[int]]:
    """The report with its key, and the links that it means. `where` is a name, or LAT,LON."""
    place = None
    if re.fullmatch(r"[-\d. ]+,[-\d., ]+", where):
        try:
            place = msgspec.convert([*map(float, where.split(","))], Place)
        except ValueError:
            raise InputError("write a place as LAT,LON, like 39.81,-121.44") from None
    links = links_at(roads, place, where) if place else links_named(roads, where, source)
    # The same road has the same key however it is spelt, so that opening undoes closing.
    key = zlib.crc32(repr(links).encode())
    return (RoadReport("" if place else where, place, slowdown, closed), key), links
