"""Cut a town's roads and dwellings out of a map that may hold a whole state."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import networkx
import osmium
import shapely

from tocsin.agents.evacuation.osm import UNREADABLE, OsmFile
from tocsin.agents.evacuation.road_files import read_links
from tocsin.agents.evacuation.roads import Link
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.sim.survey.box import Box

BEYOND_M = 2000.0  # Roads are followed this far past the box, to see which of them lead away.
WAY_MAX_M = 30_000.0  # A road that starts further off does not reach the box.
WAYS_PER_BYTE = 1 / 120  # Roughly, in a .pbf. Only the progress bar uses it.

HOUSES = {"house", "detached", "semidetached_house", "bungalow", "cabin", "farm", "static_caravan"}
BLOCKS = {"apartments", "residential", "terrace", "dormitory"}
OTHER_USES = ("amenity", "shop", "office", "tourism", "leisure", "man_made", "power")
HOUSE_M2 = (50.0, 600.0)  # An untyped building of another size is a shed or a hall.
FLAT_M2 = 150.0
FLATS_MAX = 2000


class Building(NamedTuple):
    place: Place
    households: int  # Zero where nobody lives.


def read_extract(
    path: Path, box: Box, progress: Callable[[float], None]
) -> tuple[list[Link], list[Building]]:
    """The roads in and around `box`, and the buildings in it."""
    around, buildings = box.widened(BEYOND_M), list[Building]()
    if ".graphml" in path.name.lower():
        links = read_links(path)
    else:
        with TemporaryDirectory() as folder:
            try:
                buildings = _cut(path, box, Path(folder), progress)
            except UNREADABLE as error:
                formats = "give .osm, .osm.bz2, .osm.pbf or .graphml"
                raise InputError(f"{path}: not readable as a map: {error}; {formats}") from None
            try:
                links = read_links(Path(folder, "roads.osm.pbf"))
            except InputError as error:
                reason = str(error).rpartition("roads.osm.pbf: ")[2]
                raise InputError(f"{path}: the box {reason}; {_check(box)}") from None
    if not any(touches(link, box) for link in links):
        raise InputError(f"{path}: the box holds no roads that a car can use; {_check(box)}")
    return [link for link in links if touches(link, around)], buildings


def touches(link: Link, box: Box) -> bool:
    return any(box.holds(end.lat, end.lon) for end in (link.shape[0], link.shape[-1]))


def write_roads(links: Sequence[Link], path: Path) -> None:
    """As GraphML, in the form that OSMnx writes."""
    graph = networkx.MultiDiGraph(attribution="© OpenStreetMap contributors, ODbL 1.0")
    for tail, head, shape, road_class, name in links:
        graph.add_node(tail, x=shape[0].lon, y=shape[0].lat)
        graph.add_node(head, x=shape[-1].lon, y=shape[-1].lat)
        line = ", ".join(f"{place.lon:.7f} {place.lat:.7f}" for place in shape)
        highway = "motorway_link" if road_class == "ramp" else road_class
        name = re.sub(r"[\x00-\x1f]", " ", name)  # XML cannot hold these.
        graph.add_edge(tail, head, highway=highway, name=name, geometry=f"LINESTRING ({line})")
    networkx.write_graphml(graph, path, prettyprint=False)


def _check(box: Box) -> str:
    centre = f"latitude {box.centre.lat:.3f}, longitude {box.centre.lon:.3f}"
    return f"it lies around {centre}, being read as WEST,SOUTH,EAST,NORTH"


def _cut(path: Path, box: Box, folder: Path, progress: Callable[[float], None]) -> list[Building]:
    """Writes `roads.osm.pbf`. Only ways reach Python, and all the nodes' places stay on disk."""
    around, near = box.widened(BEYOND_M), box.widened(WAY_MAX_M)
    file = OsmFile(path)
    ways = file.ways("highway", "building", storage=f"sparse_file_array,{folder / 'places'}")
    buildings, roads, places = [], [], dict[int, Place]()
    expected = path.stat().st_size * WAYS_PER_BYTE + 1
    for number, way in enumerate(ways):
        if number % 10_000 == 0:
            progress(min(number / expected, 1))
        road, nodes = "highway" in way.tags, way.nodes
        first = nodes[0].location if len(nodes) else None
        if not first or (first.valid() and not (near if road else box).holds(first.lat, first.lon)):
            continue
        known = {node.ref: place for node in nodes if (place := file.place(node))}
        if road and any(around.holds(place.lat, place.lon) for place in known.values()):
            places |= known
            refs = [node.ref for node in nodes]
            roads.append(osmium.osm.mutable.Way(id=way.id, nodes=refs, tags=dict(way.tags)))
        elif not road and first.valid() and len(known) >= 3:
            buildings.append(_building(list(known.values()), way.tags))
    with osmium.SimpleWriter(str(folder / "roads.osm.pbf")) as writer:
        for ref, place in sorted(places.items()):
            writer.add_node(osmium.osm.mutable.Node(id=ref, location=(place.lon, place.lat)))
        for road_way in roads:
            writer.add_way(road_way)
    return buildings


def _building(corners: list[Place], tags: Mapping[str, str]) -> Building:
    def count(key: str) -> int:
        return int(text) if re.fullmatch(r"[0-9]{1,4}", text := tags.get(key, "")) else 0

    outline = shapely.Polygon([corners[0].offset_to(corner) for corner in corners])
    kind, households = tags["building"], 0
    if kind in HOUSES:
        households = 1
    elif kind in BLOCKS:
        households = max(int(outline.area * (count("building:levels") or 1) / FLAT_M2), 1)
    elif kind == "yes" and not any(use in tags for use in OTHER_USES):
        households = int(HOUSE_M2[0] <= outline.area <= HOUSE_M2[1])
    middle = outline.envelope.centroid
    return Building(
        corners[0].moved(middle.x, middle.y), min(count("building:flats") or households, FLATS_MAX)
    )
