"""Coverage-guided fuzzing: `make fuzz`, or `make fuzz FUZZ="--seconds 600 log zones"`.

Inputs that reach new code, and those that fail, are kept in out/fuzz/TARGET.
"""

import logging
import os
import sys
import traceback
import warnings
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris
import click

with atheris.instrument_imports(include=["tocsin"]):
    from fuzz import files, options, wires  # noqa: F401 (they fill the table)
    from fuzz.table import TARGETS, damaged


def mutate(data, size_max, seed):
    random = Random(seed)
    if random.random() < 0.5:
        return atheris.Mutate(data, size_max)
    return damaged(data, random)[:size_max]


def fuzz(name, seconds, out, scratch):
    """Goes on after an exception, and keeps the first input for each place that raised one."""
    run, seeds, refusals = TARGETS[name]
    for number, seed in enumerate(seeds):
        (out / "corpus" / f"seed-{number}").write_bytes(seed)

    def attempt(data):
        try:
            run(data, scratch)
        except refusals:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            path = out / f"failed-{type(error).__name__}-{Path(ours.filename).stem}-{ours.lineno}"
            if not path.exists():
                path.write_bytes(data)
                traceback.print_exc()

    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2000", "-max_len=100000"]
    arguments = [*limits, f"-artifact_prefix={out}/failed-", str(out / "corpus")]
    atheris.Setup([name, *arguments], attempt, custom_mutator=mutate)
    atheris.Fuzz()


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--seconds", default=20, help="For each target.")
def main(names, seconds):
    logging.disable()
    warnings.simplefilter("ignore")
    failures = []
    for name in names or TARGETS:
        out = Path("out/fuzz", name)
        (out / "corpus").mkdir(parents=True, exist_ok=True)
        for earlier in out.glob("failed-*"):  # Tried again, first.
            earlier.replace(out / "corpus" / earlier.name)
        with TemporaryDirectory() as scratch, (out / "log").open("w") as log:
            if not os.fork():  # libFuzzer ends its process.
                os.dup2(log.fileno(), sys.stderr.fileno())
                fuzz(name, seconds, out, Path(scratch))
            status = os.wait()[1]
        failed = [path.name for path in out.glob("failed-*")] or ["died"] * bool(status)
        click.echo(f"{name:24}{' '.join(failed) or 'ok'}")
        failures += failed
    sys.exit(bool(failures))


main()
