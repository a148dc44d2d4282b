"""Victron's chargers and battery monitors, which send a block of fields each second."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tocsin.power.gauge import Gauge, GaugeReading
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.serial import open_serial
from tocsin.runtime.settings import Section

BAUD = 19_200
BLOCK_MAX_BYTES = 1024
_LAST_LABEL = b"\r\nChecksum\t"


class BlockReader:
    """Works on bytes, not lines, because the checksum may be any byte."""

    def __init__(self) -> None:
        self._block = bytearray()
        self._in_hex = False

    def feed(self, data: bytes) -> Iterator[dict[str, str]]:
        """The blocks that these bytes complete. Those that fail their checksum are dropped."""
        block = self._block
        for byte in data:
            if block.endswith(_LAST_LABEL):
                if (sum(block) + byte) % 256 == 0:
                    lines = block.decode("latin-1").split("\r\n")[1:-1]
                    yield dict(line.partition("\t")[::2] for line in lines)
                block.clear()
            elif self._in_hex or byte == ord(":"):  # A HEX message, which is not summed.
                self._in_hex = byte != ord("\n")
            else:
                block.append(byte)
                del block[:-BLOCK_MAX_BYTES]


def reading_of(fields: Mapping[str, str]) -> GaugeReading:
    def number(label: str, scale: float) -> float | None:
        try:
            return int(fields[label]) * scale
        except KeyError, ValueError:  # A monitor that is not synchronised sends "---".
            return None

    volts, amps = number("V", 1e-3), number("I", 1e-3)
    battery_w = None if volts is None or amps is None else volts * amps
    solar_w, load_a = number("PPV", 1.0), number("IL", 1e-3)
    if volts and battery_w is not None and load_a is not None:
        solar_w = max(battery_w + volts * load_a, 0.0)  # PPV comes in whole watts: too coarse.
    return GaugeReading(volts, battery_w, solar_w, number("SOC", 1e-3), number("T", 1.0))


class VeDirectSettings(Section, frozen=True):
    device: Path


class VeDirectGauge(Gauge):
    settings: VeDirectSettings

    async def read(self) -> GaugeReading:
        blocks = BlockReader()
        async with open_serial(self.settings.device, BAUD) as (reader, _):
            while data := await reader.read(BLOCK_MAX_BYTES):
                for fields in blocks.feed(data):
                    if "V" in fields:  # A monitor's every other block is history.
                        return reading_of(fields)
        raise DeviceError(f"{self.settings.device} was unplugged")
