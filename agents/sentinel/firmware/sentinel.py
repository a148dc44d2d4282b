"""The sentinel's duties. Time comes in as an argument, and all hardware is behind `Hardware`."""

import json

from . import lines
from .lookout import Lookout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BUFFER_SAMPLES = 64
PAGE_SAMPLES = 4
SHUTDOWN_S = 20  # From the computer's request until its supply is cut.
OFF_MIN_S = 5  # For its capacitors to empty, so that it really boots.


class Hardware:
    """The board and the simulator each implement it. MicroPython has no `abc`."""

    warm_up_s = 0

    def power_computer(self, on: bool) -> None:
        raise NotImplementedError

    def power_sensors(self, on: bool) -> None:
        raise NotImplementedError

    def read(self) -> dict[str, float]:
        """By quantity. What does not answer is left out."""
        raise NotImplementedError


class Sentinel:
    """Times are whole seconds since it started: a microcontroller's floats are too coarse."""

    def __init__(self, hardware: Hardware, lookout: Lookout, era: str) -> None:
        self.computer_on = True
        self._hardware = hardware
        self._lookout = lookout
        self._era = era  # Differs after each reset, when the clock starts again.
        self._unix_offset_s: int | None = None
        self._buffer: list[str] = []  # As text, each sample is one object on the heap, not ten.
        self._wake_s: int | None = None
        self._cut_s = self._sample_s = self._interval_s = 0
        self._warm_s: int | None = None
        hardware.power_computer(True)

    def answer(self, line: bytes, now_s: int) -> bytes:
        """The reply to a line from the computer, if it wants one."""
        request = lines.decode(line)
        reply = None if request is None else self._obey(request, now_s)
        if request is None or reply is None:
            return b""
        reply["did"] = request["do"]
        return lines.encode(reply)

    def tick(self, now_s: int) -> int | None:
        """Do what is due. Returns when to call again, or None while the computer is in charge."""
        if self._wake_s is None:
            return None
        if self.computer_on:
            if now_s < self._cut_s:
                return self._cut_s
            self._switch_computer(False)
        if self._warm_s is not None and now_s >= self._warm_s and self._sample(now_s):
            self._wake_s = min(self._wake_s, max(now_s, self._cut_s + OFF_MIN_S))
        if now_s >= self._wake_s:
            self._wake_s = None
            self._switch_computer(True)
            return None
        if self._warm_s is not None:
            return min(self._warm_s, self._wake_s)
        warm_from_s = self._sample_s - self._hardware.warm_up_s
        if not self._interval_s or self._sample_s >= self._wake_s:
            return self._wake_s
        if now_s < warm_from_s:
            return warm_from_s
        self._switch_sensors(True, now_s)
        return now_s + self._hardware.warm_up_s

    def _obey(self, request: "dict[str, Any]", now_s: int) -> "dict[str, Any] | None":
        order = request.get("do")
        if order == "hello":
            if self._unix_offset_s is None:
                self._unix_offset_s = request["unix_s"] - now_s
            return {
                "version": lines.VERSION,
                "era": self._era,
                "unix_s": now_s + self._unix_offset_s,
            }
        if order == "read":
            if self._warm_s is None:  # It was reset, or missed the order to switch on.
                self._switch_sensors(True, now_s)
            warm = self._warm_s is not None and now_s + 1 >= self._warm_s
            values = self._hardware.read() if warm else {}
            self._lookout.alarming(values)
            return {"values": values}
        if order == "buffer":
            page = map(json.loads, self._buffer[request["from"] : request["from"] + PAGE_SAMPLES])
            return {"samples": [[now_s - then_s, values] for then_s, values in page]}
        if order == "forget":
            self._buffer = []
        elif order == "sensors":
            self._switch_sensors(request["on"], now_s)
        elif order == "halt":
            self._switch_sensors(False, now_s)
            self._interval_s = request["interval_s"]
            self._cut_s, self._sample_s = now_s + SHUTDOWN_S, now_s + self._interval_s
            self._wake_s = max(now_s + request["off_s"], self._cut_s + OFF_MIN_S)
            return {}
        return None

    def _sample(self, now_s: int) -> bool:
        values = self._hardware.read()
        self._buffer.append(json.dumps([now_s, values]))
        del self._buffer[:-BUFFER_SAMPLES]
        self._sample_s = now_s + self._interval_s
        alarming, novel = self._lookout.alarming(values), self._lookout.novel(values)
        self._switch_sensors(False, now_s)
        return alarming or novel

    def _switch_computer(self, on: bool) -> None:
        self.computer_on = on
        self._hardware.power_computer(on)

    def _switch_sensors(self, on: bool, now_s: int) -> None:
        self._hardware.power_sensors(on)
        if not on:
            self._warm_s = None
        elif self._warm_s is None:
            self._warm_s = now_s + self._hardware.warm_up_s
