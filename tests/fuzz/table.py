"""The table of parsers that the property test and the fuzzer share, and how inputs are damaged."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tocsin.runtime.errors import InputError

AWKWARD = [
    *b"0 -1 0.5 1e-320 1e308 -1e308 1e999 nan inf 99999999999999999999 1,234 1.2.3 . - 90".split(),
    *b'null true [] {} [[]] "" "x" *a &a <<: !x ~x \\ud800 &#0; <a/> " , ; : # -2'.split(),
    *b"0001-01-01T00:00+14:00 9999-12-31T23:59:59-12:00 31/12/9999 24:00".split(),
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", "²٣é".encode(), b"9" * 5000),
]
_TOKENS = (rb"-?[\d.]+", rb"\w+", rb'"[^"\n]*"', rb"[^,;\s]+", rb"\[[^][]*]|{[^{}]*}", rb".*\n")


class Target(NamedTuple):
    run: Callable  # Takes the input, and an empty folder.
    seeds: tuple[bytes, ...]
    refusals: tuple[type[Exception], ...]


TARGETS: dict[str, Target] = {}


def target(*seeds, refusals=(InputError,), file=None):
    """The function takes bytes and a folder or, with `file`, the path of a file of that name."""

    def add(parse):
        def run_on_file(data, folder):
            with (folder / file).open("wb") as opened:  # A size gives zeros, which take no room.
                opened.truncate(data) if isinstance(data, int) else opened.write(data)
            parse(folder / file)

        raw = tuple(seed.encode() if isinstance(seed, str) else seed for seed in seeds)
        TARGETS[parse.__name__] = Target(run_on_file if file else parse, raw, refusals)
        return parse

    return add


def damaged(data, random):
    """With one token swapped for an awkward one or repeated, or a few bytes changed or cut."""
    tokens = list(re.finditer(random.choice(_TOKENS), data))
    if tokens and random.random() < 0.7:
        start, end = random.choice(tokens).span()
        new = random.choice([*AWKWARD, *[data[start:end] * 2, random.choice(tokens)[0]] * 4])
    else:
        start = random.randint(0, len(data))
        end = start + random.choice([0, 1, 1, 1, 4, len(data)])
        new = random.randbytes(random.choice([0, 1, 1, 1, 4]))
    return data[:start] + new + data[end:]
