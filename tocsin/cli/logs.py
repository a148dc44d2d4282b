"""The options that settle how a log is read, for the commands that take logs."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.shell import progress_bar

if TYPE_CHECKING:
    from tocsin.runtime.logs import Log, LogOptions


def _by_column(_: click.Context, option: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {pair.rpartition("=")[0]: pair.rpartition("=")[2] for pair in pairs}


_EACH: dict[str, Any] = {"multiple": True, "callback": _by_column}
_OPTIONS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "time_column": ("--time-column", "The column that holds the time.", {"metavar": "COLUMN"}),
    "date_order": (
        "--date-order",
        "For dates like 01/02/2024.",
        {"type": click.Choice(["mdy", "dmy", "ymd"])},
    ),
    "timezone": (
        "--timezone",
        "For times with no zone, as in America/Denver.",
        {"metavar": "ZONE"},
    ),
    "decimal": ("--decimal", "The decimal mark.", {"type": click.Choice([".", ","])}),
    "units": ("--unit", "A column's unit, as in temp=F.", {"metavar": "COLUMN=UNIT", **_EACH}),
    "quantities": (
        "--quantity",
        "What a column holds, as in dust=pm25, or `unknown`, or `ignore`.",
        {"metavar": "COLUMN=NAME", **_EACH},
    ),
}


def log_options(
    command: Callable[..., None], keys: Sequence[str] = tuple(_OPTIONS)
) -> Callable[..., None]:
    """Adds the options, and hands them to the command as one `options`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        from tocsin.runtime.logs import LogOptions

        command(options=LogOptions(**{key: arguments.pop(key) for key in keys}), **arguments)

    for key in reversed(keys):
        flag, text, more = _OPTIONS[key]
        gathered = click.option(flag, key, help=text, **more)(gathered)
    return gathered


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The same, for a table whose columns all hold one thing."""
    return log_options(command, ("time_column", "date_order", "timezone", "decimal"))


def read_logs(paths: Sequence[Path], options: LogOptions) -> list[Log]:
    from dataclasses import replace

    from tocsin.runtime.errors import InputError, suggest
    from tocsin.runtime.logs import read_log

    options = replace(options, of_several=len(paths) > 1)
    logs: list[Log] = []
    with progress_bar("Reading") as progress:
        for path in dict.fromkeys(paths):
            logs.append(
                read_log(path, options, lambda rows: progress(_share(rows, len(logs), paths)))
            )
    names = {channel.name for log in logs for channel in log.channels}
    for title in (*options.units, *options.quantities):
        if title not in names and options.quantities.get(title) != "ignore":
            raise InputError(f"no log has readings under '{title}'; {suggest(title, names)}")
    return logs


def _share(rows: int, done: int, paths: Sequence[Path]) -> float:
    """A file's length in rows is not known until it ends, so this is a guess from its size."""
    return (done + min(rows * 50 / (paths[done].stat().st_size + 1), 0.99)) / len(paths)
