"""Gauges and wakers, on fake sysfs trees, fake commands and the real VE.Direct captures."""

import asyncio
import calendar
import shutil

import pytest
from fake_serial import FakeSerial
from fake_sysfs import add_chip, write_files

from tocsin.power.drivers import witty_pi
from tocsin.power.drivers.linux import InaGauge, PowerSupplyGauge
from tocsin.power.drivers.vedirect import BlockReader, VeDirectGauge, reading_of
from tocsin.power.drivers.wakers import CommandWaker, RtcWaker
from tocsin.runtime.errors import DeviceError


def driver(cls, **settings):
    return cls(None, cls.settings_type()(**settings))


def test_power_supply_gives_what_it_has_and_no_more(tmp_path):
    gauge, folder = driver(PowerSupplyGauge, sysfs=tmp_path), tmp_path / "class/power_supply"
    write_files(folder / "AC", type="Mains")
    with pytest.raises(DeviceError, match="no battery"):
        gauge.read()
    write_files(folder / "BAT0", type="Battery", voltage_now=3_300_000)
    assert gauge.read() == pytest.approx((3.3, None, None, None, None))
    write_files(folder / "BAT0", current_now=500_000, status="Discharging", capacity=41, temp=-35)
    assert gauge.read() == pytest.approx((3.3, -1.65, None, 0.41, -3.5))


def test_two_ina226_are_told_apart_by_address_and_may_come_back_renumbered(tmp_path):
    def plug(number, address, milliamps):
        files = {"in1_input": 3300, "curr1_input": milliamps, "shunt_resistor": 10_000}
        return add_chip(tmp_path, f"class/hwmon/hwmon{number}", address, name="ina226", **files)

    battery, _ = plug(0, "1-0040", -1000), plug(1, "1-0041", 2000)
    with pytest.raises(DeviceError, match="ina226 at 1-0040, ina226 at 1-0041"):
        driver(InaGauge, sysfs=tmp_path).read()
    gauge = driver(InaGauge, battery="1-0040", panel="1-0041", shunt_ohm=0.1, sysfs=tmp_path)
    assert gauge.read()[:3] == pytest.approx((3.3, -0.33, 0.66))
    shutil.rmtree(battery)
    with pytest.raises(DeviceError, match="wiring"):
        gauge.read()
    plug(2, "1-0040", 500)
    assert gauge.read().battery_w == pytest.approx(0.165)


@pytest.mark.parametrize(("name", "count"), [("bvm702", 906), ("smartsolar_1.39", 493)])
def test_every_sound_block_of_a_real_capture_is_read(data, name, count):
    capture, reader = (data / f"fire/vedirect/{name}.dump").read_bytes(), BlockReader()
    blocks = [b for i in range(0, len(capture), 7) for b in reader.feed(capture[i : i + 7])]
    assert len(blocks) == count
    readings = [reading_of(block) for block in blocks if "V" in block]
    assert all(11 < reading.voltage_v < 15 for reading in readings)
    assert {reading.charge is None for reading in readings} == {name != "bvm702"}
    assert len(list(BlockReader().feed(capture.replace(b"V\t12", b"V\t92", 3)))) < count


async def test_vedirect_over_a_port_that_is_unplugged_and_comes_back(data, tmp_path):
    capture = (data / "fire/vedirect/smartsolar_1.39.dump").read_bytes()
    gauge = driver(VeDirectGauge, device=tmp_path / "tty")
    with pytest.raises(OSError):
        await gauge.read()
    with FakeSerial(tmp_path / "tty") as port:
        reading = asyncio.create_task(gauge.read())
        while not reading.done():
            port.write(capture[:700])
            await asyncio.sleep(0.05)
    assert reading.result()[:2] == pytest.approx((12.81, -0.128), abs=0.01)


@pytest.fixture
def off(tmp_path):
    """A file that the stand-in for `systemctl poweroff` makes."""
    return tmp_path / "off"


async def test_the_rtc_alarm_is_set_before_the_power_goes(tmp_path, off):
    waker = driver(RtcWaker, device=tmp_path, power_off=f"touch {off}")
    with pytest.raises(DeviceError, match="no clock with an alarm"):
        await waker.halt(600, None)
    assert not off.exists()
    write_files(tmp_path, since_epoch=1_800_000_000, wakealarm="")
    await waker.probe()
    await waker.halt(600, None)
    assert ((tmp_path / "wakealarm").read_text(), off.exists()) == ("1800000600", True)


async def test_a_users_alarm_command_must_succeed_first(tmp_path, off):
    failing = driver(CommandWaker, set_alarm="false {seconds}", power_off=f"touch {off}")
    with pytest.raises(DeviceError, match="status 1"):
        await failing.halt(90, None)
    assert not off.exists()
    alarm = f"touch {tmp_path}/{{seconds}}"
    await driver(CommandWaker, set_alarm=alarm, power_off=f"touch {off}").halt(90.2, None)
    assert (tmp_path / "90").exists() and off.exists()


class FakeWittyPi(dict):
    stuck = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def read_byte_data(self, address, register):
        assert address == 0x08
        return self.get(register, 0)

    def write_byte_data(self, address, register, value):
        if not self.stuck:
            self[register] = value


async def test_the_witty_pi_is_woken_by_its_own_clock_across_a_month_end(monkeypatch, off):
    board = FakeWittyPi({0: 0x26} | dict(enumerate(bytes.fromhex("30552331000127"), start=58)))
    monkeypatch.setattr(witty_pi, "SMBus", lambda number: board)
    waker = driver(witty_pi.WittyPi, power_off=f"touch {off}")
    assert waker.standing_clock(waker.settings)[1] == calendar.timegm((2027, 1, 31, 23, 55, 30))

    board.stuck = True
    with pytest.raises(DeviceError, match="did not keep"):
        await waker.halt(615, None)
    assert not off.exists()
    board.stuck = False
    await waker.halt(615, None)
    assert [board[register] for register in (27, 28, 29, 30, 17)] == [0x45, 0x05, 0x00, 0x01, 1]
    assert off.exists()
