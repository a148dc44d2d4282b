"""Running `tocsin` as a user does."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

TOCSIN = [sys.executable, "-m", "tocsin"]


def tocsin(*arguments, **options):
    return subprocess.run(
        [*TOCSIN, *map(str, arguments)], capture_output=True, text=True, **options
    )


def tocsin_json(*arguments, **options):
    result = tocsin(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@contextmanager
def running_node(config):
    with subprocess.Popen([*TOCSIN, "node", str(config)]) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
