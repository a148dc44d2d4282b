"""UUGear's Witty Pi 4: a clock and a power switch on I2C. The registers are its firmware's."""

import time
from calendar import timegm
from collections.abc import Iterator
from contextlib import contextmanager

from smbus2 import SMBus

from tocsin.power.drivers.wakers import AlarmWaker, HaltSettings
from tocsin.runtime.errors import DeviceError

ADDRESS = 0x08
FIRMWARE_IDS = (0x26, 0x36, 0x37)  # Witty Pi 4, its Mini, and its L3V7.
ID = 0
ON_WHEN_POWERED = 17
BLINK_MS = 20
ALARM = 27  # Second, minute, hour and day, in BCD.
CLOCK_CONTROL = 55
CLOCK_ALARM_FLAG = 0x40
CLOCK = 58  # Second, minute, hour, day, weekday, month and year, in BCD.
CLOCK_STOPPED = 0x80  # In the seconds: it has lost power since it was set.


class WittyPiSettings(HaltSettings, frozen=True):
    bus: int = 1


class WittyPi(AlarmWaker):
    settings: WittyPiSettings

    @classmethod
    def standing_clock(cls, settings: WittyPiSettings) -> tuple[str, float] | None:
        with _board(settings.bus) as bus:
            clock_s = _read_clock_s(bus)
        return None if clock_s is None else ("witty_pi", clock_s)

    async def set_alarm(self, off_s: int, sentinel_interval_s: float | None) -> None:
        with _board(self.settings.bus) as bus:
            if (clock_s := _read_clock_s(bus)) is None:
                clock_s = int(time.time())
                for offset, value in enumerate(_fields(clock_s)):
                    bus.write_byte_data(ADDRESS, CLOCK + offset, value)
            control = bus.read_byte_data(ADDRESS, CLOCK_CONTROL)
            bus.write_byte_data(ADDRESS, CLOCK_CONTROL, control & ~CLOCK_ALARM_FLAG)
            # After a flat battery the alarm is long past, so returning power must boot the Pi.
            wanted = {ON_WHEN_POWERED: 1, BLINK_MS: 0}
            wanted |= dict(enumerate(_fields(clock_s + off_s)[:4], start=ALARM))
            for register, value in wanted.items():
                bus.write_byte_data(ADDRESS, register, value)
                time.sleep(0.01)  # noqa: ASYNC251  It is writing its EEPROM; nothing else matters now.
                if bus.read_byte_data(ADDRESS, register) != value:
                    raise DeviceError("the Witty Pi did not keep the alarm")

    async def probe(self) -> None:
        await super().probe()
        self.standing_clock(self.settings)


@contextmanager
def _board(number: int) -> Iterator[SMBus]:
    try:
        with SMBus(number) as bus:
            if bus.read_byte_data(ADDRESS, ID) not in FIRMWARE_IDS:
                raise DeviceError(f"what answers at 0x08 on I2C bus {number} is no Witty Pi 4")
            yield bus
    except OSError as error:
        fix = "seat the board, and enable I2C"
        raise DeviceError(f"no Witty Pi on I2C bus {number} ({error.strerror}); {fix}") from None


def _read_clock_s(bus: SMBus) -> int | None:
    """None if the clock was never set. The board gives one register at a time."""
    for _ in range(3):
        raw = [bus.read_byte_data(ADDRESS, CLOCK + offset) for offset in range(7)]
        if bus.read_byte_data(ADDRESS, CLOCK) >= raw[0]:  # Else the minute turned meanwhile.
            second, minute, hour, day, _, month, year = (b // 16 * 10 + b % 16 for b in raw)
            if raw[0] & CLOCK_STOPPED or not (year and 1 <= month <= 12):
                return None
            return timegm((2000 + year, month, day, hour, minute, second))
    raise DeviceError("the Witty Pi's clock gives no steady time")


def _fields(unix_s: int) -> list[int]:
    t = time.gmtime(unix_s)
    fields = (t.tm_sec, t.tm_min, t.tm_hour, t.tm_mday, (t.tm_wday + 1) % 7, t.tm_mon, t.tm_year)
    return [value % 100 // 10 * 16 + value % 10 for value in fields]
