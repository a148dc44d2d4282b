"""`tocsin train`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tocsin.cli.logs import log_options, read_logs
from tocsin.cli.shell import FILE, OUT_FOLDER, example, json_option, print_json, progress_bar, say

if TYPE_CHECKING:
    from tocsin.runtime.logs import LogOptions


@click.command(epilog=example("tocsin train ridge.csv creek.csv --out town-model"))
@click.argument("log_files", metavar="[LOG...]", type=FILE, nargs=-1)
@click.option("--out", type=OUT_FOLDER, required=True, help="The model folder to write.")
@click.option("--steps", type=click.IntRange(10), default=2000, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--groups", is_flag=True, help="Let the teacher learn an embedding for each site.")
@click.option("--for-group", metavar="NAME", help="Condition the students on this log's embedding.")
@click.option("--force", is_flag=True, help="Replace a model that is in the folder.")
@json_option
@log_options
def train(
    log_files: tuple[Path, ...],
    out: Path,
    steps: int,
    seed: int,
    groups: bool,
    for_group: str | None,
    force: bool,
    as_json: bool,
    options: LogOptions,
) -> None:
    """Train a teacher on unlabelled logs, and distil the three students from it.

    Generated series are mixed in; with no logs, they are all. It takes a few minutes on a CPU.
    """
    from tocsin.models.folder import MANIFEST_NAME, STUDENT_NAMES
    from tocsin.runtime.errors import InputError, suggest
    from tocsin.runtime.logs import by_site

    if (out / MANIFEST_NAME).exists() and not force:
        raise InputError(f"{out}: holds a model already; name another folder, or add --force")
    logs = by_site(read_logs(log_files, options))
    names = [log.name for log in logs]
    if for_group is not None and for_group not in names:
        raise InputError(
            f"--for-group: no log is called '{for_group}'; {suggest(for_group, names)}"
        )
    for_log = None if for_group is None else names.index(for_group)

    import torch

    from tocsin.models.training import train as training

    torch.set_num_threads(1)  # The networks are too small to gain from more.
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Training") as progress:
        model = training.train(logs, steps, seed, groups, for_log, progress=progress).model
    model.write(out)

    scores = model.manifest.scores
    sizes = {STUDENT_NAMES[mode]: len(graph) for mode, graph in model.graphs.items()}
    if as_json:
        print_json({"model": str(out), "bytes": sizes, "scores": scores})
        return
    say("How often a distorted window finds its original among 1,000:", bold=True)
    for name in ("untrained", "teacher"):
        say(f"  {name:10} {scores[f'{name}_retrieval']:.0%}")
    for mode, name in STUDENT_NAMES.items():
        say(
            f"  {name:10} {scores[f'{mode}_retrieval']:.0%}  {sizes[name]:,} bytes, for {mode} mode"
        )
    say(f"Try it: tocsin detect LOG --model {out}")
