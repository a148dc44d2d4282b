import json
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest
from commands import tocsin, tocsin_json
from fake_serial import FakeSerial
from sentinel_runs import HOW_TO_GET, LOGS, airs_of, cosines, run_on_board

from tocsin.agents.sentinel import drivers
from tocsin.agents.sentinel.export import LIMITS, RISES, pack_student
from tocsin.agents.sentinel.firmware.lookout import Lookout
from tocsin.agents.sentinel.firmware.sentinel import Hardware, Sentinel
from tocsin.agents.sentinel.firmware.student import Student
from tocsin.models.folder import Model
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Backlog, Level
from tocsin.sim.hardware import HardwareSettings

needs_micropython = pytest.mark.skipif(not shutil.which("micropython"), reason=HOW_TO_GET)


def lookout():
    return Lookout(Student(pack_student(Model.read())), RISES, LIMITS)


@needs_micropython
def test_micropython_embeds_real_logs_as_onnxruntime_does(data, tmp_path):
    assert cosines(tmp_path, airs_of(data / "fire" / LOGS[0]), 60).min() > 0.999


@needs_micropython
def test_a_full_bank_and_buffer_fit_the_heap_and_agree_with_cpython(data, tmp_path):
    airs = airs_of(data / "fire" / LOGS[1])[-1500::5]
    airs = [{"pressure": 1000 + i % 7 / 10} | air for i, air in enumerate(airs)]  # As in the kit.
    on_board, here = run_on_board(tmp_path, "watch.py", airs), lookout()
    expected = [here.alarming(air) | here.novel(air) for air in airs]
    assert [woken for woken, _ in on_board] == expected and any(expected)


@needs_micropython
def test_the_whole_program_cuts_the_power_and_restores_it_for_smoke(tmp_path):
    agreed, cut, restored, buffer = run_on_board(tmp_path, "main.py")
    assert (agreed, cut) == ({"did": "halt"}, {"power": False, "at_s": 20})
    assert restored["power"] and 3600 <= restored["at_s"] <= 3901
    *clean, (age_s, smoky) = buffer["samples"]
    assert {values["pm25"] for _, values in clean} == {6} and age_s <= 1
    assert 30 < smoky.pop("humidity") < 60
    assert smoky == pytest.approx(
        {"pm25": 200, "temperature": 25.08, "pressure": 1006.53}, abs=0.01
    )


def test_a_new_pattern_wakes_though_no_rule_does():
    watcher, random = lookout(), np.random.default_rng(0)
    calm = [watcher.novel({"pm25": 5 + random.normal(0, 0.5)}) for _ in range(500)]
    assert sum(calm) <= 12
    rising = [{"pm25": pm25} for pm25 in (5, 9, 13)]
    assert any(map(watcher.novel, rising)) and not any(map(watcher.alarming, rising))


class Bench(FakeSerial, Hardware):
    """The firmware at the far end of a serial port."""

    def __init__(self, path):
        super().__init__(path)
        self.now_s = 0
        self.firmware = Sentinel(self, lookout(), "one")

    def power_computer(self, on):
        pass

    power_sensors = power_computer

    def read(self):
        return {"pm25": 7}

    def feed(self):
        while (line := self.take_until(b"\n")) is not None:
            self.garbage(10)
            self.write(self.firmware.answer(line, self.now_s))


async def test_the_pi_halts_and_takes_the_buffer_over_by_uart(tmp_path, monkeypatch):
    device, published = tmp_path / "tty", []
    node = SimpleNamespace(now_s=5000.0, bus=SimpleNamespace(publish=published.append))
    settings = drivers.SentinelWakerSettings(device, power_off=f"touch {tmp_path}/off")
    waker = drivers.SentinelWaker(node, settings)
    with Bench(device) as bench:
        bench.silent = True
        with monkeypatch.context() as patch, pytest.raises(DeviceError, match="no sentinel"):
            patch.setattr(drivers, "REPLY_WAIT_S", 0.05)
            await waker.halt(1230, 100)
        assert not (tmp_path / "off").exists()

        bench.silent = False
        era, before_s = waker.standing_clock(settings)
        await waker.halt(1230, 100)
        while (due_s := bench.firmware.tick(bench.now_s)) is not None:
            bench.now_s = due_s
        assert waker.standing_clock(settings) == (era, before_s + 1230)
        sensor = drivers.SentinelSensor(node, drivers.SentinelSensorSettings(device))
        assert await sensor.read() == {"pm25": 7}
    assert abs(before_s - time.time()) < 100 and (tmp_path / "off").exists()
    assert [time_s for time_s, _ in published[0].samples] == list(range(3870, 5000, 100))


@pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::pytest.PytestUnraisableExceptionWarning"
)
def test_a_simulated_sentinel_wakes_its_node_long_before_the_timer_would(testbed):
    bed = testbed(hardware=HardwareSettings(charge=0.33, waker="sentinel"))
    bed.sunlight_w_m2 = 15
    bed.run(hours=6, minutes=2)
    assert bed[0].station.halted and not bed[0].hazards
    watched = sum(len(backlog.samples) for backlog in bed[0].messages(Backlog))
    stored = bed[0].station.disk.execute("SELECT count(*) FROM samples").fetchone()[0]
    assert stored > watched > 40

    bed[0].air.update(pm25=400, co=5)
    bed.run(minutes=9)
    assert [verdict.level for verdict in bed[0].hazards] == [Level.SUSPECTED]


def test_export_keeps_edited_pins_and_other_peoples_files(tmp_path):
    tocsin_json("export", "--out", tmp_path / "files", "--board", "esp32")
    path = tmp_path / "files/sentinel.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"power_pin": 4}))
    tocsin_json("export", "--out", tmp_path / "files", "--board", "esp32")
    assert json.loads(path.read_text())["power_pin"] == 4
    assert tocsin("export", "--out", tmp_path).returncode == 2
