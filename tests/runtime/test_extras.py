import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tocsin.runtime.extras import LIBRARIES_OF_EXTRA

ROOT = Path(__file__).parents[2]
ANY_FILE = str(ROOT / "examples/two-fires.yaml")


def run_without(library, *arguments):
    script = f"import sys; sys.modules[{library!r}] = None; from tocsin.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120
    )


def test_every_extra_for_users_has_its_libraries_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for_developers = {"bench", "dev", "fuzz"}
    assert set(LIBRARIES_OF_EXTRA) == set(project["optional-dependencies"]) - for_developers


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["place", ANY_FILE, "--nodes", "5"], "sim"),
        (["route", "--zones", ANY_FILE, "--from", "60,24", "--to", "60,25"], "drone"),
    ],
)
def test_a_shared_library_is_asked_for_by_the_commands_own_extra(arguments, extra):
    done = run_without("shapely", *arguments)
    assert done.returncode == 2
    assert f"-m pip install 'tocsin[{extra}]'" in done.stderr


@pytest.mark.parametrize(
    ("library", "line", "extra"),
    [
        ("shapely", "agents: [drone]", "drone"),
        ("aiohttp", "agents: [gateway]", "gateway"),
        ("meshtastic", "links: [meshtastic]", "meshtastic"),
    ],
)
def test_a_config_is_told_which_extra_it_needs(tmp_path, library, line, extra):
    (tmp_path / "node.yaml").write_text(line)
    done = run_without(library, "check", str(tmp_path / "node.yaml"))
    assert done.returncode == 2
    assert f"-m pip install 'tocsin[{extra}]'" in done.stderr
