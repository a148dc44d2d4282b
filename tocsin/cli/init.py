"""`tocsin init`."""

from pathlib import Path
from typing import Any

import click

from tocsin.cli.shell import FILE, OUT_FOLDER, Number, example, json_option, print_json, say

LISTED_MAX = 5


@click.command(epilog=example("tocsin init examples/sites.csv --out town --frequency-mhz 906.875"))
@click.argument("source", metavar="[SITES.csv|SCENARIO.yaml]", type=FILE, required=False)
@click.option("--out", type=OUT_FOLDER, required=True, help="The network's folder.")
@click.option(
    "--frequency-mhz",
    type=Number(137, 1020),
    help="Link the nodes by LoRa, on a frequency that is legal there. A scenario has its own.",
)
@click.option("--mqtt", metavar="HOST", help="Link the nodes through this broker.")
@click.option("--port", type=click.IntRange(1, 65535), help="The broker's port.")
@click.option(
    "--simulated", is_flag=True, help="Simulated hardware, with smoke while OUT/fire exists."
)
@click.option("--seed", default=0, help="That of the simulation whose sites are wanted.")
@click.option("--add", is_flag=True, help="Add the new sites to the network in OUT.")
@click.option("--replace", metavar="NAME", help="Make keys for a new box, and retire the old.")
@json_option
def init(
    source: Path | None,
    out: Path,
    frequency_mhz: float | None,
    mqtt: str | None,
    port: int | None,
    simulated: bool,
    seed: int,
    add: bool,
    replace: str | None,
    as_json: bool,
) -> None:
    """Make a network's keys, and for each node a config, a systemd unit and an install script.

    SITES.csv has the columns lat, lon and, if you like, name and role (node or drone). A scenario
    also gives its nodes' settings and radio. The devices are those of the reference kit.
    """
    from tocsin.agents.deploy import provision
    from tocsin.comms.links.mqtt import BrokerSettings
    from tocsin.sim.rollout import Rollout, read_rollout

    if not (source or replace) or (add and replace):
        raise click.UsageError("give a file of sites or a scenario, or --replace NAME alone")
    if port and not mqtt:
        raise click.UsageError("--port is the broker's; name that with --mqtt HOST")
    if mqtt and any(BrokerSettings(mqtt).problems()):
        raise click.UsageError("--mqtt takes a name or address alone; give the port with --port")
    if (add or replace) and (frequency_mhz or mqtt or simulated):
        raise click.UsageError(
            f"later nodes take their settings from {out / provision.TEMPLATE_NAME}"
        )
    plan = read_rollout(source, seed) if source else Rollout([])
    if replace:
        configs = provision.replace_node(replace, out, plan.sites)
    elif add:
        configs = provision.add_nodes(plan.sites, out)
    else:
        links: list[dict[str, Any]] = []
        lora = dict(plan.lora) | ({"frequency_mhz": frequency_mhz} if frequency_mhz else {})
        if lora and not simulated:
            links.append(provision.lora_link(lora))
        if mqtt:
            links.append({"use": "mqtt", "host": mqtt} | ({"port": port} if port else {}))
        kit = provision.SENTINEL_KIT if plan.sentinel else provision.REFERENCE_KIT
        devices = provision.SIMULATED if simulated else kit
        settings = {**plan.settings, **devices, "links": links}
        configs = provision.provision(plan.sites, out, settings, plan.files)
        if not links:
            say("These nodes have no link yet: add one to `links` in each config.", err=True)
    if as_json:
        print_json({"configs": [str(path) for path in configs]})
        return
    say(f"Keep {out / 'root.key'} safe, and off the nodes. Copy each node its own folder:")
    for path in configs[:LISTED_MAX]:
        say(f"  {path.parent}")
    if len(configs) > LISTED_MAX:
        say(f"  ... and {len(configs) - LISTED_MAX} more")
    say("There, run `tocsin node node.yaml` or, on a Pi, `sudo sh install.sh TOCSIN_WHEEL`.")
    if add or replace:
        say(f"Then tell the others: tocsin mesh roster {out} --via NODE.yaml")
