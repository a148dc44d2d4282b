"""Put a run into words and data for the report's page."""

import math
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from tocsin.agents.view import render_page
from tocsin.sim.film import NodeShot, Shot, onset_s
from tocsin.sim.landscape import CELL_M
from tocsin.sim.report.pictures import arrival_picture, smoke_picture, terrain_picture
from tocsin.sim.report.traffic import traffic_data
from tocsin.sim.run import Outcome
from tocsin.sim.world import World

REPORT_NAME = "report.html"
EVENTS_MAX = 500
LINKS_PER_NODE = 6  # The map draws each node's nearest, or it would be all lines.

_HERE = Path(__file__).parent


def write_report(outcome: Outcome, folder: Path | str) -> Path:
    folder = Path(folder)
    body, script = ((_HERE / name).read_text("utf-8") for name in ("body.html", "report.js"))
    script += "".join((_HERE / name).read_text("utf-8") for name in ("traffic.js", "drones.js"))
    page = render_page(f"Tocsin: {outcome.world.scenario.name}", body, script, _data(outcome))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REPORT_NAME).write_text(page, "utf-8")
    return folder / REPORT_NAME


def headline(outcome: Outcome) -> str:
    summary, fires = outcome.summary, outcome.world.scenario.fires
    if outcome.world.scenario.gauges and not fires:
        return _surge_headline(summary)
    fire = "The fire" if len(fires) == 1 else "The first fire"
    if summary["first_confirmed_s"] is not None:
        return f"{fire} was confirmed {_span(summary['first_confirmed_s'])} after it started."
    if summary["first_suspected_s"] is not None:
        return f"{fire} was suspected after {_span(summary['first_suspected_s'])}, never confirmed."
    if fires:
        return "No node noticed the fire."
    if summary["false_confirmed"]:
        return "There was no fire, yet the network confirmed one."
    return "There was no fire, and the network confirmed none."


def _surge_headline(summary: dict[str, Any]) -> str:
    if summary["surge_peak_m"] is None:
        return "The water never stood high."
    if summary["surge_notified_lead_h"] is None:
        return "The surge came with no warning."
    return f"People were told {summary['surge_notified_lead_h']:.0f} hours before the water peaked."


def _span(seconds: float | None) -> str:
    if seconds is None:
        return "never"
    minutes, rest_s = divmod(round(seconds), 60)
    return f"{minutes} min {rest_s} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _tiles(outcome: Outcome) -> list[tuple[str, str]]:
    summary = outcome.summary
    after_ignition = [
        (_span(summary["first_suspected_s"]), "until a node suspected it"),
        (_span(summary["first_confirmed_s"]), "until witnesses confirmed it"),
        (_span(summary["all_informed_s"]), "until every running node knew"),
    ]
    if outcome.world.storm and not outcome.world.scenario.fires:
        leads_h = [summary[f"surge_{level}_lead_h"] for level in ("notified", "confirmed")]
        notified, confirmed = ("never" if h is None else f"{h:.0f} h" for h in leads_h)
        return [
            (notified, "from the first warning to the peak"),
            (confirmed, "from its confirmation to the peak"),
            (f"{summary['surge_peak_m']:.2f} m", "at the peak, on the gauge's datum"),
            (str(summary["false_confirmed"]), "false alarms confirmed"),
        ]
    return [
        *(after_ignition if outcome.world.scenario.fires else ()),
        (str(summary["false_confirmed"]), "false alarms confirmed"),
        *([_exodus_tile(summary["evacuation"])] if "evacuation" in summary else ()),
        (f"{summary['burnt']} of {summary['nodes']}", "nodes lost to the fire"),
    ]


def _exodus_tile(town: dict[str, Any]) -> tuple[str, str]:
    return f"{town['out']:,}", f"of {town['households']:,} households got out"


def _data(outcome: Outcome) -> dict[str, Any]:
    world = outcome.world
    scenario = world.scenario
    ignition_s = min((fire.at_s for fire in scenario.fires), default=None)
    start = scenario.zoned_start
    return {
        "name": scenario.name,
        "seed": outcome.summary["seed"],
        "headline": headline(outcome),
        "tiles": _tiles(outcome),
        "startLocalS": start.timestamp() + (start.utcoffset() or timedelta()).total_seconds(),
        "zone": start.tzname(),
        "ignitionS": ignition_s,
        "onsetS": onset_s(world),
        "coastal": bool(scenario.gauges) and not scenario.fires,
        "endS": scenario.duration_s,
        "wind": {"speed": scenario.weather.wind_m_s, "from": scenario.weather.wind_from_deg},
        "dutyCycle": scenario.radio.duty_cycle_allowed,
        "sizeM": world.landscape.size_m,
        "view": _view(world),
        "terrain": terrain_picture(world.landscape),
        "arrival": arrival_picture(world.arrival_s, ignition_s or 0.0, scenario.duration_s),
        "nodes": [
            {"name": site.name, "x": round(east_m), "y": round(north_m)}
            for site, (east_m, north_m) in zip(world.sites, world.positions_m, strict=True)
            if not site.is_drone
        ],
        "drones": [
            {"name": base.name, "track": [_fix(*fix) for fix in track]}
            for base, track in zip(scenario.drones, outcome.tracks, strict=True)
        ],
        "blockages": [
            _fix(each.at_s, complex(*each.place.metres_from(world.landscape.origin)), False)
            for each in scenario.blockages
        ],
        "links": _drawn_links(outcome),
        "events": outcome.moments[:EVENTS_MAX],
        "evacuation": outcome.exodus and traffic_data(outcome.exodus, world, outcome.shots),
        "fields": NodeShot._fields,
        "shots": [_shot(shot, world) for shot in outcome.shots],
    }


def _fix(time_s: float, at_m: complex, flying: bool) -> tuple[int, int, int, int]:
    return round(time_s), round(at_m.real), round(at_m.imag), int(flying)


def _shot(shot: Shot, world: World) -> dict[str, Any]:
    fixed = len(shot.nodes) - len(world.scenario.drones)
    rows = shot.nodes[:fixed]
    return {
        "time": shot.time_s,
        "smoke": smoke_picture(world, shot.time_s),
        "nodes": [[round(v, 4) if isinstance(v, float) else v for v in row] for row in rows],
        "hazards": [
            {
                "label": f"{str(verdict.hazard).capitalize()} {verdict.level}",
                "level": verdict.level,
                "witnesses": [node_id - 1 for node_id in verdict.witnesses if node_id <= fixed],
                "count": len(verdict.witnesses),
                "at": world.landscape.origin.offset_to(verdict.place),
                "reason": verdict.reason,
            }
            for verdict in shot.verdicts
        ],
    }


def _view(world: World) -> tuple[float, float, float]:
    """The square around the nodes and all that burns: its middle, and its width."""
    axis_m = world.landscape.axis_m
    rows, columns = np.nonzero(np.isfinite(world.arrival_s))
    points_m = np.vstack([world.positions_m, np.column_stack([axis_m[columns], axis_m[rows]])])
    low_m, high_m = points_m.min(axis=0), points_m.max(axis=0)
    east_m, north_m = ((low_m + high_m) / 2).tolist()
    return east_m, north_m, max(1.2 * float((high_m - low_m).max()), 50 * CELL_M)


def _drawn_links(outcome: Outcome) -> list[tuple[int, int]]:
    """Of the links that work both ways."""
    at_m, sites, working = outcome.world.positions_m, outcome.world.sites, set(outcome.links)
    reach: dict[int, list[tuple[float, int]]] = {}
    for a, b in outcome.links:
        if (b, a) in working and not (sites[a].is_drone or sites[b].is_drone):
            reach.setdefault(a, []).append((math.dist(at_m[a], at_m[b]), b))
    nearest = ((a, b) for a, others in reach.items() for _, b in sorted(others)[:LINKS_PER_NODE])
    return sorted({(min(link), max(link)) for link in nearest})
