"""Tell the format of a zone file from its content, and read it."""

import json
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from tocsin.agents.drone.zones.f3548 import read_constraint
from tocsin.agents.drone.zones.geozones import read_geozone
from tocsin.agents.drone.zones.reading import MALFORMED, Fields, Reading
from tocsin.agents.drone.zones.tfr import read_scraped, read_xnotam
from tocsin.agents.drone.zones.zone import ZoneSet
from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes

FILE_MAX_BYTES = 200_000_000
NESTING_MAX = 8  # Of lists and envelopes around the zones.
FORMATS = "ED-269, ED-318, GeoJSON, FAA TFR XML or JSON, or ASTM F3548"
_ENVELOPES = (
    "features",
    "UASZoneList",
    "constraints",
    "constraint",
    "constraint_references",
    "geozones",
    "zones",
    "tfrs",
)


def read_zones(*paths: Path | str) -> ZoneSet:
    """Raises `InputError` if a file is no zone file at all."""
    contents = (
        (read_bytes(Path(path), FILE_MAX_BYTES, "a zone file"), str(path)) for path in paths
    )
    return joined([parse_zones(content, source) for content, source in contents])


def parse_zones(content: bytes, source: str = "zones") -> ZoneSet:
    """`source` names the content in messages, and its zones if they have no names."""
    if len(content) > FILE_MAX_BYTES:
        raise InputError(f"{source}: a zone file may hold at most {FILE_MAX_BYTES:,} bytes")
    reading = Reading()
    try:
        if content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
            read_xnotam(ElementTree.fromstring(content), reading)
        else:
            _read_json(json.loads(content), Path(source).stem, reading, 0)
            if reading.unplaced and not reading.zones:
                raise ValueError(f"no zone could be placed; {reading.problems[0]}")
    except json.JSONDecodeError as error:
        raise InputError(f"{source}:{error.lineno}: {error.msg}; expected {FORMATS}") from None
    except UnicodeError:
        raise InputError(f"{source}: not UTF-8 text; expected {FORMATS}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None
    except (*MALFORMED, ElementTree.ParseError) as error:
        raise InputError(f"{source}: {error}; expected {FORMATS}") from None
    return ZoneSet(tuple(reading.zones), tuple(f"{source}: {text}" for text in reading.problems))


def joined(sets: list[ZoneSet]) -> ZoneSet:
    zones = tuple(zone for each in sets for zone in each.zones)
    return ZoneSet(zones, tuple(problem for each in sets for problem in each.problems))


def _read_json(node: Any, stem: str, reading: Reading, depth: int) -> None:
    if depth > NESTING_MAX:
        raise RecursionError
    if isinstance(node, list):
        for member in node:
            _read_json(member, stem, reading, depth + 1)
        return
    fallback_id = f"{stem}#{len(reading.zones) + reading.unplaced + 1}"
    with reading.placing(fallback_id):
        fields = Fields(node)
        if fields("NOTAM") and not fields("geometry"):
            read_scraped(node, reading)
        elif fields("details", "volumes", "uss_base_url") and not fields("geometry"):
            read_constraint(node, fallback_id, reading)
        elif contents := [fields(name) for name in _ENVELOPES if fields(name)]:
            for content in contents:
                _read_json(content, stem, reading, depth + 1)
        elif not any(node.get(name) == [] for name in _ENVELOPES):
            read_geozone(node, fallback_id, reading)
