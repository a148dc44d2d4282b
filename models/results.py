"""A replay as users take it away: a summary, and a file of scores."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tocsin.models.replay import CHUNK_ROWS, Replay
from tocsin.runtime.clock import iso_time
from tocsin.runtime.messages import Channel
from tocsin.runtime.tables import as_text

_SENSED_BY = {
    "wildfire": ("pm25", "co", "temperature"),
    "surge": ("water_level", "wave_height"),
}


def summarise(results: Sequence[Replay], hazard: str = "any") -> dict[str, Any]:
    """Ready to print as JSON."""
    highest: dict[Channel, float] = {}
    for result in results:
        found = dict(zip(result.log.channels, np.fmax.reduce(result.log.values), strict=True))
        found |= {Channel(f"{name} (derived)", name): top for name, top in result.derived.items()}
        for channel, top in found.items():
            highest[channel] = np.fmax(top, highest.get(channel, top))
    alerts = [
        {
            "time": iso_time(time_s),
            "hazard": kind,
            "level": level,
            "reason": why,
            "site": r.log.name,
        }
        for r in results
        for time_s, kind, why, level in r.alerts
    ]
    faults = [
        {"time": iso_time(time_s), "channel": channel, "reason": why, "site": r.log.name}
        for r in results
        for time_s, channel, why in r.faults
    ]
    return {
        "rows": sum(len(result.scores) for result in results),
        "sites": [result.log.name for result in results],
        "channels": [
            {"name": c.name, "quantity": c.quantity, "unit": c.unit, "max": float(f"{top:.7g}")}
            for c, top in highest.items()
        ],
        "alerts": sorted(alerts, key=lambda alert: alert["time"]),
        "faults": sorted(faults, key=lambda fault: fault["time"]),
        "notes": _blind_spots(hazard, {channel.quantity for channel in highest}),
    }


def _blind_spots(hazard: str, quantities: set[str | None]) -> list[str]:
    """Or "no alerts" would pass for "no hazard"."""
    asked = [hazard] if hazard in _SENSED_BY else list(_SENSED_BY)
    needed = [quantity for kind in asked for quantity in _SENSED_BY[kind]]
    if quantities.intersection(needed):
        return []
    holds, kinds = " or ".join(needed), " or ".join(asked)
    return [f"no column holds {holds}, so no {kinds} can be seen; see --quantity"]


def write_scores(results: Sequence[Replay], path: Path) -> None:
    """In time order, site after site. With several sites, a third column names them."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", "score", "site"][: 2 + (len(results) > 1)])
        for result in results:
            site = [as_text(result.log.name)] * (len(results) > 1)
            for start in range(0, len(result.scores), CHUNK_ROWS):
                times_s = result.log.times_s[start : start + CHUNK_ROWS]
                unit = "ms" if (times_s % 1).any() else "s"
                moments = np.round(times_s * 1000).astype("datetime64[ms]")
                texts = np.datetime_as_string(moments, unit, "UTC").tolist()  # type: ignore[call-overload]
                scores = result.scores[start : start + CHUNK_ROWS].tolist()
                writer.writerows((t, f"{s:.6g}", *site) for t, s in zip(texts, scores, strict=True))
