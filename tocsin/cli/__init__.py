"""The `tocsin` command. Each subcommand imports its libraries only when it runs."""

import os

import click

from tocsin import __version__
from tocsin.cli.alert import alert
from tocsin.cli.check import check
from tocsin.cli.detect import detect
from tocsin.cli.evacuate import evacuate
from tocsin.cli.export import export
from tocsin.cli.impute import impute
from tocsin.cli.init import init
from tocsin.cli.mesh import mesh
from tocsin.cli.mine import mine
from tocsin.cli.node import node
from tocsin.cli.shell import Commands
from tocsin.cli.sim import sim
from tocsin.cli.size import size
from tocsin.cli.status import status
from tocsin.cli.train import train
from tocsin.cli.update import update


@click.group(
    cls=Commands,
    commands=[
        sim,
        detect,
        impute,
        mine,
        evacuate,
        alert,
        train,
        init,
        node,
        check,
        status,
        size,
        export,
        update,
        mesh,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="tocsin")
def main() -> None:
    """Solar sensor nodes that detect a hazard and agree on it over radio.

    Start with `tocsin sim`, which runs a built-in town through a fire.
    """
    # The arrays here are tiny, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
