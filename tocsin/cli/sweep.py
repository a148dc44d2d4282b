"""`tocsin sweep`."""

from pathlib import Path
from typing import Any

import click

from tocsin.cli.planning import force_option
from tocsin.cli.shell import FILE, OUT_FOLDER, example, json_option, print_json, progress_bar, say

SETTING_MAX_CHARACTERS = 10_000


def parse_setting(text: str) -> tuple[str, list[Any]]:
    import json

    import yaml

    key, _, listed = text.partition("=")
    try:
        # An alias could spell a huge value in a few letters.
        plain = len(text) <= SETTING_MAX_CHARACTERS and "*" not in listed
        if key and plain and isinstance(values := yaml.safe_load(f"[{listed}]"), list) and values:
            return key.strip(), json.loads(json.dumps(values, default=str))
    except yaml.YAMLError, RecursionError, ValueError, TypeError:
        pass
    raise click.BadParameter("write a key and its values, like radio.power_dbm=14,22")


@click.command(
    epilog=example(
        "tocsin sweep placed/placed.yaml --ignitions 20 --until-confirmed "
        "--set node.sampling.calm_s=60,300 --out sweep"
    )
)
@click.argument("scenario_file", metavar="SCENARIO.yaml", type=FILE)
@click.option(
    "--seeds", type=click.IntRange(1), help="How many.  [default: 10; 1 for each ignition]"
)
@click.option(
    "--ignitions",
    metavar="N|FILE.csv",
    help="In place of its own fires: N drawn by threat, or those at each lat and lon.",
)
@click.option(
    "--set",
    "settings",
    type=parse_setting,
    multiple=True,
    metavar="KEY=A,B",
    help="Values to try for a key of the scenario. Several give every combination.",
)
@click.option("--until-confirmed", is_flag=True, help="End each run there, with no evacuation.")
@click.option("--processes", type=click.IntRange(1, 512), help="One for each core by default.")
@click.option("--scheduler", metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")
@click.option("--out", type=OUT_FOLDER, default="sweep", show_default=True, help="For the results.")
@force_option
@json_option
def sweep(
    scenario_file: Path,
    seeds: int | None,
    ignitions: str | None,
    settings: tuple[tuple[str, list[Any]], ...],
    until_confirmed: bool,
    processes: int | None,
    scheduler: str | None,
    out: Path,
    force: bool,
    as_json: bool,
) -> None:
    """Run a scenario over seeds, ignitions and settings, and report the distributions.

    After an interruption, the same command goes on where it stopped.
    """
    import logging

    from tocsin.runtime.sites import read_places
    from tocsin.sim.draft import Draft, refuse_to_overwrite
    from tocsin.sim.sweep.output import FILES, summarise, write_sweep
    from tocsin.sim.sweep.runs import JOURNAL, run_sweep

    if len(dict(settings)) < len(settings):
        raise click.UsageError("--set names a key twice; list its values together, with commas")
    draft, resumed = Draft.of(scenario_file), (out / JOURNAL).exists()
    refuse_to_overwrite(out, FILES, force or resumed, [*draft.files, Path(ignitions or "")])
    if scheduler:
        logging.disable(logging.ERROR)  # Dask logs tracebacks for what is explained in a line.
    fires: Any = ignitions or "0"
    fires = int(fires) if fires.isdecimal() else [row[2] for row in read_places(Path(fires))[1]]
    with progress_bar("Sweeping") as progress:
        done = run_sweep(
            draft,
            out,
            seeds or (1 if fires else 10),
            fires,
            dict(settings),
            until_confirmed,
            processes,
            scheduler,
            progress,
        )
    summary = summarise(done) | {"resumed": done.resumed, "unused": done.unused}
    summary |= write_sweep(done, out)
    if as_json:
        print_json(summary)
    else:
        _print(summary)
    if summary["lost"]:
        lost = f"{summary['lost']} runs are missing, since each worker that tried them died"
        raise click.ClickException(f"{lost}; run this again, perhaps with fewer --processes")


def _print(summary: dict[str, Any]) -> None:
    from tocsin.sim.sweep.output import label

    def spell(estimate: dict[str, float | None], form: str) -> str:
        value, low, high = (None if n is None else format(n, form) for n in estimate.values())
        return f"{value or 'never'} ({low or '?'} to {high or '?'})"

    for group in summary["groups"]:
        say(f"{label(group['settings'])}: {group['runs']} runs", bold=True)
        say(f"  {'':30}{'happened in':23}{'median':28}90th percentile")
        for name, figure in group["figures"].items():
            line = f"  {name:30}{spell(figure['happened'], '.0%'):23}"
            if figure["happened"]["value"]:
                line += f"{spell(figure['median'], ',.0f'):28}{spell(figure['p90'], ',.0f')}"
            say(line + f"  in {figure['runs']} runs" * (figure["runs"] < group["runs"]))
        say("")
    say("In brackets, 95% intervals. A ? is a bound that these runs do not give.")
    if summary["resumed"]:
        say(f"{summary['resumed']} runs were done already.")
    if summary["unused"]:
        say(
            f"{summary['unused']} stored runs are kept but not counted: the scenario, its files "
            "or the options have changed.",
            fg="yellow",
        )
    say(f"Every run: {summary['table']}\nPlot: {summary['plot']}")
