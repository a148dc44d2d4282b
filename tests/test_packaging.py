import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = ("runtime", "power", "comms", "models", "agents", "sim", "tocsin/cli")
    found = {
        "tocsin." + ".".join(path.parent.relative_to(ROOT).parts).removeprefix("tocsin.")
        for folder in folders
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert set(listed) == found | {"tocsin", "tocsin.examples"}


def test_importing_a_package_pulls_in_no_heavy_library():
    packages = ("runtime", "power", "comms", "models", "agents", "sim", "cli")
    script = f"import sys, {', '.join('tocsin.' + p for p in packages)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "onnxruntime", "scipy", "torch", "rich", "aiomqtt"}.isdisjoint(loaded)
