"""Airspace restrictions, read from the formats in which authorities publish them."""

from tocsin.agents.drone.zones.feed import FeedState, ZoneFeed
from tocsin.agents.drone.zones.files import parse_zones, read_zones
from tocsin.agents.drone.zones.schedule import Daily, Period
from tocsin.agents.drone.zones.zone import Datum, Height, Zone, ZoneSet, circle_zone

__all__ = [
    "Daily",
    "Datum",
    "FeedState",
    "Height",
    "Period",
    "Zone",
    "ZoneFeed",
    "ZoneSet",
    "circle_zone",
    "parse_zones",
    "read_zones",
]
