"""Roxborough with 30 nodes: placed, against even grids, with the simulator's own nodes.

The fires and their winds are drawn apart from those that chose the sites. Every layout meets the
same ones, and a fire that is not seen within the horizon counts as that late.
"""

import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx
import numpy as np

from bench.common import ROOT, Figure, data_folder, publish
from tocsin.runtime.tables import write_table
from tocsin.sim.draft import Draft
from tocsin.sim.jobs import run_jobs
from tocsin.sim.radio import Channel
from tocsin.sim.siting.grids import ranked_grids
from tocsin.sim.siting.place import place_nodes
from tocsin.sim.siting.sightings import HORIZON_S, Sightings, nth_soonest_s
from tocsin.sim.sweep.runs import Run, measure

NODES, FIRES, GRIDS_SIMULATED, CHANNEL_SEEDS = 30, 200, 3, 200
CALM_H = 0.25


def simulated_s(draft, places, fires, processes):
    """For each fire, the seconds until it is suspected, and confirmed."""
    with TemporaryDirectory() as folder:
        sites = Path(folder, "sites.csv")
        write_table(sites, ("lat", "lon"), [(place.lat, place.lon) for place in places])
        settings = {"nodes": {"csv": str(sites)}}
        runs = [Run(draft, settings, fire, seed, True) for seed, fire in enumerate(fires)]
        results = dict(run_jobs(measure, runs, processes))
    keys = ("first_suspected_s", "first_confirmed_s")
    return np.array([[results[n][key] or HORIZON_S for key in keys] for n in range(len(runs))])


def outlives_a_loss(radio, points_m, landscape):
    """The share of seeds whose two-way links in the simulator leave no single point of failure."""
    positions_m, held = [(at.real, at.imag) for at in points_m], 0
    for seed in range(CHANNEL_SEEDS):
        mesh = networkx.empty_graph(len(points_m), networkx.DiGraph)
        mesh.add_edges_from(Channel(radio, positions_m, seed, landscape).links)
        held += networkx.is_biconnected(mesh.to_undirected(reciprocal=True))
    return held / CHANNEL_SEEDS


def main(fire_count=FIRES, processes=None):
    data_folder()
    draft = Draft.of(ROOT / "examples/evacuation.yaml")
    draft = draft.changed({"fires.0.at_h": CALM_H, "duration_h": CALM_H + HORIZON_S / 3600})
    began_s = time.process_time()
    placement = place_nodes(draft.scenario, NODES)
    place_s = time.process_time() - began_s
    threat, landscape = placement.threat, placement.threat.landscape
    fires = list(islice(threat.ignitions("benchmark"), fire_count))

    grids = ranked_grids(threat, placement.held_out, NODES)
    whole_map = next(grid for grid in grids if grid[0].endswith("the map"))
    layouts = {"placed": landscape.metres(site.place for site in placement.sites)}
    layouts |= dict([*grids[:GRIDS_SIMULATED], whole_map])
    times_s = {}
    for name, points_m in layouts.items():
        times_s[name] = simulated_s(draft, map(landscape.place, points_m), fires, processes)
        print(name, "suspected and confirmed after", times_s[name].mean(axis=0).round(), flush=True)
    placed_s = times_s.pop("placed")
    resamples = np.random.default_rng(0).integers(fire_count, size=(2000, fire_count))

    figures = []
    for column, (key, target) in enumerate((("detection", 1.5), ("confirmation", None))):
        best = min(times_s, key=lambda name: times_s[name][:, column].mean())
        ours_s, grid_s = placed_s[:, column], times_s[best][:, column]
        ratios = grid_s[resamples].mean(axis=1) / ours_s[resamples].mean(axis=1)
        values = {
            f"{key}_time_vs_grid_low": np.quantile(ratios, 0.025),
            f"{key}_time_vs_grid_high": np.quantile(ratios, 0.975),
            f"{key}_time_vs_whole_map_grid": times_s[whole_map[0]][:, column].mean()
            / ours_s.mean(),
        }
        for name, each_s, layout in (("placed", ours_s, "placed"), ("grid", grid_s, best)):
            values[f"{name}_{key}_s"] = each_s.mean()
            values[f"{name}_{key}_median_s"] = np.median(each_s)
            values[f"{name}_{key}_missed"] = np.mean(each_s >= HORIZON_S)
            if target:
                held = outlives_a_loss(draft.scenario.radio, layouts[layout], landscape)
                values[f"{name}_outlives_a_loss"] = held
        ratio = grid_s.mean() / ours_s.mean()
        figures.append(Figure(f"{key}_time_vs_grid", ratio, "simulation", at_least=target))
        figures += [Figure(name, value, "simulation") for name, value in values.items()]
    estimates = Sightings.of(threat, "benchmark", fire_count, fire_count)
    for name, layout in (("placed", "placed"), ("grid", grids[0][0])):
        estimate_s = nth_soonest_s(estimates.at(layouts[layout]), 1).mean()
        error = estimate_s / (times_s | {"placed": placed_s})[layout][:, 0].mean()
        figures.append(Figure(f"{name}_estimate_over_simulated", error, "simulation"))
    publish([*figures, Figure("place_cpu_s", place_s, "measured")])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
