import math
import random
from itertools import combinations, pairwise

import networkx
import numpy as np
import pytest
import shapely
from airspaces import NOON_S, ORIGIN, at, box

from tocsin.agents.drone.routing import (
    Aircraft,
    Airspace,
    Flight,
    Margins,
    NoRouteError,
    Risk,
    Route,
    Terrain,
    Waypoint,
    Wind,
    check_route,
    fence_for,
    mission_items,
    plan_route,
)
from tocsin.agents.drone.zones import Datum, Zone, circle_zone
from tocsin.runtime.geo import Place

AIRCRAFT = Aircraft()
ACROSS = (1000, -9000, 1500, 9000)  # Too long to go around.


def plan(zones, aircraft=AIRCRAFT, airspace=None, **flight):
    flight = {"start": ORIGIN, "goal": at(3000, 0), "depart_s": NOON_S} | flight
    return plan_route(Airspace(zones, **airspace or {}), aircraft, Flight(**flight))


def levels(route):
    return [b.height_m for a, b in pairwise(route.waypoints) if a.place != b.place]


@pytest.mark.parametrize("seed", range(12))
def test_among_overlapping_zones_the_route_is_the_shortest(seed):
    rng = random.Random(seed)
    corners = [(rng.uniform(200, 2200), rng.uniform(-1200, 900)) for _ in range(12)]
    edges = [(x, y, x + rng.uniform(50, 600), y + rng.uniform(50, 900)) for x, y in corners]
    union = shapely.union_all([shapely.box(*each) for each in edges])
    inner, graph = union.buffer(-0.01), networkx.Graph()
    for a, b in combinations([(0, 0), (3000, 0), *map(tuple, shapely.get_coordinates(union))], 2):
        if not inner.intersects(shapely.LineString([a, b])):
            graph.add_edge(a, b, weight=math.dist(a, b))

    route = plan([box(str(each), *each) for each in edges], airspace={"margins": Margins(0)})

    shortest_m = networkx.shortest_path_length(graph, (0, 0), (3000, 0), "weight")
    assert route.length_m == pytest.approx(shortest_m, abs=3)


@pytest.mark.parametrize("seed", range(60))
def test_no_moment_of_a_flight_is_inside_a_zone(seed):
    rng, zones = random.Random(seed), []
    for number in range(10):
        x, y, from_s = rng.uniform(-300, 2700), rng.uniform(-900, 500), rng.uniform(-300, 400)
        floor, ceiling = rng.choice([(0, 50), (0, 100), (60, 500), (0, 500)])
        during = rng.choice([(-math.inf, math.inf), (from_s, from_s + rng.uniform(30, 500))])
        zones.append(
            box(str(number), x, y, x + 400, y + 700, floor=floor, ceiling=ceiling, during=during)
        )
    try:
        route = plan(zones, height_m=rng.choice([0, 80]), wind=Wind(6, rng.uniform(0, 360)))
    except NoRouteError as error:
        assert error.blocking and "checker" not in str(error)
        return
    for time_s in np.arange(NOON_S, route.end_s, 2.0):
        here = route.at(time_s)
        for zone in zones:
            assert not (
                zone.floor.metres < here.height_m < zone.ceiling.metres
                and zone.periods[0].start_s <= time_s <= zone.periods[0].end_s
                and not (zone.id in route.leaving and (here.escaping or time_s == NOON_S))
                and shapely.intersects_xy(zone.outline, here.place.lon, here.place.lat)
            )


def test_zones_that_touch_leave_no_gap():
    zones = [box("a", 1000, 0, 1500, 800), box("b", 1000, -800, 1500, 0)]
    assert plan(zones, airspace={"margins": Margins(0)}).length_m > 3300


def test_it_weaves_through_more_walls_than_a_word_has_bits():
    sides = [(-30, 3000), (-3000, 30)] * 40
    zones = [
        box(str(n), 200 * n, low, 200 * n + 20, high) for n, (low, high) in enumerate(sides, 1)
    ]
    route = plan(zones, airspace={"margins": Margins(0)}, goal=at(16_300, 0))
    assert route.length_m == pytest.approx(202 + 79 * math.hypot(180, 60) + 80 * 20 + 282, abs=20)


def test_it_flies_over_one_zone_and_under_the_next():
    route = plan([box("low", *ACROSS, ceiling=90), box("high", 2000, -9000, 2500, 9000, floor=60)])
    assert levels(route)[0] == 100 and levels(route)[-1] == 50
    assert route.length_m == pytest.approx(3000, abs=1)


def test_a_height_above_the_sea_takes_the_safe_side_until_the_ground_is_known():
    zones, short = [box("a", *ACROSS, floor=700, datum=Datum.SEA)], Aircraft(endurance_min=10)
    with pytest.raises(NoRouteError):
        plan(zones, short)
    assert levels(plan(zones, short, {"ground_m": (400, 630)})) == [60]


def test_it_waits_on_the_ground_where_that_costs_no_battery():
    route = plan([box("a", *ACROSS, during=(-60, 900))], Aircraft(endurance_min=6))
    assert route.waypoints[0].wait_s > 800
    assert route.airborne_s == pytest.approx(264, abs=1)
    assert "Leave 15 minutes later and the direct route is clear." in route.explanation


def test_in_the_air_it_hovers():
    route = plan([box("a", *ACROSS, during=(-60, 300))], height_m=80)
    assert route.waypoints[0].wait_s == pytest.approx(360 - 970 / 15, abs=1)


def test_an_authorised_zone_is_no_wall():
    assert plan([box("a", *ACROSS)], airspace={"authorised": ["a"]}).length_m < 3001


def test_the_battery_must_last_home_against_the_wind():
    trip = {"aircraft": Aircraft(endurance_min=12), "land": False, "home": ORIGIN}
    assert plan([], **trip).way_home.waypoints[-1][:2] == (ORIGIN, 0)
    with pytest.raises(NoRouteError, match=r"No way home.*battery"):
        plan([], wind=Wind(10, 270), **trip)


def test_the_zones_that_close_every_way_are_named():
    sides = {"w": (2500, -600, 2600, 600), "e": (3400, -600, 3500, 600)}
    sides |= {
        "n": (2500, 500, 3500, 600),
        "s": (2500, -600, 3500, -500),
        "aside": (500, -50, 600, 50),
    }
    with pytest.raises(NoRouteError) as refusal:
        plan([box(id, *edges) for id, edges in sides.items()])
    assert sorted(refusal.value.blocking) == ["e", "n", "s", "w"]


def test_on_the_ground_inside_a_zone_it_stays_there():
    with pytest.raises(NoRouteError, match="the start is inside a") as refusal:
        plan([box("a", -100, -900, 900, 900)])
    assert refusal.value.way_out is None


@pytest.mark.parametrize("begins_s", [-10, 65])
def test_a_zone_that_appears_overhead_is_left_by_the_nearest_free_side(begins_s):
    zones = [
        box("a", -100, -900, 900, 200, during=(begins_s, 9999)),
        box("b", -900, -900, -110, 150),
    ]
    route = plan(zones, height_m=80)
    way_out = [each for each in route.waypoints if each.escaping]
    assert "a" in route.leaving
    assert ORIGIN.distance_m(way_out[-1].place) < 240
    assert not zones[1].outline.intersects(
        shapely.LineString([(w.place.lon, w.place.lat) for w in route.waypoints])
    )


def test_the_way_out_is_given_even_if_the_goal_is_lost():
    with pytest.raises(NoRouteError) as refusal:
        plan([box("a", -100, -900, 4000, 900)], height_m=80)
    assert 130 < refusal.value.way_out.length_m < 140


def test_a_prediction_bends_a_route_but_never_blocks_it():
    low, high = at(3000, -600), at(5000, 600)
    risk = Risk(low.lon, low.lat, high.lon, high.lat, NOON_S, NOON_S + 7200, 0.95)
    route = plan([], goal=at(8000, 0), risks=[risk])
    assert route.length_m > 8200 and route.dodged == (risk,)
    assert plan([], goal=at(8000, 0), risks=[risk._replace(probability=0.01)]).length_m < 8001
    assert plan([], goal=at(4000, 0), risks=[risk]).length_m < 4500


def test_it_follows_a_ridge_within_its_climb_rate():
    ground_m = np.tile(500 + 400 * np.exp(-(((np.arange(100) - 40) / 6.0) ** 2)), (40, 1))
    low, high = at(-500, -1000), at(4500, 1000)
    terrain = Terrain.of(ground_m, (low.lon, low.lat, high.lon, high.lat))
    route = plan([box("a", 2000, -300, 2200, 300)], airspace={"terrain": terrain})
    for here in map(route.at, np.arange(NOON_S + 40, route.end_s - 40, 3.0)):
        assert (
            70
            < here.altitude_m - ground_m[0, int((ORIGIN.offset_to(here.place)[0] + 500) / 50)]
            < 135
        )
    assert route.airborne_s > 800 / AIRCRAFT.climb_m_s
    with pytest.raises(NoRouteError, match="does not cover the goal"):
        plan([], airspace={"terrain": terrain}, goal=at(6000, 0))


def test_a_zone_across_the_180th_meridian_is_avoided_from_both_sides():
    ends, zone = (
        (Place(-17, 179.98), Place(-17, -179.98)),
        circle_zone("a", Place(-17, -179.999), 800),
    )
    for start, goal in (ends, ends[::-1]):
        assert 4500 < plan([zone], start=start, goal=goal).length_m < 4800


def test_zones_come_and_go():
    airspace, flight = Airspace(), Flight(ORIGIN, at(3000, 0), NOON_S)
    route = plan_route(airspace, AIRCRAFT, flight)
    airspace.add(circle_zone("fire", at(1000, 0), 300))
    assert [each.zone_id for each in check_route(route, airspace)] == ["fire"]
    assert check_route(route.after(NOON_S + 150), airspace) == []
    assert plan_route(airspace, AIRCRAFT, flight).avoided == ("fire",)
    airspace.remove("fire")
    assert plan_route(airspace, AIRCRAFT, flight) == route


@pytest.mark.parametrize(
    ("height_m", "takes_s", "what"),
    [
        (130, 200, "height limit"),
        (10, 200, "above the ground"),
        (80, 100, "faster"),
        (80, 3000, "reserve"),
    ],
)
def test_the_checker_knows_the_aircraft(height_m, takes_s, what):
    ends = Waypoint(ORIGIN, min(height_m, 120), 0), Waypoint(at(3000, 0), height_m, takes_s)
    (violation,) = check_route(Route(ends), Airspace(), AIRCRAFT, battery=1)
    assert what in violation.what


def test_the_checker_sees_a_hover_in_a_margin():
    route = Route((Waypoint(at(980, 0), 80, NOON_S, wait_s=600),))
    assert check_route(route, Airspace([box("a", *ACROSS, during=(500, 900))]))
    assert not check_route(route, Airspace([box("a", *ACROSS, during=(700, 900))]))


def test_the_fence_holds_the_nearest_walls_and_none_that_the_route_passes_over():
    wavy = Zone("wavy", shapely.Point(at(500, 900).lon, at(500, 900).lat).buffer(0.002, 50))
    zones = [box("low", *ACROSS, ceiling=50), box("near", 2000, -100, 2200, 300), wavy]
    zones.append(circle_zone("far", at(0, 1900), 100))
    route = plan(zones)
    fence = fence_for(route, Airspace(zones), vertices_max=9)
    assert [len(ring) for ring in fence.polygons] == [4, 4] and fence.left_out == ("far",)
    assert [item.command for item in mission_items(route)] == [22, 178, 16, 16, 16, 21]
