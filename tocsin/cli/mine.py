"""`tocsin mine`."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.logs import log_options
from tocsin.cli.shell import FILE, example, json_option, print_json, say

if TYPE_CHECKING:
    from tocsin.runtime.logs import LogOptions

UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
COUNT = click.IntRange(min=1)


@click.command(epilog=example("tocsin mine gauge.csv buoy.txt --min-count 5 --max-gap 24h"))
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@click.option("--min-count", type=COUNT, required=True, help="The least support.")
@click.option("--max-gap", metavar="G", help="Steps (1 is adjacent), or a time such as 30min.")
@click.option("--max-length", type=COUNT, help="No limit for sequences; 3 for one stream.")
@click.option("--max-patterns", type=COUNT, default=100_000, show_default=True, help="Refuse more.")
@click.option("--top", type=COUNT, default=20, show_default=True, help="How many to say in words.")
@click.option("--event-column", metavar="COLUMN", help="The column that names events.")
@click.option("--case-column", metavar="COLUMN", help="The one that groups them into sequences.")
@click.option("--shapes", is_flag=True, help="For logs: add the encoder's shapes as events.")
@log_options
@json_option
def mine(
    files: tuple[Path, ...],
    min_count: int,
    max_gap: str | None,
    max_length: int | None,
    max_patterns: int,
    top: int,
    event_column: str | None,
    case_column: str | None,
    shapes: bool,
    options: LogOptions,
    as_json: bool,
) -> None:
    """Find frequent sequences in sequence files, event tables or sensor logs.

    A sequence file has one sequence a line. The events of a pattern need not be adjacent.
    """
    import time

    from tocsin.models.patterns import miner
    from tocsin.models.patterns.files import read_events
    from tocsin.models.patterns.ranking import rank

    events = read_events(files, options, event_column, case_column, shapes)
    if (
        events.sequences is None
    ):  # In one endless stream, anything follows anything sooner or later.
        max_gap, max_length = max_gap or "30min", max_length or 3
    gap = math.inf
    if max_gap and max_gap.isdecimal() and float(max_gap):
        if events.sequences is None:
            raise click.BadParameter("give it a unit, as in 30min or 24h", param_hint="--max-gap")
        gap, events = float(max_gap), events.in_steps()
    elif max_gap:
        gap = _seconds(max_gap, events.timed)
    began_s = time.process_time()
    mined = miner.mine(events, min_count, gap, max_length, max_patterns)
    mine_s = time.process_time() - began_s
    patterns = rank(events, mined, gap)

    if as_json:
        listed = [
            p._asdict()
            | {"predictive_power": p.predictive_power, "sentence": p.sentence(events.timed)}
            for p in patterns
        ]
        unit = "s" if events.timed else "steps"
        print_json(
            {
                "events": len(events.items),
                "duration_unit": unit,
                "mine_s": mine_s,
                "patterns": listed,
            }
        )
        return
    say(f"{len(patterns):,} patterns in {len(events.items):,} events", bold=True)
    for pattern in patterns[:top]:
        say(f"  {pattern.sentence(events.timed)}")
        if len(pattern.items) > 1:
            later = f"later data: {pattern.later_support} of {pattern.later_tries}"
            luck = "" if pattern.significant else "; may be luck"
            say(f"      by chance {pattern.chance:.0%}; {later}{luck}", dim=True)


def _seconds(text: str, timed: bool) -> float:
    match = re.fullmatch(r"(\d*\.?\d+) ?([a-z]+)", text.lower())
    if not (timed and match and match[2] in UNITS_S):
        fix = "write it like 90s, 30min, 24h or 2d" if timed else "give a number of steps, from 1"
        raise click.BadParameter(fix, param_hint="--max-gap")
    return float(match[1]) * UNITS_S[match[2]]
