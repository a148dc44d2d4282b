"""Pictures on disk. Drawing one needs the `sim` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from tocsin.runtime.errors import InputError

FORMATS = (".png", ".svg", ".pdf")
WIDTH_INCHES = 11


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(FORMATS)}")


@contextmanager
def plotting(path: Path, height_inches: float) -> Iterator[Figure]:
    """Yields a blank figure, and saves it in the format that the name ends in."""
    check_format(path)
    with mpl.rc_context({"text.parse_math": False, "font.size": 9}):  # A $ in a title is text.
        figure = Figure(figsize=(WIDTH_INCHES, height_inches), layout="constrained")
        yield figure
        figure.savefig(path, dpi=130)
