"""What a sweep's runs say together: as figures, as a table, and as a picture."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import asdict

from tocsin.runtime.plots import plotting
from tocsin.runtime.tables import write_table
from tocsin.sim.sweep.intervals import Estimate, quantile, share
from tocsin.sim.sweep.runs import Run, Sweep

FILES = ("summary.json", "runs.csv", "distributions.png")
LEVELS = {"p10": 0.1, "median": 0.5, "p90": 0.9}
NOT_FIGURES = ("nodes", "simulated_s", "trace_sha256")
PLOTTED = {"first_suspected_s": "Suspected", "first_confirmed_s": "Confirmed"}
LEGEND_MAX = 12


def summarise(sweep: Sweep) -> dict[str, Any]:
    """Ready to print as JSON. Null is `never`, or a bound that the runs do not give."""
    groups = []
    for group in sweep.groups:
        ended = [(run, result) for run, result in group if result]
        names = dict.fromkeys(n for _, result in ended for n in result if n not in NOT_FIGURES)
        figures = {name: _distribution(name, ended, sweep.drawn) for name in names}
        groups.append({"settings": group[0][0].settings, "runs": len(ended), "figures": figures})
    runs = sum(map(len, sweep.groups))
    lost = sum(result is None for group in sweep.groups for _, result in group)
    return {"version": 1, "runs": runs - lost, "lost": lost, "groups": groups}


def write_sweep(sweep: Sweep, out: Path) -> dict[str, str]:
    """Writes `FILES` in `out`, and returns their paths by what they are."""
    summary_file, table_file, plot_file = (out / name for name in FILES)
    summary_file.write_text(json.dumps(summarise(sweep), indent=2) + "\n", encoding="utf-8")
    rows = [_inputs(run) | result for group in sweep.groups for run, result in group if result]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    write_table(table_file, titles, ([row.get(title) for title in titles] for row in rows))
    with plotting(plot_file, 4.5) as figure:
        _draw(figure, sweep)
    return {"summary": str(summary_file), "table": str(table_file), "plot": str(plot_file)}


def label(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items()) or "As written"


def _distribution(
    name: str, ended: Sequence[tuple[Run, dict[str, Any]]], drawn: bool
) -> dict[str, Any]:
    ended = [(run, result) for run, result in ended if name in result]
    independent = len({run.ignition for run, _ in ended}) if drawn else len(ended)
    # What never happened is the worst outcome, not a missing one.
    never = -math.inf if name.endswith(("_lead_h", "_peak_m")) else math.inf
    values = [never if result[name] is None else result[name] for _, result in ended]
    timed = name.endswith(("_s", "_lead_h"))
    happened = [math.isfinite(value) and (timed or value != 0) for value in values]
    mean = sum(values) / len(values)
    return {
        "runs": len(values),
        "happened": _plain(share(happened, independent)),
        "mean": round(mean, 3) if math.isfinite(mean) else None,
        **{key: _plain(quantile(values, level, independent)) for key, level in LEVELS.items()},
    }


def _plain(estimate: Estimate) -> dict[str, float | None]:
    return {k: round(v, 3) if math.isfinite(v) else None for k, v in estimate._asdict().items()}


def _inputs(run: Run) -> dict[str, Any]:
    inputs: dict[str, Any] = {"seed": run.seed}
    if run.ignition:
        place, wind = run.ignition
        inputs |= {f"fire_{key}": round(degrees, 6) for key, degrees in asdict(place).items()}
        if wind:
            inputs |= {"weather.wind_from_deg": wind.from_deg, "weather.wind_m_s": wind.m_s}
    return inputs | dict(run.settings)


def _draw(figure: Figure, sweep: Sweep) -> None:
    panels = figure.subplots(1, len(PLOTTED), sharex=True, sharey=True)
    results = [[result for _, result in group if result] for group in sweep.groups]
    latest_s = max(
        (r[name] or 0 for group in results for r in group for name in PLOTTED), default=0
    )
    for axes, (name, title) in zip(panels, PLOTTED.items(), strict=True):
        for group, ended in zip(sweep.groups, results, strict=True):
            times_s = sorted(result[name] for result in ended if result[name] is not None)
            shares = np.array([*range(len(times_s) + 1), len(times_s)]) / max(len(ended), 1)
            minutes = np.array([0, *times_s, 1.1 * latest_s + 60]) / 60
            axes.step(minutes, shares, where="post", label=label(group[0][0].settings))
        axes.set(title=title, xlabel="Minutes from ignition", ylim=(-0.02, 1.02))
    panels[0].set_ylabel("Share of runs")
    if len(sweep.groups) <= LEGEND_MAX:
        panels[0].legend(loc="lower right")
