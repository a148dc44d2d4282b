"""Who lives where, and which roads lead out, as far as a map shows it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import networkx
import numpy as np
import shapely

from tocsin.agents.evacuation.road_files import RAMP
from tocsin.agents.evacuation.roads import ROAD_CLASSES, Link, nearest
from tocsin.agents.evacuation.town import Destination
from tocsin.runtime.geo import Place
from tocsin.sim.landscape import Points
from tocsin.sim.survey.box import Box
from tocsin.sim.survey.extract import BEYOND_M, Building

STREET_M_PER_HOME = {
    "residential": 35.0,
    "living_street": 25.0,
    "road": 150.0,
    "unclassified": 150.0,
}
MAPPED_M = 80.0  # A street this near to a mapped building has had its buildings mapped.
THROUGH = {"motorway", "trunk", "primary", "secondary", "tertiary", "ramp"}
EDGE_SHARE = 0.05  # Of the map's width: a road that stops this near to its rim was cut there.
EXITS_APART_M = 250.0
EXITS_MAX = 40


class Home(NamedTuple):
    place: Place
    households: int
    source: str  # "building" or "street".


def derive_homes(links: Sequence[Link], buildings: Sequence[Building], box: Box) -> list[Home]:
    """Mapped dwellings and, along the streets that have no building mapped, a guess."""
    guessed, seen, owed = list[Place](), set[frozenset[Place]](), 0.5
    for link in links:
        if link.road_class in STREET_M_PER_HOME and frozenset(link.shape) not in seen:
            seen.add(frozenset(link.shape))  # Both directions are one street.
            for start, end in pairwise(link.shape):
                share = start.distance_m(end) / STREET_M_PER_HOME[link.road_class]
                east_m, north_m = start.offset_to(end)
                while owed < share:
                    guessed.append(start.moved(east_m * owed / share, north_m * owed / share))
                    owed += 1
                owed -= share
    guessed = [place for place in guessed if box.holds(place.lat, place.lon)]
    if buildings and guessed:
        away_m = nearest(_metres(box, [b.place for b in buildings]), _metres(box, guessed))[0]
        guessed = [place for place, m in zip(guessed, away_m, strict=True) if m > MAPPED_M]
    mapped = [Home(place, households, "building") for place, households in buildings if households]
    return mapped + [Home(place, 1, "street") for place in guessed]


def scaled(homes: Sequence[Home], households: int) -> list[Home]:
    """To a known total, spread as evenly as whole numbers allow."""
    totals = np.cumsum([0, *(home.households for home in homes)])
    shares = np.diff(np.rint(totals * households / totals[-1])).astype(int).tolist()
    return [home._replace(households=n) for home, n in zip(homes, shares, strict=True) if n]


def derive_exits(links: Sequence[Link], box: Box) -> list[Destination]:
    """The widest first, named for their road and their side of the box."""
    exits, classes, names = list[Destination](), {"ramp": RAMP, **ROAD_CLASSES}, Counter[str]()
    for link in sorted(_ways_out(links, box), key=lambda k: classes[k.road_class], reverse=True):
        place = link.shape[-1]
        if all(place.distance_m(other.place) > EXITS_APART_M for other in exits):
            name = f"{link.name or 'Unnamed road'} ({_compass(box.centre, place)})"
            names[name] += 1
            exits.append(Destination(name + f" {names[name]}" * (names[name] > 1), place))
    return exits[:EXITS_MAX]


def _ways_out(links: Sequence[Link], box: Box) -> list[Link]:
    """The roads that leave the box and lead on, or that stop because the map does."""
    places = {link.tail: link.shape[0] for link in links} | {k.head: k.shape[-1] for k in links}

    def within(area: Box) -> set[Hashable]:
        return {junction for junction, at in places.items() if area.holds(at.lat, at.lon)}

    inside, rim = within(box), _rim(places, box)
    through = [link for link in links if link.road_class in THROUGH]
    cut = _ends(through) & rim
    away = (set(places) - within(box.widened(0.9 * BEYOND_M)) | cut) - inside
    in_town = [link for link in links if link.tail in inside]
    beyond = [link for link in links if link.tail not in inside and link.head not in inside]
    streets = {link.tail for link in in_town if link.road_class in STREET_M_PER_HOME}
    from_town = _reached(in_town, streets or inside)
    in_town = [link for link in in_town if link.tail in from_town]
    crossing = [link for link in in_town if link.head not in inside]
    leading = _reached(beyond, away, backwards=True)

    found = [
        k for k in crossing if k.road_class in THROUGH and (k.head in leading or k.head in rim)
    ]
    found += [k for k in in_town if k.road_class in THROUGH and k.head in cut and k.head in inside]
    # A side street counts if it leads to another main road, or if its homes have no other way.
    main = [link for link in beyond if link.road_class in THROUGH]
    taken = _reached(main, {link.head for link in found})
    others = {link.tail for link in main} & leading - taken
    apart = _reached([link for link in beyond if link.head not in taken], others, backwards=True)
    served = _reached(in_town, {link.head for link in found}, backwards=True)
    found += [
        link
        for link in crossing
        if link.road_class in STREET_M_PER_HOME
        and link.head in (apart if link.tail in served else leading)
    ]
    # A map that was cut to the box shows no more than which roads touch its edge.
    last = _ends(links) & rim
    return found or crossing or [link for link in in_town if link.head in last]


def _ends(links: Sequence[Link]) -> set[Hashable]:
    """Junctions from which these roads go nowhere, or only back."""
    graph = networkx.DiGraph(link[:2] for link in links)
    return {
        at for at in graph if not graph.succ[at] or len({*graph.succ[at], *graph.pred[at]}) == 1
    }


def _rim(places: dict[Hashable, Place], box: Box) -> set[Hashable]:
    """Junctions near the edge of all that is mapped."""
    points_m = _metres(box, list(places.values()))
    points = np.asarray(shapely.points(points_m.real, points_m.imag))
    hull = shapely.MultiPoint(points.tolist()).convex_hull
    near = shapely.distance(hull.boundary, points) <= EDGE_SHARE * hull.length / np.pi
    return set(compress(places, near))


def _reached(
    links: Sequence[Link], starts: set[Hashable], backwards: bool = False
) -> set[Hashable]:
    graph = networkx.DiGraph((k.head, k.tail) if backwards else (k.tail, k.head) for k in links)
    graph.add_nodes_from(starts)
    return {junction for layer in networkx.bfs_layers(graph, list(starts)) for junction in layer}


def _metres(box: Box, places: Sequence[Place]) -> Points:
    centre = box.centre
    return np.array([complex(*centre.offset_to(place)) for place in places])


def _compass(centre: Place, place: Place) -> str:
    quarter = round(float(np.angle(complex(*centre.offset_to(place)))) / (np.pi / 2))
    return ("east", "north", "west", "south")[quarter % 4]
