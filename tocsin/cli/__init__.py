"""The `tocsin` command. Each subcommand imports its libraries only when it runs."""

import os

import click

from tocsin import __version__
from tocsin.cli.shell import Commands

# Each is the function of that name in the module of that name.
COMMANDS = {
    "Start": ("examples",),
    "Plan a network": ("sim", "scenario", "place", "size", "sweep", "evacuate", "faults"),
    "Install nodes": ("init", "check", "node", "status", "export", "update", "mesh"),
    "Operate a network": ("gateway", "alert", "road", "drill", "feedback"),
    "Fly drones": ("route", "forecast", "observe"),
    "Study sensor logs": ("detect", "impute", "mine", "train"),
}


@click.group(
    cls=Commands,
    sections=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="tocsin")
def main() -> None:
    """Solar sensor nodes that detect a hazard and agree on it over radio.

    Start with `tocsin sim`, which runs a built-in town through a fire.
    """
    # The arrays here are tiny, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
