"""Sensor drivers, on fake sysfs trees and pseudo-terminals."""

import asyncio
import shutil
import struct
from types import SimpleNamespace

import aiomqtt
import pytest
from fake_serial import FakeSerial
from fake_sysfs import add_chip

from tocsin.agents import mqtt_sensor
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.sensors.linux import Converted, HwmonSensor, IioSensor
from tocsin.runtime.sensors.pms5003 import Pms5003
from tocsin.runtime.sensors.replay import ReplayedLog


def sensor(cls, **settings):
    return cls(SimpleNamespace(now_s=0.0), cls.settings_type()(**settings))


async def test_a_bme280_reads_in_tocsins_units_until_it_is_unplugged(tmp_path):
    files = {"in_temp_input": -2150, "in_humidityrelative_input": 41_500, "in_pressure_input": 98.7}
    chip = add_chip(tmp_path, "bus/iio/devices/iio:device0", "1-0076", name="bme280", **files)
    quantities = ("temperature", "humidity", "pressure")
    bme = sensor(IioSensor, device="bme280", quantities=quantities, sysfs=tmp_path)
    assert await bme.read() == pytest.approx(dict(zip(quantities, (-2.15, 41.5, 987), strict=True)))
    shutil.rmtree(chip)
    with pytest.raises(DeviceError, match="no 'bme280'"):
        await bme.read()


async def test_a_raw_input_gets_the_kernels_offset_and_scale_and_then_the_users(tmp_path):
    files = {"in_voltage2_raw": 990, "in_voltage_offset": 10, "in_voltage2_scale": 0.5}
    add_chip(tmp_path, "bus/iio/devices/iio:device3", "1-0048", name="ads1015", **files)
    add_chip(tmp_path, "class/hwmon/hwmon1", "1-0044", name="sht3x", temp1_input=21_000)
    converted = (Converted("in_voltage2", "co", scale=0.01, offset=-1),)
    gas = sensor(IioSensor, device="1-0048", converted=converted, sysfs=tmp_path)
    heat = sensor(HwmonSensor, device="sht3x", quantities=("temperature",), sysfs=tmp_path)
    assert await gas.read() | await heat.read() == pytest.approx({"co": 4, "temperature": 21})


class FakePms(FakeSerial):
    awake = False

    def feed(self):
        while len(self.buffer) >= 7:
            command, self.buffer[:] = self.buffer[:7], self.buffer[7:]
            if command[:3] == b"BM\xe4" and sum(command[:5]) == int.from_bytes(command[5:]):
                self.awake = bool(command[4])

    def send(self, pm25, damaged=False):
        frame = b"BM" + struct.pack(">14H", 28, 1, 900, 901, 2, pm25, pm25 + 5, *[0] * 7)
        if self.awake:
            self.write(frame + struct.pack(">H", sum(frame) + damaged))


async def read_while_sending(pms, port):
    reading = asyncio.create_task(pms.read())
    while not reading.done():
        await asyncio.sleep(0.05)
        port.garbage()
        port.send(0, damaged=True)
        port.send(37)
    return reading.result()


async def test_the_pms5003_sleeps_warms_up_and_comes_back_after_being_unplugged(tmp_path):
    pms = sensor(Pms5003, device=tmp_path / "tty")
    with FakePms(tmp_path / "tty") as port:
        pms.wake()
        with pytest.raises(DeviceError, match="warming up"):
            await read_while_sending(pms, port)
        pms.node.now_s += 30
        assert await read_while_sending(pms, port) == {"pm25": 37, "pm10": 42}

        port.unplug()
        with pytest.raises(DeviceError, match="unplugged"):
            await pms.read()
        port.plug_in()
        with pytest.raises(DeviceError, match="warming up"):
            await pms.read()
        pms.node.now_s += 30
        assert (await read_while_sending(pms, port))["pm25"] == 37

        pms.rest()
        async with asyncio.timeout(10):
            while port.awake:  # noqa: ASYNC110  It runs in a thread.
                await asyncio.sleep(0.01)


def test_with_a_set_pin_the_pms5003_is_never_written_to(tmp_path):
    pms = sensor(Pms5003, device=tmp_path / "absent", set_file=tmp_path / "set")
    for switch, level in ((pms.wake, "1"), (pms.rest, "0")):
        switch()
        assert (tmp_path / "set").read_text() == level


def test_a_replayed_log_keeps_its_gaps_and_ends(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("time,pm25\n2027-01-01T00:00Z,4\n2027-01-01T00:10Z,9\n2027-01-01T09:00Z,7\n")
    log = sensor(ReplayedLog, file=path, speed=60)
    for log.node.now_s, pm25 in ((0, 4), (9, 4), (11, 9), (541, 7)):
        assert log.read() == {"pm25": pm25}
    for log.node.now_s, why in ((300, "gap"), (900, "ended")):
        with pytest.raises(DeviceError, match=why):
            log.read()


async def test_an_mqtt_topic_is_read_goes_stale_and_outlives_its_broker(broker, monkeypatch):
    monkeypatch.setattr(mqtt_sensor, "RETRY_S", 0.05)
    monkeypatch.setattr(mqtt_sensor, "FIRST_WAIT_S", 0.3)
    channels = (mqtt_sensor.MqttChannel("pm25", "PMS/PM2.5", scale=2),)
    where = {"host": "127.0.0.1", "port": broker.port, "topic": "porch"}
    porch = sensor(mqtt_sensor.MqttSensor, channels=channels, **where)

    async def publish(*payloads, retain=False):
        async with aiomqtt.Client("127.0.0.1", broker.port) as client:
            for payload in payloads:
                await client.publish("porch", payload, qos=1, retain=retain)

    async def becomes(pm25, payload):
        async with asyncio.timeout(30):
            while porch._latest.get("pm25", (0, 0))[1] != pm25:
                await publish(b"\xff", "[]", '{"PMS": 1}', payload)
        assert await porch.read() == {"pm25": pm25}

    await publish("1", retain=True)
    with pytest.raises(DeviceError, match="no recent reading"):
        await porch.read()
    await becomes(8, '{"PMS": {"PM2.5": 4}}')
    broker.kill()
    porch.node.now_s += 601
    with pytest.raises(DeviceError):
        await porch.read()
    broker.start()
    await becomes(19, "9.5")
    porch.close()
