import json

import numpy as np
import pytest
from commands import tocsin, tocsin_json
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.agents.evacuation.advice import green_splits, inbound_routes
from tocsin.agents.evacuation.export import write_plan
from tocsin.agents.evacuation.plan import SOLVERS, plan_evacuation
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.roads import Link, Roads
from tocsin.agents.evacuation.tables import read_destinations, read_origins
from tocsin.agents.evacuation.threats import read_closures, read_fire
from tocsin.agents.evacuation.town import Destination, Origin, Town
from tocsin.agents.evacuation.zones import LATE_S, choices_of, energy_of
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place

HERE = Place(39.0, -121.0)


def at(east, north=0):
    return HERE.moved(500 * east, 500 * north)


def two_way(*ways):
    links = [Link(a, b, [at(*a), at(*b)], "residential", name) for a, b, name in ways]
    return Roads.of(
        links + [Link(k.head, k.tail, k.shape[::-1], k.road_class, k.name) for k in links]
    )


# A town at 0, with a near exit to the west and a far one to the east.
ROADS = two_way(
    ((0, 0), (-1, 0), "West Road"), ((0, 0), (3, 0), "East Road"), ((0, 1), (0, 0), "Hill Street")
)
EXITS = [Destination("west", at(-1)), Destination("east", at(3))]


def town(vehicles=600, exits=EXITS, language=""):
    return Town.of(ROADS, [Origin("homes", at(0), vehicles, language)], exits)


def unsafe(name, time_s):
    return np.where(np.array(ROADS.names) == name, time_s, np.inf)


def test_a_crowd_is_split_between_exits_and_a_few_take_the_nearest():
    crowd = plan_evacuation(town()).summary()
    assert crowd["nearest_exit_min"] == pytest.approx(60.6, abs=0.1)
    assert crowd["lower_bound_min"] <= crowd["clearance_min"] == pytest.approx(31.4, abs=0.2)
    assert plan_evacuation(town(5)).summary()["exits"][0]["vehicles"] == 5


def test_a_road_is_used_only_until_the_fire_comes():
    plan = plan_evacuation(town().threatened(unsafe("West Road", 600)))
    assert (plan.trapped, plan.summary()["exits"][0]["vehicles"]) == ([], 93)
    assert plan.nearest.safe.sum() == 93


def test_the_trapped_are_counted_with_a_reason():
    homes = [Origin("hill", at(0, 1), 3), Origin("ranch", at(0, 9), 2), Origin("town", at(0), 10)]
    cut_off = Town.of(ROADS, homes, [Destination("school", at(3), capacity=6)])
    assert plan_evacuation(cut_off.threatened(unsafe("Hill Street", 0))).trapped == [
        (0, 3, "every way out is closed"),
        (1, 2, "no road nearby"),
        (2, 4, "no shelter within reach has room"),
    ]


def test_a_choice_costs_its_trips_its_queues_and_being_late():
    homes = [Origin("hill", at(0, 1), 3), Origin("also", at(0, 1), 1), Origin("out", at(-1), 2)]
    # Each 500 m takes 45 s, so the hill's cars leave West Road after 90.
    burning = Town.of(ROADS, homes, EXITS[:1]).threatened(unsafe("West Road", 80))
    choices, _ = choices_of(burning, np.zeros(3, int))
    queues_s = 2 * 4**2 / 2 * 6
    assert energy_of(burning, choices).item() == pytest.approx(4 * (90 + LATE_S) + queues_s)


def test_annealing_prefers_a_shelter_that_speaks_the_language():
    shelters = [EXITS[0]._replace(languages={"en"}), EXITS[1]._replace(languages={"en", "es"})]
    for language, chosen in (("en", 0), ("es", 1)):
        assert [r.destination for r in SOLVERS["qubo"](town(3, shelters, language))] == [chosen]


def test_responders_get_a_way_in_and_a_merge_gets_its_green_split():
    homes = [Origin("hill", at(0, 1), 300), Origin("east", at(3), 100)]
    plan = plan_evacuation(Town.of(ROADS, homes, EXITS[:1]))
    (split,) = green_splits(plan)
    assert {ROADS.names[link]: round(share, 2) for link, share in split.shares.items()} == {
        "Hill Street": 0.7,
        "East Road": 0.3,
    }
    assert ROADS.names[inbound_routes(plan)[0].links[0]] == "West Road"


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(list(SOLVERS)))
def test_any_plan_accounts_for_everyone_and_keeps_every_rule(seed, solver):
    random = np.random.default_rng(seed)
    grid = [
        ((x, y), (x + dx, y + dy))
        for x in range(4)
        for y in range(4)
        for dx, dy in ((0, 1), (1, 0), (0, -1), (-1, 0))
    ]
    roads = Roads.of(
        [Link(a, b, [at(*a), at(*b)], "service", "") for a, b in grid if random.random() < 0.8]
    )
    homes = [
        Origin("h", at(*random.integers(4, size=2)), int(n)) for n in random.integers(0, 60, 8)
    ]
    ends = [
        Destination("d", at(*random.integers(4, size=2)), room)
        for room in (None, 20, 70)[seed % 2 :]
    ]
    threatened = Town.of(roads, homes, ends).threatened(
        random.choice([0, 300, 900, np.inf, np.inf], len(roads.tail))
    )
    plan = plan_evacuation(threatened, solver)

    summary = plan.summary()
    assert summary["evacuated"] + summary["trapped"] == summary["vehicles"]
    assert summary["lower_bound_min"] <= summary["clearance_min"]
    assert all(
        e["vehicles"] <= room for e, room in zip(summary["exits"], threatened.room, strict=True)
    )
    for origin, destination, links, _ in plan.routes:
        visited = [threatened.origin_at[origin], *roads.head[list(links)]]
        assert visited == [*roads.tail[list(links)], threatened.destination_at[destination]]
        assert (threatened.unsafe_s[list(links)] > 0).all()


def test_openstreetmap_one_ways_paths_and_missing_nodes(tmp_path):
    def way(number, refs, **tags):
        inside = [f'<nd ref="{r}"/>' for r in refs] + [
            f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()
        ]
        return f'<way id="{number}">{"".join(inside)}</way>'

    nodes = "".join(f'<node id="{i}" lat="39.00{i}" lon="-121"/>' for i in range(1, 5))
    ways = way(1, [1, 2], highway="primary", oneway="-1") + way(2, [2, 3, 99], highway="service")
    (tmp_path / "t.osm").write_text(
        f'<osm version="0.6">{nodes}{ways}{way(3, [3, 4], highway="footway")}</osm>'
    )
    roads = read_roads(tmp_path / "t.osm")
    northward = (roads.junctions_m[roads.head] - roads.junctions_m[roads.tail]).imag > 0
    assert list(zip(roads.vehicles_per_s * 3600, northward, strict=True)) == [
        (1400, False),
        (300, True),
        (300, False),
    ]


@pytest.mark.parametrize(
    "text", ["west rd\n", "Road;Cost\nWEST ROAD;\n", f"lat,lon\n39,{at(-0.5).lon}\n"]
)
def test_a_road_is_closed_by_name_or_by_point(tmp_path, text):
    (tmp_path / "c.csv").write_text(text)
    assert np.array_equal(read_closures(tmp_path / "c.csv", ROADS)[0], unsafe("West Road", 0))


def test_sightings_are_timed_from_the_order(tmp_path):
    (tmp_path / "f.csv").write_text(f"lat,lon,time\n39,{at(2).lon},00:10\n")
    assert np.array_equal(read_fire(tmp_path / "f.csv", ROADS, "23:50"), unsafe("East Road", 1200))


def test_doubtful_input_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("Wset Road\n")
    with pytest.raises(InputError, match="did you mean 'west road'"):
        read_closures(tmp_path / "t.csv", ROADS)
    (tmp_path / "t.csv").write_text('lat,lon,households\n39,-121,"1,200"\n')
    with pytest.raises(InputError, match="thousands"):
        read_origins(tmp_path / "t.csv")
    with pytest.raises(InputError, match="km from any road"):
        town(exits=[Destination("far", at(50))])


def test_the_map_opens_and_names_stay_text(page, tmp_path):
    markup = "<img src=x>"
    write_plan(plan_evacuation(town(exits=[Destination(markup, at(3), 400)])), tmp_path)
    page.goto((tmp_path / "map.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert "200 cannot" in page.inner_text("h1")
    assert markup in page.inner_text("#side") and not page.locator("img").count()


def test_paradise_clears_in_time(data, tmp_path):
    folder = data / "evac/paradise"
    files = (
        "--origins",
        folder / "origins.csv",
        "--exits",
        folder / "exits.csv",
        "--out",
        tmp_path,
    )
    summary = tocsin_json("evacuate", folder / "roads_2018-11-07.graphml", *files)

    assert (summary["evacuated"], summary["trapped"]) == (12_468, 0)
    assert 154 <= summary["lower_bound_min"] <= summary["clearance_min"] <= 170
    assert summary["nearest_exit_min"] == pytest.approx(245, abs=2)
    routes = json.loads((tmp_path / "routes.geojson").read_text())["features"]
    assert sum(route["properties"]["vehicles"] for route in routes) == 12_468


def test_annealing_gives_the_same_plan_each_time(data):
    folder = data / "evac/paradise"
    homes, exits = read_origins(folder / "origins.csv"), read_destinations(folder / "exits.csv")
    paradise = Town.of(read_roads(folder / "roads_2018-11-07.graphml"), homes, exits)
    assert SOLVERS["qubo"](paradise) == SOLVERS["qubo"](paradise)


def test_roxborough_from_openstreetmap_with_a_raster_fire(data):
    folder = data / "evac/roxborough"
    files = ("--origins", folder / "households.csv", "--exits", folder / "exits.csv")
    arguments = (
        "evacuate",
        folder / "roads.osm.pbf",
        *files,
        "--fire",
        folder / "flammap_arrival_min.asc.gz",
    )
    assert "--fire-crs" in tocsin(*arguments).stderr
    early, late = (
        tocsin_json(*arguments, "--fire-crs", "EPSG:32613", "--start", s)
        for s in ("00:00", "06:00")
    )
    assert early["trapped"] == 0 < late["trapped"] == 1000 - late["evacuated"]
