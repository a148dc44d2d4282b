"""An OpenStreetMap file, through osmium: its ways, and where their nodes are."""

import bz2
import gzip
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, tostring

import osmium
from defusedxml.ElementTree import iterparse

from tocsin.agents.evacuation.roads import car_access
from tocsin.runtime.geo import Place

UNREADABLE = (RuntimeError, ValueError, OSError, EOFError, ParseError, osmium.InvalidLocationError)
SOLID_BARRIERS = ("bollard", "block", "jersey_barrier", "cycle_barrier", "bus_trap", "debris")
NEW_IDS_FROM = 1 << 40
_OPENERS: Mapping[str, Any] = {"osm": open, "osm.bz2": bz2.open, "osm.gz": gzip.open}
_EDITED = re.compile(rb"""generator=['"]JOSM| id=['"]-| action=""")


class OsmFile:
    """Raises one of `UNREADABLE`."""

    def __init__(self, path: Path) -> None:
        found = re.search(r"(osm(\.bz2|\.gz)?|pbf)$", path.name.lower())
        self._form = found[0] if found else ""
        self._file: Any = osmium.io.File(str(path), self._form)
        self._barriers: set[int] = set()
        if opener := _OPENERS.get(self._form):
            with opener(path, "rb") as xml:
                if _EDITED.search(xml.read(10_000)):
                    xml.seek(0)
                    self._form, self._file = "osm", osmium.io.FileBuffer(_with_edits(xml), "osm")

    def ways(self, *keys: str, storage: str = "flex_mem") -> Iterator[Any]:
        """Those that have one of these tags, with their nodes' places kept in `storage`."""
        node, way = osmium.osm.NODE, osmium.osm.WAY
        places = osmium.NodeLocationsForWays(osmium.index.create_map(storage))
        places.ignore_errors()
        barriers = osmium.filter.TagFilter(*(("barrier", kind) for kind in SOLID_BARRIERS))
        tagged = osmium.filter.KeyFilter(*keys)
        barriers.enable_for(node)
        tagged.enable_for(way)
        # Overpass may list the nodes after their ways.
        for entities in (node, way) if self._form == "osm" else (node | way,):
            reader: Any = osmium.FileProcessor(self._file, entities)
            for each in (places, barriers, tagged):
                reader.with_filter(each)
            for found in reader:
                if found.is_way() and found.visible:
                    yield found
                elif found.is_node() and car_access(dict(found.tags)) in (None, "no"):
                    self._barriers.add(found.id)

    def place(self, node: Any) -> Place | None:
        """None where a way is cut: at a barrier, or at a node that lies outside the extract."""
        if node.location.valid():
            return None if node.ref in self._barriers else Place(node.lat, node.lon)
        if node.ref < 0:
            raise ValueError("it has negative ids; save it as .osm, or run `osmium renumber`")
        return None


def _with_edits(xml: Any) -> bytes:
    """An editor only marks what it deleted, and gives what it drew ids that osmium cannot keep."""
    kept = [b'<osm version="0.6">']
    for _, element in iterparse(xml):
        for key in ("id", "ref"):
            if element.get(key, "").startswith("-"):
                element.set(key, str(NEW_IDS_FROM - int(element.attrib[key])))
        if element.tag in ("node", "way", "relation"):
            if element.get("action") != "delete":
                kept.append(tostring(element))
            element.clear()
    return b"".join([*kept, b"</osm>"])
