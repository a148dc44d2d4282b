"""`tocsin status`."""

from pathlib import Path

import click

from tocsin.cli.node import read_config
from tocsin.cli.shell import FILE, example, json_option, print_json, say


@click.command(epilog=example("tocsin status examples/laptop-node.yaml --json"))
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
@json_option
def status(config_file: Path, as_json: bool) -> None:
    """Ask a node how it is."""
    from tocsin.agents.status import read_status

    state = read_status(read_config(config_file)[1])
    if as_json:
        print_json(state)
        return
    running = "running" if state["running"] else "not running"
    say(f"{state['name']}: {running}, boot {state['boots']}, as of {state['updated']}", bold=True)
    battery = "unknown" if state["charge"] is None else f"{state['charge']:.0%}"
    agents = [
        a["name"] + (f" ({a['crashes']} crashes)" * bool(a["crashes"])) for a in state["agents"]
    ]
    rows = {
        "power": [f"battery {battery}, mode {state['mode']}, {state['posture']}"],
        "stored": [f"{state['samples_stored']:,} samples, {state['alerts_stored']:,} alerts"],
        "agents": [", ".join(agents)],
        "neighbours": [f"{n['name']} over {n['link']}" for n in state["neighbours"]],
        "hazards": [f"{h['hazard']} {h['level']}. {h['reason']}" for h in state["hazards"]],
        "faults": [f"{part}: {reason}" for part, reason in state["faults"].items()],
        "notices": [f"{notice['node']}: {notice['text']}" for notice in state["notices"]],
    }
    for title, lines in rows.items():
        for number, line in enumerate(lines or ["none"]):
            say(f"  {'' if number else title:<12}{line}")
