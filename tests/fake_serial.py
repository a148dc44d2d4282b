"""A serial device on a pseudo-terminal, with the faults of a real one.

Subclass it and override `feed`. It runs in a thread, so it serves a driver in the test's own loop
and one in a `tocsin node` process alike.
"""

import os
import select
import threading
import time
import tty
from contextlib import suppress
from random import Random


class FakeSerial:
    """Use it in a `with`, and give `path` to the driver."""

    def __init__(self, path, seed=0):
        self.path = path  # A link, as in /dev/serial/by-id, so that it survives `unplug`.
        self.buffer = bytearray()  # What the host wrote and `feed` has not consumed.
        self.silent = False  # While set, it neither hears nor speaks.
        self.split = True  # Its output arrives a few bytes at a time.
        self.random = Random(seed)
        self._writing = threading.Lock()
        self._thread = None

    def feed(self):
        """Consume what is complete in `buffer`, and `write` the answers."""

    def take_until(self, end):
        """The bytes before the next `end`, or None if it has not come yet."""
        head, found, rest = bytes(self.buffer).partition(end)
        if not found:
            return None
        self.buffer[:] = rest
        return head

    def write(self, data):
        with self._writing, suppress(OSError):
            while data and self._thread and not self.silent:
                count = self.random.randint(1, 1 + len(data) // 2) if self.split else len(data)
                data = data[os.write(self._near, data[:count]) :]
                time.sleep(0.001)

    def pour(self, data):
        """As fast as the host reads, and with nothing lost."""
        while data and select.select([], [self._near], [], 10)[1]:
            with self._writing, suppress(BlockingIOError):
                data = data[os.write(self._near, data) :]

    def garbage(self, count=40):
        self.write(self.random.randbytes(count))

    def plug_in(self):
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.buffer.clear()
        self.path.symlink_to(os.ttyname(self._far))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        """The port vanishes, as when USB resets. `feed` may call this too."""
        thread, self._thread = self._thread, None
        if thread:
            self.path.unlink()
            if thread is not threading.current_thread():
                thread.join()

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()

    def _serve(self):
        near, far = self._near, self._far
        try:
            while self._thread is threading.current_thread():
                if select.select([near], [], [], 0.02)[0]:
                    with suppress(BlockingIOError):  # The host may flush its output.
                        heard = os.read(near, 4096)
                        if not self.silent:
                            self.buffer += heard
                            self.feed()
        finally:
            with self._writing:
                os.close(near)
                os.close(far)
