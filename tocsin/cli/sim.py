"""`tocsin sim`."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.gateway import check_free, port_option
from tocsin.cli.shell import (
    FILE,
    OUT_FOLDER,
    Number,
    example,
    json_option,
    print_json,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from tocsin.sim.run import Outcome

EXODUS = "{out:,} of {households:,} households got out; the fire caught {caught:,}."
TIMELINE_LINES = 16
COLOURS = {"ignition": "red", "suspected": "yellow", "confirmed": "bright_red", "informed": "green"}
COLOURS |= {"peak": "blue", "drone": "cyan", "warning": "magenta", "exodus": "green"}


@click.command(epilog=example("tocsin sim examples/two-fires.yaml --seed 7 --out out/two"))
@click.argument("scenario_file", metavar="[SCENARIO.yaml]", type=FILE, required=False)
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same run.")
@click.option(
    "--out", type=OUT_FOLDER, default="out", show_default=True, help="For report.html and alerts/."
)
@click.option("--live", is_flag=True, help="Watch it, and act in it, on the gateway's page.")
@click.option(
    "--speed",
    type=Number(0.1, 100_000),
    default=20,
    show_default=True,
    help="With --live: times real time, from just before the first hazard.",
)
@port_option
@json_option
def sim(
    scenario_file: Path | None,
    seed: int,
    out: Path,
    live: bool,
    speed: float,
    port: int | None,
    as_json: bool,
) -> None:
    """Run a network through a scenario, and write a report.

    With no scenario, a built-in town has a calm day and then a fire.
    """
    if not live:
        return _run(scenario_file, seed, out, as_json)

    from tocsin.agents.gateway.settings import GatewaySettings
    from tocsin.sim.live import OPERATOR, Live

    settings = GatewaySettings(port=port) if port else GatewaySettings()
    check_free(settings.host, settings.port)
    with suppress(KeyboardInterrupt), Live(settings, speed) as screen:
        say(f"Watch at {settings.url}", err=True, bold=True)
        say(f"To act, log in as {OPERATOR} with the passphrase {screen.passphrase}", err=True)
        _run(scenario_file, seed, out, as_json, attach=screen.attach)
        say("The page stays up until Ctrl-C.", err=True)
        screen.linger()
    return None


def _run(scenario_file: Path | None, seed: int, out: Path, as_json: bool, **hooks: Any) -> None:
    import gc
    import logging

    from tocsin.runtime.errors import InputError
    from tocsin.sim.alerts import write_alerts
    from tocsin.sim.report import write_report
    from tocsin.sim.run import simulate
    from tocsin.sim.scenario import DEMO, load_scenario

    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    gc.set_threshold(20_000)  # At the usual 700, a large network spends a tenth on collections.
    scenario = load_scenario(scenario_file or DEMO)
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Simulating") as progress:
        try:
            outcome = simulate(scenario, seed, progress, **hooks)
        except InputError as error:
            raise InputError(f"{scenario_file}: {error}") from None
    report = write_report(outcome, out)
    write_alerts(outcome.warnings, out / "alerts")
    if as_json:
        print_json({**outcome.summary, "report": str(report)})
    else:
        _print_timeline(outcome)
        say(f"Report: {report.resolve().as_uri()}")


def _print_timeline(outcome: Outcome) -> None:
    from tocsin.sim.film import onset_s
    from tocsin.sim.report import headline

    scenario, summary = outcome.world.scenario, outcome.summary
    say(
        f"{scenario.name}: {summary['nodes']} nodes, {scenario.duration_h:g} h simulated\n",
        bold=True,
    )
    began_s = onset_s(outcome.world) or 0.0
    by_weight = sorted(
        outcome.moments,
        key=lambda m: (
            m.kind not in ("ignition", "peak"),
            m.time_s < began_s,
            m.kind not in COLOURS,
            m.kind == "burnt",
        ),
    )
    day = "%d %b" if scenario.duration_h > 6 * 24 else "%a"
    for moment in sorted(by_weight[:TIMELINE_LINES], key=lambda moment: moment.time_s):
        when = scenario.zoned_start + timedelta(seconds=moment.time_s)
        say(f"  {when:{day} %H:%M:%S}  {moment.text}", fg=COLOURS.get(moment.kind))
    if left_out := len(by_weight[TIMELINE_LINES:]):
        say(f"  ... and {left_out} more in the report")
    say(f"\n{headline(outcome)}", bold=True)
    if town := summary.get("evacuation"):
        say(EXODUS.format(**town))
    counts = ("false_confirmed", "burnt", "brownouts", "duty_cycle_violations")
    say(", ".join(f"{key.replace('_', ' ')}: {summary[key]}" for key in counts))
