"""Oversized input is refused within a cap on memory and CPU time, and no input is overwritten."""

import gzip
import resource

import pytest
from commands import tocsin

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
OVERSIZED = [
    ("status", "aliases.yaml", lambda: ALIASES.encode(), "aliases written out"),
    ("status", "loop.yaml", lambda: b"name: &a [*a]", "nested too deeply"),
    ("status", "number.yaml", lambda: b"sampling: {calm_s: 1e300}", "in size"),
    ("detect", "line.csv", lambda: b"x" * 2_000_000, "has a line of over"),
    ("detect", "wide.csv", lambda: b"time" + b",a" * 30_000, "cells in a row"),
    ("detect", "a.csv.gz", lambda: gzip.compress((b"," * 9999 + b"\n") * 3000), "unpacks to"),
    ("detect", "deep.json", lambda: b"[" * 100_000, "not JSON"),
]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize(("command", "name", "content", "reason"), OVERSIZED)
def test_oversized_input_is_refused(tmp_path, command, name, content, reason):
    (tmp_path / name).write_bytes(content())
    result = tocsin(command, tmp_path / name, preexec_fn=capped)
    assert result.returncode == 2 and reason in result.stderr


def test_impute_keeps_its_input_and_the_inputs_spelling(tmp_path):
    text = "time;a;b\n2027-01-13 10:00;1,5;2\n2027-01-13 11:00;;2,5\n2027-01-13 12:00;2;3\n"
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "link.csv").hardlink_to(tmp_path / "t.csv")
    for out, status in (("link.csv", 2), ("no/f.csv", 2), ("f.csv", 0)):
        assert tocsin("impute", "t.csv", "--out", out, cwd=tmp_path).returncode == status
    assert (tmp_path / "t.csv").read_text() == text
    assert (tmp_path / "f.csv").read_text().splitlines()[1] == "2027-01-13 10:00;1,5;2"
