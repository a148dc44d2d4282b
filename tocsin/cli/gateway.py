"""`tocsin gateway`."""

from pathlib import Path

import click

from tocsin.cli.node import run_node, service_option
from tocsin.cli.shell import FILE, BadInput, example

port_option = click.option("--port", type=click.IntRange(1, 65535), help="8470 by default.")


def check_free(host: str, port: int) -> None:
    import socket

    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        socket.create_server((host, port), family=family).close()
    except (OSError, UnicodeError) as error:
        raise BadInput(f"cannot listen on {host}, port {port}: {error}; try another") from None


@click.command(epilog=example("tocsin gateway town/school/node.yaml --key ann.key"))
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
@click.option(
    "--key", "keys", type=FILE, multiple=True, help="The key of an operator who may log in."
)
@click.option("--host", help="127.0.0.1 by default. Any other needs a login, and uses HTTPS.")
@port_option
@service_option
def gateway(
    config_file: Path, keys: tuple[Path, ...], host: str | None, port: int | None, service: bool
) -> None:
    """Run a node with a screen: a live page, an operator's controls, and feeds.

    Its other settings go in the config, under an agent with `use: gateway`.
    """
    from tocsin.agents.config import NodeConfig
    from tocsin.agents.gateway.access import tls_context
    from tocsin.agents.gateway.agent import with_gateway

    def add_screen(config: NodeConfig) -> NodeConfig:
        given = {"host": host, "port": port, "operators": keys}
        config, settings = with_gateway(config, **{k: v for k, v in given.items() if v})
        if not service:  # That must alert even while its address is gone. The agent tries again.
            check_free(settings.host, settings.port)
        if settings.cert_file:
            tls_context(settings.cert_file, settings.key_file)
        return config

    run_node(config_file, service, add_screen)
