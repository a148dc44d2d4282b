"""The `tocsin` command. Each subcommand imports its libraries only when it runs."""

import os

import click

from tocsin import __version__
from tocsin.cli.shell import Commands

# Each is the function of that name in the module of that name.
COMMANDS = (
    "sim",
    "scenario",
    "place",
    "sweep",
    "detect",
    "impute",
    "mine",
    "evacuate",
    "route",
    "forecast",
    "alert",
    "road",
    "feedback",
    "observe",
    "train",
    "init",
    "node",
    "check",
    "status",
    "size",
    "export",
    "update",
    "mesh",
    "gateway",
    "drill",
)


@click.group(
    cls=Commands,
    names=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="tocsin")
def main() -> None:
    """Solar sensor nodes that detect a hazard and agree on it over radio.

    Start with `tocsin sim`, which runs a built-in town through a fire.
    """
    # The arrays here are tiny, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
