"""From a box, a map and perhaps rasters to a folder that `tocsin sim` runs."""

import math
import shutil
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from tocsin.agents.evacuation.agent import load_town
from tocsin.runtime.errors import InputError
from tocsin.runtime.tables import write_table
from tocsin.sim.draft import Draft, refuse_to_overwrite, tree_of
from tocsin.sim.exodus import planner_settings
from tocsin.sim.ignitions import Threat
from tocsin.sim.landscape import Landscape, TerrainSettings, build_landscape
from tocsin.sim.scenario import Wind
from tocsin.sim.survey.box import Box
from tocsin.sim.survey.derive import derive_exits, derive_homes, scaled
from tocsin.sim.survey.extract import read_extract, touches, write_roads
from tocsin.sim.weather import WeatherSettings

FILES = ("scenario.yaml", "roads.graphml", "homes.csv", "exits.csv")
WILDLAND_M = 1000.0  # The terrain reaches this far past the box, since fires come from outside.
GRASS_AND_SHRUB = 122
POLE_M = 3.0
NODES, SPACING_M, GRID_RADIUS_M = 30, 500, 1500.0
FIRE_UPWIND_M = 1800.0
UNCOVERED_SHARE = 0.05
HEADER = "# Made by `tocsin scenario`. Roads and buildings: (c) OpenStreetMap contributors, ODbL.\n"


def downloads(box: Box) -> list[dict[str, str]]:
    """Which files a scenario of this box needs, where they are, and the option that takes each."""
    area = box.squared().widened(WILDLAND_M + 200)
    return [
        {
            "option": "--osm FILE",
            "what": "An OpenStreetMap extract: the .osm.pbf of your state or region",
            "where": "https://download.geofabrik.de/",
        },
        {
            "option": "--osm FILE",
            "what": "Or just this town; save it as town.osm",
            "where": f"https://overpass-api.de/api/map?bbox={area.widened(1000)}",
        },
        {
            "option": "--fuel FILE --elevation FILE",
            "what": f"In the US: LANDFIRE's FBFM40 (or FBFM13) and Elevation GeoTIFFs, for {area}",
            "where": "https://www.landfire.gov/viewer/",
        },
        {
            "option": "--elevation FILE",
            "what": "Elsewhere: any elevation GeoTIFF in metres, such as Copernicus GLO-30",
            "where": "https://opentopography.org/",
        },
    ]


def make_scenario(
    box: Box,
    extract: Path | str,
    out: Path | str,
    rasters: TerrainSettings | None = None,
    winds: Sequence[Wind] = (),
    households: int | None = None,
    name: str | None = None,
    force: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Writes `FILES` in `out`, all or none, and returns a summary that is ready for JSON."""
    extract, out = Path(extract), Path(out)
    refuse_to_overwrite(out, FILES, force, [extract])
    notes: list[str] = []
    terrain = _terrain(box, rasters or TerrainSettings(), notes)
    links, buildings = read_extract(extract, box, lambda share: progress(0.8 * share))
    homes, exits = derive_homes(links, buildings, box), derive_exits(links, box)
    if not homes:
        raise InputError(f"{extract}: the box holds no dwelling and no residential street; move it")
    if not exits:
        raise InputError(f"{extract}: no road leaves the box; draw it closer round the town")
    homes = scaled(homes, households) if households else homes
    total = sum(home.households for home in homes)
    guessed = sum(home.households for home in homes if home.source == "street")
    if guessed and not households:
        notes.append(
            f"{guessed:,} of the households are guessed from the length of streets that have no "
            "building mapped. If you know the town's total, give it with --households."
        )
    if not winds:
        winds = [Wind(WeatherSettings().wind_from_deg, WeatherSettings().wind_m_s)]
        notes.append("The wind is assumed. Give those of your fire days with --wind.")

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_roads([link for link in links if touches(link, box)], folder / "roads.graphml")
        rows = [(f"{at.lat:.6f}", f"{at.lon:.6f}", count, source) for at, count, source in homes]
        write_table(folder / "homes.csv", ("lat", "lon", "households", "source"), rows)
        ways_out = [(e.name, f"{e.place.lat:.7f}", f"{e.place.lon:.7f}") for e in exits]
        write_table(folder / "exits.csv", ("name", "lat", "lon"), ways_out)
        draft = _draft(folder, name or out.resolve().name, terrain, winds)
        notes += _stranded(draft)
        out.mkdir(parents=True, exist_ok=True)
        for file in FILES[1:]:
            shutil.copyfile(folder / file, out / file)
    text = Draft(out.absolute() / FILES[0], draft.root).text(out)
    (out / FILES[0]).write_text(HEADER + text, encoding="utf-8")
    return {
        "scenario": str(out / FILES[0]),
        "households": total,
        "households_guessed": guessed,
        "exits": [{"name": n, "lat": float(lat), "lon": float(lon)} for n, lat, lon in ways_out],
        "notes": notes,
        "downloads": [] if terrain.lcp or terrain.fuel else downloads(box)[2:],
    }


def _terrain(box: Box, rasters: TerrainSettings, notes: list[str]) -> TerrainSettings:
    size_m = 100 * math.ceil((max(box.size_m) + 2 * WILDLAND_M) / 100)
    terrain = replace(rasters, centre=box.centre, size_m=size_m)
    if not (terrain.lcp or terrain.fuel):
        terrain = replace(terrain, fuel_model=terrain.fuel_model or GRASS_AND_SHRUB)
        notes.append(f"With no fuel raster, all the land is fuel model {terrain.fuel_model}.")
    if not (terrain.lcp or terrain.elevation):
        terrain = replace(terrain, relief_m=0, town_radius_m=0)
        notes.append(
            "With no elevation, the land is flat: no hill blocks a radio or speeds a fire."
        )
    for problem in terrain.problems():
        raise InputError(f"{problem.what}; {problem.fix}")
    landscape = build_landscape(terrain)
    (wide_m, high_m), centres_m = box.size_m, landscape.centres_m
    outside_m = np.maximum(abs(centres_m.real) - wide_m / 2, abs(centres_m.imag) - high_m / 2)
    if (uncovered := np.mean(landscape.fuel[outside_m < WILDLAND_M] == 0)) > UNCOVERED_SHARE:
        notes.append(
            f"The rasters miss {uncovered:.0%} of the box and the kilometre round it. Nothing "
            "burns there, so no node will be placed to watch it."
        )
    return terrain


def _draft(folder: Path, name: str, terrain: TerrainSettings, winds: Sequence[Wind]) -> Draft:
    """With a plain grid of nodes on the homes, and a fire upwind of them."""
    defaults, wind = asdict(TerrainSettings()), max(winds, key=lambda wind: wind.share)
    changed = {key: value for key, value in asdict(terrain).items() if value != defaults[key]}
    files = {key: str(file.resolve()) for key, file in changed.items() if isinstance(file, Path)}
    centre = {key: round(degrees, 6) for key, degrees in asdict(changed["centre"]).items()}
    summer, zone_h = 8 if centre["lat"] > 0 else 2, round(centre["lon"] / 15)
    settings = {
        "version": 1,
        "name": name,
        "start": f"2027-{summer:02}-14T13:00{zone_h:+03}:00",
        "duration_h": 3,
        "terrain": changed | files | {"centre": centre},
        "weather": {"wind_m_s": wind.m_s, "wind_from_deg": wind.from_deg},
        "risk": {"winds": [asdict(each) for each in winds]},
        "radio": {"antenna_height_m": POLE_M},
        "people": {"roads": FILES[1], "origins": FILES[2], "exits": FILES[3]},
    }
    draft = Draft(folder / FILES[0], tree_of(settings))
    threat = Threat(draft.scenario)
    middle_m = _busiest_m(threat)
    upwind_m = middle_m - FIRE_UPWIND_M * np.sign(draft.scenario.weather.wind)
    cells = [start.cell for start in islice(threat.draw("example", 100), 100)]
    fire_m = min(threat.landscape.centres_m.flat[cells], key=lambda at_m: abs(at_m - upwind_m))
    return draft.changed(
        {
            "nodes": {
                "count": NODES,
                "spacing_m": SPACING_M,
                "centre": _spot(threat.landscape, middle_m),
            },
            "fires": [{"at_h": 1, "place": _spot(threat.landscape, fire_m)}],
        }
    )


def _busiest_m(threat: Threat) -> complex:
    """The middle of the most homes that the first grid can cover. A box may hold two villages."""
    homes_m, households = threat.homes_m, threat.households
    near = abs(homes_m[:: len(homes_m) // 200 + 1, None] - homes_m) < GRID_RADIUS_M
    return complex(np.average(homes_m, weights=households * near[(near @ households).argmax()]))


def _spot(landscape: Landscape, point_m: complex) -> dict[str, float]:
    return {key: round(degrees, 6) for key, degrees in asdict(landscape.place(point_m)).items()}


def _stranded(draft: Draft) -> list[str]:
    assert draft.scenario.people, "the draft names them"
    town = load_town(planner_settings(draft.scenario.people))[0]
    way_out = town.roads.quickest(town.roads.travel_s, town.destination_at.tolist())
    stranded = town.vehicles[(town.origin_at < 0) | np.isinf(way_out.cost[town.origin_at])].sum()
    note = f"{stranded:,} households have no road to an exit. Widen the box, or add to exits.csv."
    return [note] if stranded else []
