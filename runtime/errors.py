"""The two kinds of failure that Tocsin expects."""

from collections.abc import Iterable


class InputError(Exception):
    """A file or option cannot be used. The text says where, what is wrong and the fix."""


class DeviceError(Exception):
    """A sensor, gauge or link did not answer. The node carries on and tries it again."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Name the nearest valid spelling of `word`, or else all the choices."""
    from difflib import get_close_matches  # A node with a good config never loads it.

    valid = sorted(choices)
    nearest = [choice for choice in valid if choice.startswith(f"{word.lower()}_")]
    nearest += get_close_matches(word.lower(), valid, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(valid)}" if valid else "nothing can be set here"
