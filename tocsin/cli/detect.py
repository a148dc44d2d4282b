"""`tocsin detect`."""

from pathlib import Path

import click

from tocsin.cli.shell import FILE, FOLDER, json_option, print_json, progress_bar, say

HAZARDS = {"wildfire": ("wildfire", "smoke"), "any": ("wildfire", "smoke", "surge")}


@click.command(epilog="Example: tocsin detect station.csv --hazard wildfire --scores scores.csv")
@click.argument("log_file", metavar="LOG", type=FILE)
@click.option("--hazard", type=click.Choice(list(HAZARDS)), default="any", show_default=True)
@click.option("--model", type=FOLDER, help="A model folder, in place of the shipped one.")
@click.option("--scores", type=click.Path(path_type=Path), help="Write time,score for each row.")
@json_option
def detect(
    log_file: Path, hazard: str, model: Path | None, scores: Path | None, as_json: bool
) -> None:
    """Replay a sensor log through a node's detector.

    One log is one witness, so its alerts are suspected, never confirmed.
    """
    import numpy as np

    from tocsin.models.replay import replay
    from tocsin.models.settings import DetectionSettings
    from tocsin.runtime.clock import iso_time
    from tocsin.runtime.errors import InputError
    from tocsin.runtime.logs import read_log

    if scores and scores.exists() and scores.samefile(log_file):
        raise InputError(f"{scores}: is the log itself; name another file for --scores")
    log = read_log(log_file)
    with progress_bar("Replaying") as progress:
        result = replay(log, DetectionSettings(model=model), progress)
    if scores:
        with scores.open("w") as file:
            file.write("time,score\n")
            rows = zip(log.times_s, result.scores, strict=True)
            file.writelines(f"{iso_time(time_s)},{score:.6g}\n" for time_s, score in rows)

    channels = [
        {"name": c.name, "quantity": c.quantity, "unit": c.unit, "max": float(f"{highest:.7g}")}
        for c, highest in zip(log.channels, np.nanmax(log.values, axis=0), strict=True)
    ]
    alerts = [
        {
            "time": iso_time(a.time_s),
            "hazard": str(a.hazard),
            "level": "suspected",
            "reason": a.reason,
        }
        for a in result.alerts
        if str(a.hazard) in HAZARDS[hazard]
    ]
    if as_json:
        print_json({"rows": len(log.times_s), "channels": channels, "alerts": alerts, "faults": []})
        return
    say(f"{log_file.name}: {len(log.times_s):,} rows", bold=True)
    for c in channels:
        say(f"  {c['name']}: {c['quantity'] or 'unknown'}, up to {c['max']:g} {c['unit'] or ''}")
    say(f"\nAlerts: {len(alerts)}", bold=True)
    for alert in alerts:
        say(f"  {alert['time']}  {alert['hazard']} suspected: {alert['reason']}")
