"""Every solver on Paradise, a replay of the Camp Fire, and Roxborough through many fires."""

import cmath
import dataclasses
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from random import Random

import numpy as np
from msgspec.structs import replace

from bench import roadside
from bench.common import ROOT, Figure, data_folder, publish
from tocsin.agents.evacuation.plan import plan_evacuation
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.tables import read_destinations, read_origins
from tocsin.agents.evacuation.threats import read_fire
from tocsin.agents.evacuation.town import Town
from tocsin.runtime.errors import InputError
from tocsin.sim.exodus import Exodus, Plans, evacuate, roads_blocked, roads_burn_s
from tocsin.sim.people import GROUPS, HORIZON_S
from tocsin.sim.run import simulate
from tocsin.sim.scenario import Fire, Scenario, Spot, load_scenario
from tocsin.sim.world import World

FOLDER = data_folder() / "evac/paradise"
ORDER = "06:50"  # An assumption: about when a node at the ignition would have confirmed the fire.
BUFFER_S = 600
IGNITIONS = 12
NETWORK_H = 1.75  # The last plan then holds: nearly everybody has left.
LANGUAGE_GAPS_MIN = (15, 60, 120)
SOURCE = "real roads, simulated traffic"


def roxborough_scenarios() -> Iterator[tuple[Scenario, int]]:
    """Each fire starts 2 km upwind of the town."""
    base, random = load_scenario(ROOT / "examples/evacuation.yaml"), Random(0)
    for seed in range(IGNITIONS):
        from_deg = 360 * (seed + random.random()) / IGNITIONS
        upwind_m = cmath.rect(1900, math.radians(90 - from_deg))
        fire = Fire(0.5, Spot(39.457, -105.075, upwind_m.real, upwind_m.imag))
        weather = replace(base.weather, wind_from_deg=from_deg)
        yield replace(base, weather=weather, fires=(fire,), duration_h=NETWORK_H), seed


def whole_run(scenario: Scenario, seed: int) -> tuple[World, float, Plans, int] | None:
    """The nodes detect, agree and plan. The world lasts until everybody has had time to leave."""
    try:
        outcome = simulate(scenario, seed)
    except InputError:  # On a lake, or off the raster.
        return None
    if not outcome.exodus:
        return None
    order_s = outcome.exodus.order_s
    world = World(replace(scenario, duration_h=order_s / 3600 + 4), seed)
    return world, order_s, outcome.plans, seed


def roxborough_figures() -> list[Figure]:
    fires = [run for pair in roxborough_scenarios() if (run := whole_run(*pair))]

    def runs(planned: bool = False, **changes: object) -> list[Exodus]:
        return [
            evacuate(world, replace(world.scenario.people, **changes), at_s, plans * planned, seed)
            for world, at_s, plans, seed in fires
        ]

    def minutes(exoduses: list[Exodus]) -> float:
        return float(np.mean([exodus.mean_to_safety_s for exodus in exoduses])) / 60

    def left_s(**changes: object) -> np.ndarray:
        """By language gap, ignition and group."""
        by_gap = [runs(language_gap_min=gap_min, **changes) for gap_min in LANGUAGE_GAPS_MIN]
        return np.array([[mean_left_s(exodus) for exodus in each] for each in by_gap])

    def gap_ratio(theirs_s: np.ndarray, ours_s: np.ndarray) -> float:
        return float((np.ptp(theirs_s, axis=2).sum(1) / np.ptp(ours_s, axis=2).sum(1)).min())

    planned = runs(planned=True)
    planned_min, static_min = minutes(planned), minutes(runs())
    ideal_min = np.mean([foresight_min(f[0], e) for f, e in zip(fires, planned, strict=True)])
    ours_s, english_s = left_s(), left_s(translated=False, coordinated=False)
    reminded_s = left_s(translated=False)
    at_once_s = left_s(groups=tuple(replace(g, reached=1) for g in GROUPS), coordinated=False)
    source = "simulation"
    return [
        Figure("ignitions", len(fires), source),
        Figure("minutes_to_safety", planned_min, source),
        Figure("static_minutes_to_safety", static_min, source),
        Figure("time_saved_vs_static", 1 - planned_min / static_min, source, at_least=0.35),
        Figure("minutes_with_foresight", float(ideal_min), source),
        Figure("minutes_with_no_coordinators", minutes(runs(True, coordinated=False)), source),
        Figure("minutes_with_no_drills", minutes(runs(True, drills=0)), source),
        Figure("language_gap_ratio", gap_ratio(english_s, ours_s), source, at_least=2),
        Figure("gap_ratio_vs_english_reminders", gap_ratio(reminded_s, ours_s), source),
        Figure("gap_ratio_if_all_hear_at_once", gap_ratio(english_s, at_once_s), source),
        Figure("groups_that_leave_later", int((ours_s > english_s + 1).sum()), source, at_most=0),
    ]


def foresight_min(world: World, exodus: Exodus) -> float:
    """The same departures on empty roads, each driver knowing all that the fire will do."""
    town, roads = exodus.town, exodus.town.roads
    onward, exits = defaultdict(list), set(town.destination_at.tolist())
    columns = roads.tail, roads.head, roads.travel_s, roads_burn_s(world, town)
    for link, (blocked_s, _) in roads_blocked(world, town).items():
        columns[-1][link] = min(columns[-1][link], blocked_s)
    for tail, *link in zip(*(column.tolist() for column in columns), strict=True):
        onward[tail].append(link)

    def out_s(left_s: float, home: int) -> float:
        frontier, seen = [(left_s, home)], set()
        while frontier and frontier[0][1] not in exits:
            now_s, junction = heapq.heappop(frontier)
            for head, travel_s, burns_s in onward[junction] if junction not in seen else ():
                if now_s + travel_s < burns_s:
                    heapq.heappush(frontier, (now_s + travel_s, head))
            seen.add(junction)
        return frontier[0][0] if frontier else math.inf

    homes = np.repeat(town.origin_at, town.vehicles).tolist()
    ideal = dataclasses.replace(
        exodus, out_s=np.array(list(map(out_s, exodus.left_s, homes, strict=True)))
    )
    return ideal.mean_to_safety_s / 60


def mean_left_s(exodus: Exodus) -> np.ndarray:
    left_s = np.minimum(exodus.left_s, exodus.order_s + HORIZON_S)
    return np.bincount(exodus.group_of, left_s) / np.bincount(exodus.group_of)


def main() -> None:
    roads = read_roads(FOLDER / "roads_2018-11-07.graphml")
    town = Town.of(
        roads, read_origins(FOLDER / "origins.csv"), read_destinations(FOLDER / "exits.csv")
    )
    calm, qubo = (plan_evacuation(town, solver).summary() for solver in (None, "qubo"))
    fire_s = read_fire(FOLDER / "camp_fire_observations.csv", town.roads, ORDER)
    replay = plan_evacuation(town.threatened(fire_s - BUFFER_S)).summary()
    publish(
        [
            Figure("clearance_min", calm["clearance_min"], SOURCE, at_most=170),
            Figure("plan_cpu_s", calm["plan_s"], SOURCE, at_most=2),
            Figure("nearest_exit_min", calm["nearest_exit_min"], SOURCE),
            Figure("lower_bound_min", calm["lower_bound_min"], SOURCE),
            Figure("qubo_clearance_min", qubo["clearance_min"], SOURCE),
            Figure("qubo_cpu_s", qubo["plan_s"], SOURCE),
            Figure("camp_fire_trapped", replay["trapped"], SOURCE),
            Figure(
                "camp_fire_nearest_exit_trapped",
                replay["vehicles"] - replay["nearest_exit_evacuated"],
                SOURCE,
            ),
            Figure("camp_fire_plan_cpu_s", replay["plan_s"], SOURCE),
            *roxborough_figures(),
            *roadside.figures(),
        ]
    )


if __name__ == "__main__":
    main()
