"""What drones save in the Roxborough evacuation, when roads are blocked where no node can see."""

import dataclasses
from random import Random

import numpy as np
from msgspec.structs import replace

from bench.common import Figure
from bench.evacuate import foresight_min, roxborough_scenarios, whole_run
from tocsin.agents.evacuation.agent import load_town
from tocsin.agents.evacuation.nearest import nearest_exit
from tocsin.agents.evacuation.threats import links_at
from tocsin.agents.evacuation.town import Town
from tocsin.agents.evacuation.traffic import drive
from tocsin.runtime.geo import Place
from tocsin.sim.exodus import Exodus, evacuate, planner_settings
from tocsin.sim.scenario import Blockage, DroneBase, Scenario, Spot

BLOCKAGES = 3
BASE = Spot(39.457, -105.075)  # The middle of the town.
DRONES = (DroneBase("drone-1", BASE), DroneBase("drone-2", BASE))


def blocked_places(town: Town, random: Random) -> list[Place]:
    """Anywhere that the town's cars drive, with equal chance for each vehicle-metre.

    One that would leave a home with no way out is drawn again, since no plan could help there.
    """
    roads, (samples_m, link) = town.roads, town.roads.samples
    load, homes = drive(town, nearest_exit(town)).load, town.origin_at[town.origin_at >= 0]

    def stranded(cost_s: np.ndarray) -> int:
        return int(np.isinf(roads.quickest(cost_s, town.destination_at.tolist()).cost[homes]).sum())

    cost_s, places = roads.travel_s, list[Place]()
    while len(places) < BLOCKAGES:
        place = roads.place(random.choices(samples_m, load[link].tolist())[0])
        tried_s = cost_s.copy()
        tried_s[links_at(roads, place, "")] = np.inf
        if stranded(tried_s) == stranded(cost_s):
            cost_s, places = tried_s, [*places, place]
    return places


def minutes_of(scenario: Scenario, seed: int) -> dict[str, float] | None:
    """From the moment at which the fixed nodes alone confirm the fire."""
    assert scenario.people
    town, at_h = load_town(planner_settings(scenario.people))[0], scenario.fires[0].at_h
    places = blocked_places(town, Random(seed))
    blocked = replace(scenario, blockages=tuple(Blockage(at_h, Spot(p.lat, p.lon)) for p in places))
    without = whole_run(blocked, seed)
    if not (without and (flown := whole_run(replace(blocked, drones=DRONES), seed))):
        return None
    world, order_s, plans, _ = without

    def minutes(exodus: Exodus) -> float:
        return dataclasses.replace(exodus, order_s=order_s).mean_to_safety_s / 60

    with_drones = evacuate(flown[0], scenario.people, *flown[1:])
    return {
        "static": minutes(evacuate(world, scenario.people, order_s, (), seed)),
        "replanned": minutes(evacuate(world, scenario.people, order_s, plans, seed)),
        "drones": minutes(with_drones),
        "foresight": foresight_min(flown[0], dataclasses.replace(with_drones, order_s=order_s)),
        "confirmed_sooner": (order_s - flown[1]) / 60,
    }


def figures(_: object = None) -> list[Figure]:
    runs = [run for pair in roxborough_scenarios() if (run := minutes_of(*pair))]
    mean = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    saved = [run["replanned"] - run["drones"] for run in runs]
    error = float(np.std(saved, ddof=1) / np.sqrt(len(saved)))
    source, ours = "simulation", mean["drones"]
    return [
        Figure("blocked_ignitions", len(runs), source),
        *(Figure(f"minutes_{key}", value, source) for key, value in mean.items()),
        Figure("minutes_saved_standard_error", error, source),
        Figure("time_saved_by_drones", 1 - ours / mean["replanned"], source, at_least=0.10),
        Figure("time_saved_vs_static", 1 - ours / mean["static"], source, at_least=0.40),
    ]
