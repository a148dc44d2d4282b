"""The real pins, sensors and clock, and the main loop."""

import gc
import json
import os
import struct
import time

import machine

from . import bme280, lines
from .lookout import Lookout
from .sentinel import Hardware, Sentinel
from .student import Student

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BME280_ADDRESS = 0x76
PMS_BAUD = 9600
PMS_FRAME_START = b"BM\x00\x1c"
PMS_WAIT_MS = 3000
POLL_MS = 20
SLEEP_MAX_S = 60


class Board(Hardware):
    def __init__(self, settings: "dict[str, Any]") -> None:
        self._computer = machine.Pin(settings["power_pin"], machine.Pin.OUT, value=1)
        scl, sda = (machine.Pin(pin) for pin in settings["i2c_pins"])
        self._i2c = machine.SoftI2C(scl=scl, sda=sda, freq=100_000)
        self._pms = None
        if settings["pms5003"]:
            self.warm_up_s = 30
            self._pms = _uart(settings["pms_uart"], PMS_BAUD)
            self._pms_set = machine.Pin(settings["pms_set_pin"], machine.Pin.OUT, value=0)

    def power_computer(self, on: bool) -> None:
        self._computer.value(on)

    def power_sensors(self, on: bool) -> None:
        if self._pms:
            self._pms_set.value(on)

    def read(self) -> dict[str, float]:
        values = self._read_particles()
        try:
            self._i2c.writeto_mem(BME280_ADDRESS, 0xF2, b"\x01")
            self._i2c.writeto_mem(BME280_ADDRESS, 0xF4, b"\x25")  # Measure once, then sleep.
            time.sleep_ms(12)
            low, high, raw = (
                self._i2c.readfrom_mem(BME280_ADDRESS, register, count)
                for register, count in ((0x88, 26), (0xE1, 7), (0xF7, 8))
            )
        except OSError:
            return values
        values.update(bme280.readings(low, high, raw))
        return values

    def _read_particles(self) -> dict[str, float]:
        if not self._pms:
            return {}
        self._pms.read()  # Frames from before it was warm.
        heard = b""
        for _ in range(PMS_WAIT_MS // POLL_MS):
            time.sleep_ms(POLL_MS)
            heard = (heard + (self._pms.read() or b""))[-256:]
            at = heard.rfind(PMS_FRAME_START, 0, max(len(heard) - 28, 0))
            if at >= 0:
                words = struct.unpack_from(">16H", heard, at)
                if words[15] == sum(heard[at : at + 30]):
                    return {"pm25": words[6]}
        return {}


def _uart(wiring: "list[Any]", baud: int) -> machine.UART:
    """A number alone where the pins are fixed, or a number, TX and RX."""
    if len(wiring) == 1:
        return machine.UART(wiring[0], baud, rxbuf=512)
    return machine.UART(
        wiring[0], baud, tx=machine.Pin(wiring[1]), rx=machine.Pin(wiring[2]), rxbuf=512
    )


def serve() -> None:
    with open("sentinel.json") as text:
        settings = json.load(text)
    board = Board(settings)  # First, so that the computer has power whatever fails below.
    with open("student.bin", "rb") as file:
        student = Student(file.read())
    gc.collect()
    lookout = Lookout(student, settings["rises"], settings["limits"])
    sentinel = Sentinel(board, lookout, os.urandom(4).hex())
    uart, heard = _uart(settings["computer_uart"], lines.BAUD), b""
    began_s = int(time.time())  # The real-time clock, because an STM32's ticks stop in its sleep.
    while True:
        now_s = int(time.time()) - began_s
        pieces = (heard + (uart.read() or b"")).split(b"\n")
        heard = pieces.pop()[-lines.LINE_MAX_BYTES :]
        for line in pieces:
            uart.write(sentinel.answer(line, now_s))
        due_s = sentinel.tick(now_s)
        if sentinel.computer_on or due_s is None:
            time.sleep_ms(POLL_MS)
        elif due_s > now_s:
            gc.collect()
            machine.lightsleep(1000 * min(due_s - now_s, SLEEP_MAX_S))


def run() -> None:
    """After any failure it starts afresh, and that powers the computer up."""
    try:
        serve()
    except Exception as error:
        print(repr(error))
        time.sleep(1)
        machine.reset()
