"""What the benchmarks share: the data folder, fresh processes, and the closing table."""

import compileall
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).parent.parent
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class Figure(NamedTuple):
    key: str
    value: float
    source: str  # "real data", "simulation", "datasheet" or "measured".
    at_least: float | None = None
    at_most: float | None = None


def data_folder() -> Path:
    folder = Path(os.environ.get("TOCSIN_DATA", ROOT / "../shared/data"))
    if not folder.is_dir():
        sys.exit(f"skipped: no data in {folder}; see docs/benchmarks.md, and set TOCSIN_DATA")
    return folder


def compile_tocsin() -> None:
    """As pip does on installing, and has done for the peers."""
    for folder in (ROOT / "tocsin", *filter(Path.is_symlink, (ROOT / "tocsin").iterdir())):
        compileall.compile_dir(folder, quiet=1)


def in_fresh_process(module: str, *arguments: object) -> Any:
    """Run a module, and return the JSON on its last line."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout
    return json.loads(output.splitlines()[-1])


def publish(figures: Iterable[Figure]) -> None:
    """Print a table, then one line of JSON."""
    table, values = Table("figure", "value", "target", "", "from", box=None), {}
    for key, value, source, at_least, at_most in figures:
        values[key] = value if isinstance(value, int) else float(f"{value:.4g}")
        bounds = [(f"≥ {at_least}", value >= at_least)] if at_least is not None else []
        bounds += [(f"≤ {at_most}", value <= at_most)] if at_most is not None else []
        verdict = "" if not bounds else "met" if all(met for _, met in bounds) else "MISSED"
        table.add_row(
            key, f"{values[key]:,}", ", ".join(text for text, _ in bounds), verdict, source
        )
    Console(width=110).print(table)
    print(json.dumps(values))
