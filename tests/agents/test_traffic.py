"""The queues that are worked out a link at a time, against driving one car at a time."""

import heapq
from dataclasses import replace

import numpy as np
import pytest

from tocsin.agents.evacuation.roads import Link, Roads
from tocsin.agents.evacuation.town import Destination, Origin, Route, Town
from tocsin.agents.evacuation.traffic import drive
from tocsin.runtime.geo import Place

CORNERS = 6


def car_by_car(town, routes):
    roads, free_s = town.roads, np.zeros(CORNERS)
    journeys = [route.links for route in routes for _ in range(route.vehicles)]
    out_s, late_on, delay_s = {}, [-1] * len(journeys), np.zeros(CORNERS)
    moving = sorted((float(town.departure_s(car)), car, 0) for car in range(len(journeys)))
    while moving:
        now_s, car, driven = heapq.heappop(moving)
        out_s[car] = now_s
        for link in journeys[car][driven : driven + 1]:
            through_s = now_s + roads.travel_s[link]
            left_s = max(through_s, free_s[link])
            free_s[link] = left_s + 1 / roads.vehicles_per_s[link]
            delay_s[link] += left_s - through_s
            if left_s > town.unsafe_s[link] and late_on[car] < 0:
                late_on[car] = link
            heapq.heappush(moving, (left_s, car, driven + 1))
    return [out_s[car] for car in range(len(journeys))], late_on, delay_s


@pytest.mark.parametrize("seed", range(20))
def test_routes_that_feed_each_other_round_a_ring_road(seed):
    random = np.random.default_rng(seed)
    corners = [Place(39, -121).moved(*random.uniform(0, 500, 2)) for _ in range(CORNERS)]
    classes = random.choice(["service", "primary"], CORNERS)
    sides = [(n, (n + 1) % CORNERS) for n in range(CORNERS)]
    roads = Roads.of([Link(a, b, [corners[a], corners[b]], classes[a], "") for a, b in sides])
    homes = [Origin("", corner, int(random.integers(1, 40))) for corner in corners]
    town = Town.of(roads, homes, [Destination("", corners[0])])
    town = replace(town, departures=((0, 300), (0, 1)), unsafe_s=random.uniform(0, 1500, CORNERS))
    routes = [
        Route(n, 0, tuple(np.arange(n, n + random.integers(CORNERS)) % CORNERS), home.vehicles)
        for n, home in enumerate(homes)
    ]

    traffic, (out_s, late_on, delay_s) = drive(town, routes), car_by_car(town, routes)

    assert traffic.out_s == pytest.approx(out_s)
    assert traffic.late_on.tolist() == late_on
    assert traffic.delay_s == pytest.approx(delay_s, abs=1e-6)
