"""Oversized input is refused within a cap on memory and CPU time, and no input is overwritten."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from commands import tocsin

from tocsin.cli import main


def test_oversized_input_is_refused():
    command = [sys.executable, "-m", "fuzz.oversized"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    said = list(map(json.loads, result.stdout.splitlines()))
    assert said and [each for each in said if each[1] not in each[2]] == []


@pytest.mark.parametrize(
    "line",
    [
        "evacuate --buffer-min 1e308",
        "evacuate --capacity residential 1000000000",
        "export --out=",
        "alert send --area=",
        "detect --false-alarms nan",
    ],
)
def test_a_silly_option_is_named(line):
    result = CliRunner().invoke(main, line)
    option = next(word for word in line.split() if word.startswith("--")).rstrip("=")
    assert result.exit_code == 2 and f"Invalid value for '{option}'" in result.stderr


def test_impute_keeps_its_input_and_the_inputs_spelling(tmp_path):
    text = "time;a;b\n2027-01-13 10:00;1,5;2\n2027-01-13 11:00;;2,5\n2027-01-13 12:00;2;3\n"
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "link.csv").hardlink_to(tmp_path / "t.csv")
    for out, status in (("link.csv", 2), ("no/f.csv", 2), ("f.csv", 0)):
        assert tocsin("impute", "t.csv", "--out", out, cwd=tmp_path).returncode == status
    assert (tmp_path / "t.csv").read_text() == text
    assert (tmp_path / "f.csv").read_text().splitlines()[1] == "2027-01-13 10:00;1,5;2"
