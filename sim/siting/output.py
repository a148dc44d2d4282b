"""A placement on disk: a scenario, its sites, and a picture."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LightSource
from msgspec import to_builtins

from tocsin.runtime.plots import plotting
from tocsin.runtime.tables import as_text, write_table
from tocsin.sim.draft import Draft
from tocsin.sim.landscape import CELL_M
from tocsin.sim.siting.place import Placement
from tocsin.sim.siting.sightings import HORIZON_S

FILES = ("placed.yaml", "sites.csv", "detection.png")
BLUE, ORANGE, GREY = "#1f5fa8", "#d9622b", "#666666"


def write_placement(placement: Placement, draft: Draft, out: Path | str) -> dict[str, str]:
    """Writes `FILES` in `out`, and returns their paths by what they are."""
    out = Path(out)
    scenario_file, sites_file, plot_file = (out / name for name in FILES)
    out.mkdir(parents=True, exist_ok=True)
    rows = [(name, f"{at.lat:.6f}", f"{at.lon:.6f}") for name, at, _ in placement.sites]
    write_table(sites_file, ("name", "lat", "lon"), rows)

    scenario, changes = draft.scenario, {"nodes": {"csv": str(sites_file.resolve())}}
    names = {as_text(site.name) for site in placement.sites} | {g.name for g in scenario.gauges}
    if any(fault.node not in names for fault in scenario.faults):
        changes["faults"] = to_builtins([f for f in scenario.faults if f.node in names])
    if scenario.people and not names.issuperset(scenario.people.planners):
        changes["people.planners"] = to_builtins(
            [n for n in scenario.people.planners if n in names]
        )
    scenario_file.write_text(draft.changed(changes).text(out), encoding="utf-8")

    with plotting(plot_file, 5) as figure:
        figure.suptitle(scenario.name, fontweight="bold")
        left, right = figure.subplots(1, 2)
        _draw_curve(left, placement)
        _draw_map(right, placement)
    return {"scenario": str(scenario_file), "sites_csv": str(sites_file), "plot": str(plot_file)}


def _draw_curve(axes: Axes, placement: Placement) -> None:
    nodes, placed, grid = (np.array(column) for column in zip(*placement.curve, strict=True))
    axes.plot(nodes, placed[:, 0] / 60, "o-", color=BLUE, label="Placed: first witness")
    axes.plot(nodes, placed[:, 1] / 60, "o:", color=BLUE, label="Placed: enough to confirm")
    axes.plot(nodes, grid[:, 0] / 60, "s-", color=GREY, label="Best even grid: first witness")
    axes.plot(nodes, grid[:, 1] / 60, "s:", color=GREY, label="Best even grid: enough to confirm")
    axes.axvline(len(placement.sites), color="#cccccc", zorder=0)
    axes.set(xlabel="Nodes", ylabel="Mean minutes from ignition", xlim=0, ylim=0)
    axes.set_title(
        f"On {len(placement.held_out.fires_m)} fires not used for placing; "
        f"one that is missed counts as {HORIZON_S // 60} minutes",
        fontsize=9,
    )
    axes.legend(loc="lower left")


def _draw_map(axes: Axes, placement: Placement) -> None:
    landscape = placement.threat.landscape
    half_km, homes_km = landscape.size_m / 2000, placement.threat.homes_m / 1000
    relief = LightSource(225).hillshade(landscape.elevation_m, dx=CELL_M, dy=CELL_M)
    extent = (-half_km, half_km, -half_km, half_km)
    axes.imshow(relief, cmap="gray", origin="lower", extent=extent, vmin=-1, vmax=1)
    fires_km = placement.held_out.fires_m / 1000
    sites_km = landscape.metres(site.place for site in placement.sites) / 1000
    axes.scatter(homes_km.real, homes_km.imag, 2, "#333333", linewidths=0, label="Homes")
    axes.scatter(fires_km.real, fires_km.imag, 9, ORANGE, marker="^", linewidths=0, label="Fires")
    lines = [[(at.real, at.imag) for at in sites_km[list(link)]] for link in placement.links]
    axes.add_collection(LineCollection(lines, colors=BLUE, linewidths=0.6, alpha=0.6))
    axes.scatter(
        sites_km.real, sites_km.imag, 36, BLUE, edgecolors="white", zorder=3, label="Nodes"
    )
    axes.set(xlabel="km east", ylabel="km north")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
