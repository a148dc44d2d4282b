"""A picture of what `size` found."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from tocsin.runtime.plots import plotting
from tocsin.sim.sizing import Design
from tocsin.sim.solar import SolarYear
from tocsin.sim.year import first_hour


def plot_designs(designs: list[Design], year: SolarYear, reserve_wh: float, path: Path) -> None:
    """All the designs, and the year of the first."""
    with plotting(path, 4.5) as figure:
        axes = figure.subplot_mosaic("ab;ac", width_ratios=(2, 3))
        _draw_choice(axes["a"], designs)
        _draw_year(axes["b"], axes["c"], designs[0], first_hour(year), reserve_wh)


def _draw_choice(axes: Axes, designs: list[Design]) -> None:
    corners = sorted((design.battery_wh, design.panel_w) for design in designs)
    axes.step(*zip(*corners, strict=True), "o-", where="post")
    axes.plot(designs[0].battery_wh, designs[0].panel_w, "*", markersize=16)
    axes.set(xscale="log", yscale="log", xlabel="battery, Wh", ylabel="panel, W")
    for axis, values in zip((axes.xaxis, axes.yaxis), zip(*corners, strict=True), strict=True):
        axis.set_ticks(values, [f"{value:g}" for value in values])
    axes.minorticks_off()
    axes.set_title("Enough: on or above the line. The star is cheapest")


def _draw_year(stored: Axes, waits: Axes, best: Design, start_hour: int, reserve_wh: float) -> None:
    outcome = best.outcome
    stored.plot(outcome.stored_wh, linewidth=0.6)
    stored.axhline(reserve_wh, color="C3", linestyle="--", label="reserve")
    title = f"A year on {best.panel_w:g} W and {best.battery_wh:g} Wh"
    stored.set(title=title, ylabel="stored, Wh", ylim=(0, None))
    stored.plot(start_hour, outcome.stored_wh[start_hour], "o", label="the run starts, low")
    stored.legend(loc="best")
    waits.plot(np.array(outcome.delay_s) / 30, linewidth=0.6)
    waits.set(ylabel="minutes between readings", yscale="log")
    waits.yaxis.set_major_formatter("{x:g}")
    starts = np.flatnonzero(np.diff(outcome.month, prepend=0))
    for axes in (stored, waits):
        axes.set_xticks(starts, ["JFMAMJJASOND"[outcome.month[i] - 1] for i in starts])
