"""`tocsin export`."""

from pathlib import Path

import click

from tocsin.cli.shell import FOLDER, OUT_FOLDER, example, json_option, print_json, say


@click.command(epilog=example("tocsin export --out sentinel-files --board esp32"))
@click.option("--out", type=OUT_FOLDER, required=True, help="A new folder, or an earlier export.")
@click.option("--model", type=FOLDER, help="From `tocsin train`. By default the shipped one.")
@click.option(
    "--board",
    type=click.Choice(["rp2040", "esp32", "stm32f4"], case_sensitive=False),
    default="rp2040",
    show_default=True,
    help="Chooses the pins, which sentinel.json lets you change.",
)
@click.option("--pms5003/--no-pms5003", default=True, help="Whether it has the particle sensor.")
@json_option
def export(out: Path, model: Path | None, board: str, pms5003: bool, as_json: bool) -> None:
    """Write the sentinel's MicroPython program, model and settings."""
    from tocsin.agents.sentinel.export import export as write_files
    from tocsin.models.folder import SHIPPED, Model

    paths = write_files(Model.read(model or SHIPPED), out, board, pms5003)
    size = sum(path.stat().st_size for path in paths)
    if as_json:
        print_json({"files": [str(path) for path in paths], "bytes": size})
        return
    say(f"Wrote {len(paths)} files, {size:,} bytes. With the board on USB, run in {out}:")
    say("  mpremote cp -r sentinel main.py student.bin sentinel.json : + reset")
