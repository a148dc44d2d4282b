"""A board with a PMS5003, a BME280 and a Pi that asks to halt. Smoke comes after an hour."""

import json
import struct
import sys
import time

from sentinel import lines

POWER_PIN, PMS_SET_PIN = 15, 6
# The worked example in Bosch's BMP280 datasheet: 25.08 °C and 1006.53 hPa.
CALIBRATION = (27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000, 0, 75)
REGISTERS = {
    0x88: struct.pack("<HhhHhhhhhhhhBB", *CALIBRATION),
    0xE1: bytes.fromhex("6a01001329031e"),
    0xF7: (415148 << 4).to_bytes(3, "big") + (519888 << 4).to_bytes(3, "big") + b"\x6e\x00",
}
levels = {}
lightsleep = time.sleep_ms
to_sentinel = [b"boot noise\xff", lines.encode({"do": "halt", "off_s": 7000, "interval_s": 300})]


class Pin:
    OUT = 1

    def __init__(self, number, mode=None, value=None):
        self._number = number
        levels[number] = value

    def value(self, level):
        if self._number == POWER_PIN and level != levels[POWER_PIN]:
            print(json.dumps({"power": level, "at_s": time.now_ms // 1000}))
            if level:
                to_sentinel.append(lines.encode({"do": "buffer", "from": 9}))
        levels[self._number] = level


class UART:
    def __init__(self, number, baud, **wiring):
        self._is_pms = baud == 9600

    def read(self):
        if not self._is_pms:
            return to_sentinel.pop(0) if to_sentinel else None
        pm25 = 200 if time.now_ms > 3_600_000 else 6
        frame = b"BM" + struct.pack(">14H", 28, 0, 0, 0, 0, pm25, 0, 0, 0, 0, 0, 0, 0, 0)
        return b"B" + frame + struct.pack(">H", sum(frame)) if levels[PMS_SET_PIN] else None

    def write(self, data):
        if reply := lines.decode(data):
            print(json.dumps(reply))
            if reply["did"] == "buffer":
                sys.exit()


class SoftI2C:
    def __init__(self, **wiring):
        pass

    def writeto_mem(self, address, register, data):
        pass

    def readfrom_mem(self, address, register, count):
        return REGISTERS[register]
