"""`tocsin node`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.shell import FILE, example

if TYPE_CHECKING:
    from tocsin.agents.config import NodeConfig


def read_config(path: Path) -> tuple[NodeConfig, Path]:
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


service_option = click.option(
    "--service",
    is_flag=True,
    help="This computer is the node and nothing else, so it may be halted. For the systemd unit.",
)


@click.command(epilog=example("tocsin node examples/laptop-node.yaml"))
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
@service_option
def node(config_file: Path, service: bool) -> None:
    """Run a node until Ctrl-C or SIGTERM."""
    run_node(config_file, service)


def run_node(
    config_file: Path, service: bool, adapt: Callable[[NodeConfig], NodeConfig] = lambda c: c
) -> None:
    import asyncio
    import logging
    import time

    from tocsin.agents.assembly import assemble, host_platform
    from tocsin.runtime.host import claim, run_until_signalled

    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        level="INFO", format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ"
    )
    config, state_dir = _last_good_config(config_file) if service else read_config(config_file)
    with claim(state_dir):
        config = adapt(config)
        platform = host_platform(config, state_dir, may_halt=service)
        asyncio.run(run_until_signalled(platform, lambda: assemble(config, platform)))


def _last_good_config(path: Path) -> tuple[NodeConfig, Path]:
    """A slip made in the field must not leave a node dead on its pole."""
    import logging
    from contextlib import suppress

    from tocsin.comms.keyfiles import write_private
    from tocsin.comms.keys import load_keys
    from tocsin.runtime.errors import InputError

    copy = path.with_suffix(".last-good")  # Beside it and of one stem, so it means the same.
    try:
        config, state_dir = read_config(path)
        if config.keys:
            load_keys(config.keys)
    except InputError as error:
        if not copy.exists():
            raise
        logging.error("%s\nrunning on the config that last worked", error)
        return read_config(copy)
    with suppress(OSError):
        if not copy.exists() or copy.read_bytes() != path.read_bytes():
            write_private(copy, path.read_bytes())
    return config, state_dir
