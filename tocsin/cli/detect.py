"""`tocsin detect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.logs import log_options, read_logs
from tocsin.cli.shell import (
    FILE,
    FOLDER,
    OUT_FILE,
    Number,
    example,
    json_option,
    print_json,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from tocsin.runtime.logs import LogOptions

HAZARDS = {
    "wildfire": ("wildfire", "smoke"),
    "surge": ("surge",),
    "any": ("wildfire", "smoke", "surge", "anomaly"),
}


@click.command(epilog=example("tocsin detect station.csv --hazard wildfire --plot station.png"))
@click.argument("log_files", metavar="LOG...", type=FILE, nargs=-1, required=True)
@click.option("--hazard", type=click.Choice(list(HAZARDS)), default="any", show_default=True)
@click.option("--model", type=FOLDER, help="A model folder, in place of the shipped one.")
@click.option("--scores", type=OUT_FILE, help="Write time,score for each row.")
@click.option(
    "--plot",
    type=OUT_FILE,
    is_flag=False,
    flag_value="detect.png",
    help="Draw readings, scores and alerts, as .png, .svg or .pdf.",
)
@click.option(
    "--false-alarms",
    type=Number(0, 15, min_open=True),
    default=1.0,
    show_default=True,
    help="How many a month to accept, for each hazard.",
)
@click.option(
    "--flood-level", type=Number(-500, 9000), help="Also alert above this water level, in metres."
)
@json_option
@log_options
def detect(
    log_files: tuple[Path, ...],
    hazard: str,
    model: Path | None,
    scores: Path | None,
    plot: Path | None,
    false_alarms: float,
    flood_level: float | None,
    as_json: bool,
    options: LogOptions,
) -> None:
    """Replay sensor logs through a node's detector.

    Files that continue each other are one site, and other sites are its neighbours. One site is
    one witness, so alone its alerts are suspected, never confirmed.
    """
    from tocsin.models.replay import replay
    from tocsin.models.results import summarise, write_scores
    from tocsin.models.settings import DetectionSettings
    from tocsin.runtime.logs import by_site

    if plot:
        from tocsin.models.plot import draw
        from tocsin.runtime.plots import check_format

        check_format(plot)
    settings = DetectionSettings(model, false_alarms, flood_level_m=flood_level)
    logs = read_logs(log_files, options)
    notes = list(dict.fromkeys(note for log in logs for note in log.notes))
    logs = by_site(logs)
    with progress_bar("Replaying") as progress:
        results = replay(logs, settings, progress)
    for result in results:
        result.alerts = [alert for alert in result.alerts if alert.hazard in HAZARDS[hazard]]
    if scores:
        write_scores(results, scores)
    if plot:
        draw(results, plot)
    summary = summarise(results, hazard)
    summary["notes"] = notes + summary["notes"]
    print_json(summary) if as_json else _print(summary)


def _print(summary: dict[str, Any]) -> None:
    sites = summary["sites"]

    def where(entry: dict[str, Any]) -> str:
        return f"{entry['site']}: " if len(sites) > 1 else ""

    say(
        f"{sites[0] if len(sites) == 1 else f'{len(sites)} sites'}: {summary['rows']:,} rows",
        bold=True,
    )
    for c in summary["channels"]:
        say(f"  {c['name']}: {c['quantity'] or 'unknown'}, up to {c['max']:g} {c['unit'] or ''}")
    for note in summary["notes"]:
        say(f"  Note: {note}", dim=True)
    say(f"\nAlerts: {len(summary['alerts'])}", bold=True)
    for a in summary["alerts"]:
        say(f"  {a['time']}  {where(a)}{a['hazard']} {a['level']}: {a['reason']}")
    say(f"\nSensor faults: {len(summary['faults'])}", bold=True)
    for fault in summary["faults"]:
        say(f"  {fault['time']}  {where(fault)}{fault['channel']}: {fault['reason']}")
