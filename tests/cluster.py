"""Runs `tocsin sweep ARGUMENTS` on a Dask cluster, and kills a worker in mid-sweep.

Dask looks for its outward address when it starts, so this refuses any network but loopback.
"""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from commands import TOCSIN, wait_for

ADDRESS = "tcp://127.0.0.1:8786"
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DASK = [sys.executable, "-m", "dask"]
WORKER = [*DASK, "worker", ADDRESS, "--nthreads", "1", "--no-nanny", *LOCAL]


def main(out, *arguments):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under unshare --net"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    journal = Path(out, "runs.jsonl")
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)
            return process

        start(*DASK, "scheduler", "--port", "8786", *LOCAL)
        doomed = start(*WORKER)
        wait_for(lambda: stack.enter_context(socket.socket()).connect_ex(("127.0.0.1", 8786)) == 0)
        sweep = start(*TOCSIN, "sweep", *arguments, "--out", out, "--scheduler", ADDRESS)
        wait_for(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 1, 240)
        doomed.kill()
        start(*WORKER)
        return sweep.wait(240)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
