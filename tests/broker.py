"""A real mosquitto on loopback, for tests and benchmarks."""

import getpass
import os
import shutil
import socket
import subprocess
import time

from commands import free_port


def find_mosquitto():
    return shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self):
        self._process = subprocess.Popen(
            [find_mosquitto(), "-c", self._config], stderr=subprocess.DEVNULL
        )
        for _ in range(200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.025)
        raise TimeoutError("mosquitto did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
