"""`tocsin check`."""

from pathlib import Path

import click

from tocsin.cli.node import read_config
from tocsin.cli.shell import FILE, Number, example, json_option, print_json, progress_bar, say

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command(epilog=example("tocsin check examples/laptop-node.yaml"))
@click.argument("config_file", metavar="NODE.yaml", type=FILE)
@click.option(
    "--listen-s",
    type=Number(0, 7200),
    default=60.0,
    show_default=True,
    help="How long to listen for neighbours.",
)
@json_option
def check(config_file: Path, listen_s: float, as_json: bool) -> None:
    """Test a node's config and devices. The exit status is 1 if something needs fixing."""
    import logging

    from tocsin.agents.deploy.check import check as run_check

    logging.disable(logging.WARNING)  # The findings say the same.
    config, _ = read_config(config_file)
    with progress_bar("Warming up and listening") as progress:
        findings = run_check(config, listen_s, progress)
    ok = all(finding.verdict != "problem" for finding in findings)
    if as_json:
        print_json({"ok": ok, "findings": [finding._asdict() for finding in findings]})
    else:
        say(f"{'ok':<9}config: {config_file}", fg="green")
        for part, verdict, text in findings:
            say(f"{verdict:<9}{part}: {text}", fg=COLOURS[verdict])
    raise SystemExit(0 if ok else 1)
