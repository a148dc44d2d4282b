"""From a map to a network's keys, as a planner types it."""

import csv
from contextlib import suppress

import pytest
from commands import tocsin, tocsin_json
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.agents.evacuation.road_files import read_links
from tocsin.agents.evacuation.tables import read_destinations
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.sim.landscape import TerrainSettings
from tocsin.sim.scenario import load_scenario
from tocsin.sim.survey.box import Box
from tocsin.sim.survey.derive import derive_exits
from tocsin.sim.survey.town import make_scenario

CENTRE = Place(39.0, -121.0)
BBOX = "-121.006,38.995,-120.994,39.005"  # About 520 m each way.


def square(east_m, north_m, side_m):
    corners = ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
    return [(east_m + x * side_m, north_m + y * side_m) for x, y in corners]


ROADS = [
    ({"highway": "primary", "name": "=Main"}, [(-5000, 0), (-600, 0), (0, 0), (600, 0), (5000, 0)]),
    ({"highway": "residential", "name": "Spur"}, [(0, 0), (0, 350), (0, 700)]),
    ({"highway": "residential", "name": "Loop"}, [(0, 0), (0, -350), (600, -350), (600, 0)]),
    ({"highway": "footway"}, [(0, 350), (-5000, 350)]),
    ({"highway": "primary"}, [(-5000, 0), (-5000, 90_000), (5000, -90_000), (90_000, 0)]),
]
BUILDINGS = [
    ({"building": "house"}, square(20, 200, 12)),
    ({"building": "yes"}, square(-30, 200, 12)),
    ({"building": "yes"}, square(-50, 200, 3)),
    ({"building": "yes", "amenity": "school"}, square(20, 100, 20)),
    ({"building": "apartments", "building:flats": "8"}, square(20, 300, 20)),
    ({"building": "house"}, square(3000, 20, 12)),
]


def write_map(path, ways):
    points = list(dict.fromkeys(point for _, shape in ways for point in shape))
    lines = ['<osm version="0.6">']
    for ref, place in enumerate((CENTRE.moved(*point) for point in points), start=1):
        lines.append(f'<node id="{ref}" lat="{place.lat:.7f}" lon="{place.lon:.7f}"/>')
    for ref, (tags, shape) in enumerate(ways, start=1):
        parts = [f'<nd ref="{points.index(point) + 1}"/>' for point in shape]
        parts += [f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()]
        lines.append(f'<way id="{ref}">{"".join(parts)}</way>')
    path.write_text("\n".join([*lines, "</osm>"]))
    return path


def test_from_a_map_to_keys(tmp_path):
    write_map(tmp_path / "county.osm", ROADS[:4] + BUILDINGS)
    options = ("--bbox", BBOX, "--osm", "county.osm", "--wind", "W,5")
    made = tocsin_json("scenario", *options, cwd=tmp_path)
    assert made["households"] - made["households_guessed"] == 10
    assert sorted(way["name"] for way in made["exits"]) == ["=Main (east)", "=Main (west)"]
    assert "\n=" not in (tmp_path / "town/exits.csv").read_text()
    again = tocsin("scenario", *options, cwd=tmp_path)
    assert (again.returncode, "--force" in again.stderr) == (2, True)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    options = ("../town/scenario.yaml", "--nodes", 5, "--ignitions", 30)
    placed = tocsin_json("place", *options, cwd=elsewhere)
    assert (elsewhere / placed["plot"]).read_bytes().startswith(b"\x89PNG")
    assert tocsin("place", *options, cwd=elsewhere).returncode == 2
    scenario = elsewhere / placed["scenario"]
    scenario.write_text(scenario.read_text().replace("duration_h: 3", "duration_h: 1.7"))
    run = tocsin_json("sim", scenario, cwd=tmp_path)
    assert (run["nodes"], run["evacuation"]["households"]) == (5, made["households"])
    assert len(tocsin_json("init", scenario, "--out", tmp_path / "keys")["configs"]) == 5


def test_with_no_buildings_homes_line_the_streets_and_sum_to_the_census(tmp_path):
    extract = write_map(tmp_path / "state.osm", ROADS)
    make_scenario(Box.parse(BBOX), extract, tmp_path, households=100)
    homes = list(csv.DictReader((tmp_path / "homes.csv").read_text().splitlines()))
    assert 35 < len(homes) < 45  # 1,430 m of street.
    assert sum(int(home["households"]) for home in homes) == 100
    assert max(CENTRE.distance_m(k.shape[0]) for k in read_links(tmp_path / "roads.graphml")) < 800


def test_a_box_alone_lists_the_downloads():
    listed = tocsin_json("scenario", "--bbox", BBOX)["downloads"]
    assert all(any(site in file["where"] for file in listed) for site in ("geofabrik", "landfire"))


def test_a_box_beside_the_map_is_refused_and_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"no roads.*latitude 10\.005"):
        make_scenario(
            Box(20, 10, 20.01, 10.01), write_map(tmp_path / "a.osm", ROADS), tmp_path / "o"
        )
    assert not (tmp_path / "o").exists()


def test_the_four_ways_out_of_paradise_are_found(data):
    links = read_links(data / "evac/paradise/roads_2018-11-07.graphml")
    found = derive_exits(links, Box.parse("39.65,-121.75,39.87,-121.5"))
    for known in read_destinations(data / "evac/paradise/exits.csv"):
        assert min(known.place.distance_m(way.place) for way in found) < 100, known.name


def test_roxborough_gets_its_real_terrain(data, tmp_path):
    folder = data / "evac/roxborough"
    rasters = TerrainSettings(lcp=folder / "landscape.lcp", crs="EPSG:32613")
    box = Box.parse("-105.1,39.42,-105.05,39.475")
    made = make_scenario(box, folder / "roads.osm.pbf", tmp_path, rasters)
    assert 700 < made["households"] < 2000  # About 900 homes took part in its drill.
    assert "Rampart Range" in made["exits"][0]["name"]
    assert "The rasters miss" in made["notes"][0]  # They end 400 m west of the box.
    assert load_scenario(tmp_path / "scenario.yaml").terrain.lcp.samefile(rasters.lcp)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text() | st.lists(st.floats().map(str), min_size=4, max_size=4).map(",".join))
def test_any_box_is_read_or_refused(text):
    with suppress(InputError):
        assert min(Box.parse(text).size_m) > 0


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([tags for tags, _ in ROADS + BUILDINGS]),
            st.lists(st.tuples(*[st.sampled_from([-700, 0, 300, 4000])] * 2), max_size=4),
        ),
        max_size=5,
    )
)
def test_any_map_gives_a_scenario_or_a_reason(tmp_path_factory, ways):
    folder = tmp_path_factory.mktemp("map")
    with suppress(InputError):
        made = make_scenario(Box.parse(BBOX), write_map(folder / "map.osm", ways), folder)
        assert made["households"] and made["exits"]
