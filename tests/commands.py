"""Running `tocsin` as a user does."""

import json
import socket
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
def running_node(config, *options, command="node"):
    with subprocess.Popen([*TOCSIN, command, *map(str, (config, *options))]) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port():
    """It is left in TIME_WAIT, so for a minute only a server that asks for it by number gets it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
