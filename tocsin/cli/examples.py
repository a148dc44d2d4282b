"""`tocsin examples`."""

from pathlib import Path

import click

from tocsin.cli.shell import OUT_FOLDER, BadInput, example, json_option, print_json, say


@click.command(epilog=example("tocsin examples && tocsin node examples/laptop-node.yaml"))
@click.option("--out", type=OUT_FOLDER, default="examples", show_default=True, help="A new folder.")
@json_option
def examples(out: Path, as_json: bool) -> None:
    """Write out the example scenarios, configs and agents."""
    import shutil

    if out.exists() and any(out.iterdir()):
        raise BadInput(f"{out}: holds files already; name a new folder with --out")
    out.mkdir(parents=True, exist_ok=True)
    shipped = sorted((Path(__file__).parents[1] / "examples").glob("*.*"))
    files = [str(shutil.copyfile(source, out / source.name)) for source in shipped]
    print_json({"files": files}) if as_json else say("\n".join(files))
