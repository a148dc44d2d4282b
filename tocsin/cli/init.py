"""`tocsin init`."""

from pathlib import Path
from typing import Any

import click

from tocsin.cli.shell import FILE, FOLDER, json_option, print_json, say


@click.command(
    epilog="Example: tocsin init examples/sites.csv --out town --mqtt localhost --simulated"
)
@click.argument("sites_file", metavar="SITES.csv", type=FILE)
@click.option("--out", type=FOLDER, required=True, help="A new folder for the network.")
@click.option("--mqtt", metavar="HOST", help="Link the nodes through this broker.")
@click.option("--port", type=click.IntRange(1, 65535), help="The broker's port.")
@click.option(
    "--simulated", is_flag=True, help="Simulated hardware, with smoke while OUT/fire exists."
)
@json_option
def init(
    sites_file: Path, out: Path, mqtt: str | None, port: int | None, simulated: bool, as_json: bool
) -> None:
    """Make a network's keys, and a config folder for each node.

    SITES.csv has the columns lat, lon and, if you like, name.
    """
    from tocsin.agents.provision import provision
    from tocsin.runtime.sites import read_sites

    settings: dict[str, Any] = {"sensors": [], "links": []}
    if mqtt:
        settings["links"] = [{"use": "mqtt", "host": mqtt} | ({"port": port} if port else {})]
    if simulated:
        settings["sensors"] = [{"use": "simulated", "fire_file": "../fire"}]
        settings["gauge"] = "simulated"
        settings["sampling"] = {"fastest_s": 1, "calm_s": 2}
        settings["storage"] = {"flush_s": 2}
    configs = provision(read_sites(sites_file), out, settings)
    if as_json:
        print_json({"configs": [str(path) for path in configs]})
        return
    say(f"Keep {out / 'root.key'} off the nodes. Copy each its own folder, and run:")
    for path in configs:
        say(f"  tocsin node {path}")
