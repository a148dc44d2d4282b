"""What every command shares: errors, progress and output."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tocsin.cli.paths import Input, Output

if TYPE_CHECKING:
    from tocsin.runtime.geo import Place

DRONE_COMMANDS = ("route", "forecast")
FILE = Input(exists=True, dir_okay=False, path_type=Path)
FOLDER = Input(file_okay=False, path_type=Path)
OUT_FILE = Output(dir_okay=False, path_type=Path)
OUT_FOLDER = Output(file_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Number(click.FloatRange):
    """No range excludes `nan`, since it compares false with both ends."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is no number", param, ctx)


class BadInput(click.ClickException):
    exit_code = 2

    def show(self, file: Any = None) -> None:
        say(self.message, err=True)


class Commands(click.Group):
    """Imports only the command that runs. A user's error becomes a message and status 2."""

    def __init__(self, sections: Mapping[str, Sequence[str]], **options: Any) -> None:
        super().__init__(**options)
        self._sections = sections
        self._names = [name for names in sections.values() for name in names]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # A name that is not known loads them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in self._names else self._names:
            self.add_command(getattr(import_module(f"tocsin.cli.{name}"), name), name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._names))
        for title, names in self._sections.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(200)) for each in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            from tocsin.runtime.errors import InputError
            from tocsin.runtime.extras import missing_extra

            if need := missing_extra(error, ctx.invoked_subcommand in DRONE_COMMANDS):
                raise BadInput(f"this command {need}") from None
            if isinstance(error, InputError):
                raise BadInput(str(error)) from None
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                where = f"{error.filename}: " if error.filename else ""
                raise BadInput(f"{where}{error.strerror or error}") from None
            if isinstance(error, MemoryError):
                raise BadInput("out of memory; give it a smaller part of the input") from None
            raise


def example(command: str) -> str:
    """An epilog that click leaves unwrapped, so that it can be pasted."""
    return f"\b\nExample:\n  {command}"


def parse_place(text: str) -> Place:
    """For an option's `type`."""
    import msgspec

    from tocsin.runtime.geo import Place

    try:
        lat, lon = map(float, text.split(","))
        return msgspec.convert((lat, lon), Place)
    except ValueError:
        raise click.BadParameter("write a place as LAT,LON, like 39.81,-121.44") from None


def say(text: str, err: bool = False, **style: Any) -> None:
    """Print text that may hold users' names, which must not steer the terminal."""
    plain = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    click.secho(plain, err=err, **style)


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)
