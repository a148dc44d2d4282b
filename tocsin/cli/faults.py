"""`tocsin faults`."""

from typing import TYPE_CHECKING

import click

from tocsin.cli.shell import example, json_option, print_json, progress_bar, say

if TYPE_CHECKING:
    from tocsin.sim.faults.campaign import Run


@click.command(epilog=example("tocsin faults --runs 100"))
@click.option("--runs", type=click.IntRange(1, 1_000_000), help="How many seeds.  [default: 100]")
@click.option("--seed", type=click.IntRange(0), help="The first seed. Alone, replay it in full.")
@click.option("--processes", type=click.IntRange(1, 256), help="By default, one for each core.")
@json_option
def faults(runs: int | None, seed: int | None, processes: int | None, as_json: bool) -> None:
    """Put simulated networks through faults, and check Tocsin's promises.

    Exits with status 1 if one was broken.
    """
    from tocsin.sim.faults.campaign import campaign, summarise

    count, first = runs or (100 if seed is None else 1), seed or 0
    done: list[Run] = []
    with progress_bar("Runs") as advance:
        for run in campaign(range(first, first + count), processes):
            done.append(run)
            advance(len(done) / count)
    summary = summarise(done)
    if count == 1:
        summary["timeline"] = [{"at_s": round(t), "what": what} for t, what in done[0].timeline]
        summary["trace_sha256"] = done[0].trace_sha256
    if as_json:
        print_json(summary)
    else:
        if count == 1:
            _tell_story(done[0])
        else:
            for title, key in ("Struck", "struck"), ("Had something to check", "checked"):
                say(f"{title}, in so many runs", bold=True)
                for name, number in summary[key].items():
                    say(f"{number:>7,}  {name}")
        for broken in summary["broken"]:
            say("seed {seed}, at {at_s} s, {check}: {what}".format(**broken), fg="red")
            if count > 1:
                say(f"  replay: tocsin faults --seed {broken['seed']}")
        say(f"Runs: {count:,}. Violations: {summary['violations']:,}.", bold=True)
    if summary["violations"]:
        raise SystemExit(1)


def _tell_story(run: Run) -> None:
    plan, clocks = run.plan, "with" if run.plan.rtc else "without"
    nodes = f"{len(plan.positions_m)} nodes in a {plan.layout}"
    say(f"Seed {plan.seed}: {nodes} at {plan.frequency_mhz} MHz, {clocks} clocks", bold=True)
    for at_s, what in run.timeline:
        say(f"{at_s:>6.0f} s  {what}")
