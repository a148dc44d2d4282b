"""Every solver on Paradise in one traffic model, and a replay of the Camp Fire's sightings."""

from bench.common import Figure, data_folder, publish
from tocsin.agents.evacuation.plan import plan_evacuation
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.tables import read_destinations, read_origins
from tocsin.agents.evacuation.threats import read_fire
from tocsin.agents.evacuation.town import Town

FOLDER = data_folder() / "evac/paradise"
ORDER = "06:50"  # An assumption: about when a node at the ignition would have confirmed the fire.
BUFFER_S = 600
SOURCE = "real roads, simulated traffic"


def main() -> None:
    roads = read_roads(FOLDER / "roads_2018-11-07.graphml")
    town = Town.of(
        roads, read_origins(FOLDER / "origins.csv"), read_destinations(FOLDER / "exits.csv")
    )
    calm, qubo = (plan_evacuation(town, solver).summary() for solver in (None, "qubo"))
    fire_s = read_fire(FOLDER / "camp_fire_observations.csv", roads, ORDER)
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
        ]
    )


if __name__ == "__main__":
    main()
