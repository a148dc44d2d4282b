"""What `tocsin route` and `tocsin forecast` share: zones, events and times."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.paths import Input
from tocsin.cli.shell import OUT_FILE, Number

if TYPE_CHECKING:
    from tocsin.agents.drone.forecast import Forecaster
    from tocsin.agents.drone.zones import ZoneSet

NO_ZONE = "its times name no zone; give --timezone, as in America/New_York"


def event_options(command: Callable[..., None]) -> Callable[..., None]:
    """How to read a log of events."""
    for option in (
        click.option(
            "--state", type=OUT_FILE, help="The file that keeps advisories and decisions."
        ),
        click.option(
            "--cell-deg",
            type=Number(0.001, 0.8),
            default=0.02,
            show_default=True,
            help="The side of a map cell, in degrees.",
        ),
        click.option(
            "--kind", "kinds", multiple=True, help="Count only this category. Repeatable."
        ),
        click.option(
            "--date-order",
            type=click.Choice(["dmy", "mdy", "ymd"]),
            help="For dates like 01/02/2024.",
        ),
        click.option("--timezone", metavar="ZONE", help="Of local times, as in America/Denver."),
    ):
        command = option(command)
    return command


def zone_options(command: Callable[..., None]) -> Callable[..., None]:
    text = "A zone file, a folder of them, or a URL. Repeatable."
    return click.option(
        "--zones", "sources", type=Input(), metavar="FILE", multiple=True, help=text
    )(command)


ground_option = click.option(
    "--ground",
    "ground_m",
    type=(Number(-500, 9000), Number(-500, 9000)),
    metavar="LOW HIGH",
    help="The lowest and highest ground, in metres above sea level.",
)


def load_forecaster(
    logs: Sequence[Path],
    needs_zone: bool,
    timezone: str | None,
    date_order: Any,
    kinds: tuple[str, ...],
    cell_deg: float,
    state: Path | None,
    threshold: float = 0.7,
) -> tuple[Forecaster, list[str], bool]:
    """Also gives what was left out of the logs, and whether their times are true to UTC."""
    from tocsin.agents.drone.forecast import Events, Forecaster, ForecastSettings, read_events
    from tocsin.agents.drone.forecast.forecaster import STATE_MAX_BYTES
    from tocsin.runtime.errors import InputError
    from tocsin.runtime.files import read_bytes

    events, notes, zone_known = Events.of([]), [], True
    for path in logs:
        log = read_events(path, timezone, date_order)
        if needs_zone and not log.zone_known:
            raise InputError(f"{path}: {NO_ZONE}")
        events, zone_known = events + log.events, zone_known and log.zone_known
        notes += log.notes
    forecaster = Forecaster(events, ForecastSettings(timezone or "UTC", cell_deg, kinds, threshold))
    if state and state.exists():
        forecaster.restore(read_bytes(state, STATE_MAX_BYTES, "a forecast's state"), str(state))
    return forecaster, notes, zone_known


def load_zones(sources: Sequence[str]) -> tuple[ZoneSet, dict[str, float]]:
    """The zones, and each source's age in seconds. One that cannot be read is an error."""
    import time

    from tocsin.agents.drone.zones import ZoneFeed, ZoneSet
    from tocsin.agents.drone.zones.files import joined
    from tocsin.runtime.errors import InputError

    sets, ages_s = [], {}
    for source in sources:
        state = ZoneFeed(source).poll()
        if state.errors or state.fresh_s is None:
            raise InputError("\n".join(state.errors) or f"{source}: holds no zone file")
        sets.append(ZoneSet(state.zones, state.problems))
        ages_s[source.partition("?")[0]] = round(state.age_s(time.time()), 0)
    return joined(sets), ages_s


def parse_moment(text: str, timezone: str | None) -> float:
    import time

    from tocsin.agents.drone.forecast.events import TIMES_S, time_zone
    from tocsin.runtime.logs.times import parse_time

    if text.lower() == "now":
        return float(int(time.time()))
    time_s = parse_time(text.strip(), None, time_zone(timezone or "UTC"))
    if time_s is None or not TIMES_S[0] < time_s < TIMES_S[1]:
        raise click.BadParameter(f"'{text}'; write a time like 2027-08-14T12:00Z, or now")
    return time_s
