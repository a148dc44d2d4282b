"""`tocsin node`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.shell import FILE

if TYPE_CHECKING:
    from tocsin.agents.config import NodeConfig


def read_config(path: Path) -> tuple["NodeConfig", Path]:
    """A node's config, in which `simulated` devices may be used, and its state folder."""
    from tocsin.agents.config import load_node_config
    from tocsin.power.gauge import Gauge
    from tocsin.runtime.sensors import Sensor

    simulated: dict[type, dict[str, str]] = {
        Sensor: {"simulated": "tocsin.sim.desk:DeskSensor"},
        Gauge: {"simulated": "tocsin.sim.desk:DeskGauge"},
    }
    config = load_node_config(path, simulated)
    assert config.state_dir, "loading fills it in"
    return config, config.state_dir


@click.command(epilog="Example: tocsin node examples/laptop-node.yaml")
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
def node(config_file: Path) -> None:
    """Run a node until Ctrl-C or SIGTERM."""
    import asyncio
    import logging
    import time

    from tocsin.agents.assembly import assemble
    from tocsin.runtime.host import HostPlatform, claim, run_until_signalled

    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        level="INFO", format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ"
    )
    config, state_dir = read_config(config_file)
    with claim(state_dir):
        asyncio.run(run_until_signalled(lambda: assemble(config, HostPlatform(state_dir))))
