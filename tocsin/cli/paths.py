"""Paths on the command line. What cannot or must not be written is refused before any work."""

import os
from pathlib import Path
from typing import Any

import click


class Input(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if ctx:
            claim(ctx, Path(os.fsdecode(path)))
        return path


class Output(click.Path):
    """A file in a folder that exists, or a folder that can be made."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value:  # As from a variable that is not set.
            self.fail("it is empty; write . for this folder", param, ctx)
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
        if not (nearest == path or (nearest.is_dir() if self.dir_okay else path.parent.is_dir())):
            self.fail(f"{path}: there is no folder {path.parent}", param, ctx)
        if not os.access(nearest, os.W_OK):
            self.fail(f"{path}: may not be written; choose another place", param, ctx)
        if ctx and not self.dir_okay:
            claim(ctx, path, writes=True)
        return path


def claim(ctx: click.Context, path: Path, writes: bool = False) -> None:
    """Note that the command uses `path`. No other option may name a file that it writes."""
    read, written = ctx.meta.setdefault(__name__, ([], []))
    clashes = [output for output in written if _covers(path, output)]
    clashes += [path for source in read if _covers(source, path)] if writes else []
    if clashes:
        raise click.UsageError(f"{clashes[0]} is named twice; give each output a name of its own")
    (written if writes else read).append(path)


def _covers(path: Path, output: Path) -> bool:
    """Links count, and so do the files in a folder that is read."""
    if os.path.exists(path) and output.exists():  # noqa: PTH110 (it may be a URL, of any length)
        return output.is_file() and (path.samefile(output) or path.samefile(output.parent))
    return os.path.realpath(path) == os.path.realpath(output)
