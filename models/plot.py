"""Draw a replay: readings, novelty, alerts and faults over time. Needs the `sim` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray

from tocsin.models.replay import Replay
from tocsin.runtime.messages import Channel
from tocsin.runtime.plots import plotting

PANELS_MAX = 5
POINTS_MAX = 3000
LABELS_MAX = 8
COLOURS = {"wildfire": "#d62728", "smoke": "#8c6d31", "surge": "#00a878", "anomaly": "#9467bd"}
FAULT_COLOUR = "#222222"
_FIRST = ("pm25", "water_level", "wave_height", "co", "pressure", "temperature", "humidity")


def _panel_of(channel: Channel) -> str:
    return (
        "water_level" if channel.quantity == "predicted_tide" else channel.quantity or channel.name
    )


def draw(results: Sequence[Replay], path: Path) -> None:
    channels = {_panel_of(c): c for result in results for c in result.log.channels}
    panels = list(dict.fromkeys([*(name for name in _FIRST if name in channels), *channels]))
    panels = panels[:PANELS_MAX]
    with plotting(path, 2.6 + 1.5 * len(panels)) as figure:
        _draw_panels(figure, results, {panel: channels[panel] for panel in panels})


def _draw_panels(figure: Figure, results: Sequence[Replay], channels: dict[str, Channel]) -> None:
    panels = list(channels)
    *axes, score_axes = figure.subplots(len(panels) + 1, sharex=True)
    for result in results:
        log = result.log
        site = f"{log.name}: " if len(results) > 1 else ""
        for channel, values in zip(log.channels, log.values.T, strict=True):
            if (panel := _panel_of(channel)) in panels:
                _line(axes[panels.index(panel)], log.times_s, values, site + channel.name)
        _line(score_axes, log.times_s, result.scores, log.name)
    for panel, each in zip(panels, axes, strict=True):
        each.set_ylabel(f"{panel.replace('_', ' ')}\n{channels[panel].unit or ''}")
        if 1 < len(each.lines) <= LABELS_MAX:
            each.legend(loc="upper left", fontsize=7)
    score_axes.set_ylabel("novelty\ndeviations")
    score_axes.set_xlabel("UTC")
    score_axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]

    marks = {
        (hazard, colour, "-"): [a.time_s for r in results for a in r.alerts if a.hazard == hazard]
        for hazard, colour in COLOURS.items()
    }
    marks["sensor fault", FAULT_COLOUR, ":"] = [f.time_s for r in results for f in r.faults]
    keys = []
    for (label, colour, style), times_s in marks.items():
        if times_s:
            keys.append(Line2D([], [], color=colour, ls=style, label=label))
            for each in (score_axes,) if label == "anomaly" else (*axes, score_axes):
                look = {"colors": colour, "linestyles": style, "alpha": 0.6, "linewidth": 1}
                each.vlines(_dates(times_s), 0, 1, transform=each.get_xaxis_transform(), **look)
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(results[0].log.name if len(results) == 1 else f"{len(results)} sites")


def _line(
    axes: Axes, times_s: NDArray[np.float64], values: NDArray[np.float32], label: str
) -> None:
    """Thinned to the low and the high of each stretch, so that no peak is lost."""
    starts = np.arange(0, len(values), len(values) // POINTS_MAX + 1)
    extremes = [each.reduceat(values, starts) for each in (np.fmin, np.fmax)]
    shown_s, shown = np.repeat(times_s[starts], 2), np.column_stack(extremes).ravel()
    steps_s = np.diff(times_s[starts])
    gaps = 2 + 2 * np.flatnonzero(steps_s > 20 * (np.median(steps_s) if len(steps_s) else 0))
    shown_s, shown = np.insert(shown_s, gaps, shown_s[gaps]), np.insert(shown, gaps, np.nan)
    axes.plot(_dates(shown_s), shown, linewidth=0.7, label=label, marker="." * (len(starts) < 50))
    axes.spines[["top", "right"]].set_visible(False)


def _dates(times_s: ArrayLike) -> NDArray[np.datetime64]:
    return np.asarray(np.asarray(times_s) * 1000, "int64").view("datetime64[ms]")
