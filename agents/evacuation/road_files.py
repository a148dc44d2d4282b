"""Roads from OpenStreetMap, through osmium, and from GraphML, through networkx."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from tocsin.agents.evacuation.roads import ROAD_CLASSES, Link, RoadClass, Roads, car_access
from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes
from tocsin.runtime.geo import Place

LINKS_MAX = 500_000
FILE_MAX_BYTES = 500_000_000
CUT_DOWN = "cut it down to the town, with `tocsin scenario`"
PIECE_MAX_M = 200.0  # Long ways are cut, so that a home joins the road near its own drive.
RAMP = RoadClass(1400, 56)
_LON_LAT = re.compile(r"(?<![\d.])(-?\d{1,3}(?:\.\d*)?) (-?\d{1,2}(?:\.\d*)?)")


def read_roads(path: Path | str, classes: Mapping[str, RoadClass] = ROAD_CLASSES) -> Roads:
    return Roads.of(read_links(Path(path)), {"ramp": RAMP, **classes})


def read_links(path: Path) -> list[Link]:
    """Private roads count, since gated streets must be emptied too. Tracks and paths do not."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes.isdisjoint({".graphml", ".osm", ".pbf"}):
        raise InputError(f"{path}: roads must be .osm, .osm.bz2, .pbf or .graphml")
    if path.is_file() and path.stat().st_size > FILE_MAX_BYTES:
        raise InputError(f"{path}: a map may hold at most {FILE_MAX_BYTES:,} bytes; {CUT_DOWN}")
    links = []
    for link in _graphml_links(path) if ".graphml" in suffixes else _osm_links(path):
        links.append(link)
        _check_count(path, len(links))
    if not links:
        raise InputError(f"{path}: holds no roads that a car can use")
    return links


def _check_count(path: Path, links: int) -> None:
    if links > LINKS_MAX:
        raise InputError(f"{path}: over {LINKS_MAX:,} road links; {CUT_DOWN}")


def _class_of(tags: Mapping[str, Any]) -> str | None:
    """OSMnx writes the classes of joined ways as a list; the narrowest is what limits the road."""
    if car_access(tags) == "no" or tags.get("area") == "yes":
        return None
    words = re.findall(r"[a-z_]+", str(tags.get("highway", "road")))
    if {"motorway_link", "trunk_link"} & set(words):
        return "ramp"
    known = [name for word in words if (name := word.removesuffix("_link")) in ROAD_CLASSES]
    return min(known, key=ROAD_CLASSES.__getitem__, default=None)


def _osm_links(path: Path) -> Iterator[Link]:
    from tocsin.agents.evacuation.osm import UNREADABLE, OsmFile

    ways = []
    try:
        file = OsmFile(path)
        for way in file.ways("highway"):
            if road_class := _class_of(way.tags):
                nodes = [(node.ref, file.place(node)) for node in way.nodes]
                name = way.tags.get("name") or way.tags.get("ref", "")
                ways.append((nodes, road_class, name, _directions(way.tags)))
                _check_count(path, len(ways))
    except UNREADABLE as error:
        raise InputError(f"{path}: not readable as OpenStreetMap: {error}") from None

    uses = Counter(ref for nodes, *_ in ways for ref, _ in nodes)
    for nodes, road_class, name, (forward, backward) in ways:
        for tail, head, shape in _pieces(nodes, uses):
            if forward:
                yield Link(tail, head, shape, road_class, name)
            if backward:
                yield Link(head, tail, shape[::-1], road_class, name)


def _directions(tags: Mapping[str, str]) -> tuple[bool, bool]:
    implied = tags.get("junction") in ("roundabout", "circular") or tags["highway"] == "motorway"
    oneway = tags.get("oneway", "yes" if implied else "no")
    return oneway not in ("-1", "reverse"), oneway not in ("yes", "true", "1")


def _pieces(
    nodes: list[tuple[int, Place | None]], uses: Mapping[int, int]
) -> Iterator[tuple[int, int, list[Place]]]:
    tail, shape, length_m = 0, list[Place](), 0.0
    for (ref, place), (_, following) in zip(nodes, [*nodes[1:], (0, None)], strict=True):
        if place is None:
            shape = []
        elif not shape:
            tail, shape, length_m = ref, [place], 0.0
        else:
            length_m += place.distance_m(shape[-1])
            shape.append(place)
            if uses[ref] > 1 or following is None or length_m > PIECE_MAX_M:
                yield tail, ref, shape
                tail, shape, length_m = ref, [place], 0.0


def _graphml_links(path: Path) -> Iterator[Link]:
    import networkx

    content = BytesIO(read_bytes(path, FILE_MAX_BYTES, "a map"))
    try:
        graph = networkx.read_graphml(content, force_multigraph=True)
    except (
        ParseError,
        networkx.NetworkXError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: not readable as GraphML: {error}") from None
    places = {key: _place_of(path, key, data) for key, data in graph.nodes(data=True)}
    for tail, head, data in graph.edges(data=True):
        if road_class := _class_of(data):
            pairs = _LON_LAT.findall(str(data.get("geometry", "")))
            bends = [Place(float(lat), float(lon)) for lon, lat in pairs if abs(float(lat)) <= 90]
            if bends and bends[0].distance_m(places[tail]) > bends[-1].distance_m(places[tail]):
                bends.reverse()
            shape = [places[tail], *bends[1:-1], places[head]]
            name = str(data.get("name") or data.get("ref") or "")
            if name.startswith("["):
                name = " / ".join(match[1] for match in re.findall(r"(['\"])(.*?)\1", name))
            yield Link(tail, head, shape, road_class, name)
            if not graph.is_directed():
                yield Link(head, tail, shape[::-1], road_class, name)


def _place_of(path: Path, key: str, data: Mapping[str, Any]) -> Place:
    try:
        place = Place(float(data.get("lat") or data["y"]), float(data.get("lon") or data["x"]))
    except KeyError, ValueError:
        raise InputError(f"{path}: node {key} has no position; it needs x and y") from None
    if not (abs(place.lat) <= 90 and abs(place.lon) <= 180):
        raise InputError(f"{path}: node {key} is not in degrees; save the graph unprojected")
    return place
