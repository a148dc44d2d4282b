"""A real mosquitto on loopback, for tests and benchmarks."""

import getpass
import os
import shutil
import socket
import subprocess

from commands import free_port, wait_for


def find_mosquitto():
    return shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self._config = folder / "mosquitto.conf"
        self.subscriptions = folder / "mosquitto.log"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n"
            f"log_type subscribe\nlog_dest file {self.subscriptions}\n"
        )

    def start(self):
        self._process = subprocess.Popen(
            [find_mosquitto(), "-c", self._config], stderr=subprocess.DEVNULL
        )
        wait_for(self._listens)

    def _listens(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
