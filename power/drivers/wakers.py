"""Waking by the kernel's real-time clock, or by a command of the user's."""

import asyncio
import os
import shlex
import shutil
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from tocsin.power.waker import Waker
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Problem, Section
from tocsin.runtime.sysfs import read_number


class HaltSettings(Section, frozen=True, kw_only=True):
    power_off: str = "systemctl poweroff"

    def problems(self) -> Iterator[Problem]:
        yield from _command_problems("power_off", self.power_off)


class AlarmWaker(Waker):
    """Sets an alarm, and then runs the command that shuts the system down."""

    settings: HaltSettings

    @abstractmethod
    async def set_alarm(self, off_s: int, sentinel_interval_s: float | None) -> None:
        """Raise unless the alarm is known to be set."""

    async def halt(self, off_s: float, sentinel_interval_s: float | None) -> None:
        await self.set_alarm(round(off_s), sentinel_interval_s)
        await _run(shlex.split(self.settings.power_off))

    async def probe(self) -> None:
        _find(self.settings.power_off)


class RtcSettings(HaltSettings, frozen=True):
    device: Path = Path("/sys/class/rtc/rtc0")


class RtcWaker(AlarmWaker):
    """A Pi 5, or any board whose clock can switch it on."""

    settings: RtcSettings

    async def set_alarm(self, off_s: int, sentinel_interval_s: float | None) -> None:
        alarm = self.settings.device / "wakealarm"
        due_s = int(self._clock_s()) + off_s
        alarm.write_text("0")  # The kernel refuses to replace an alarm that is set.
        alarm.write_text(str(due_s))
        if read_number(alarm) != due_s:
            raise DeviceError(f"{alarm} did not keep the alarm")

    async def probe(self) -> None:
        await super().probe()
        self._clock_s()
        if not os.access(alarm := self.settings.device / "wakealarm", os.W_OK):
            raise DeviceError(f"cannot write {alarm}; the install script grants that")

    def _clock_s(self) -> float:
        clock_s = read_number(self.settings.device / "since_epoch")
        if clock_s is None or not (self.settings.device / "wakealarm").exists():
            raise DeviceError(f"{self.settings.device} is no clock with an alarm; fit a wake board")
        return clock_s


class CommandSettings(HaltSettings, frozen=True):
    set_alarm: str  # With {seconds} where the time until the wake goes.

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from _command_problems("set_alarm", self.set_alarm)
        if "{seconds}" not in self.set_alarm:
            yield Problem("set_alarm", "is not told when to wake", "put {seconds} in it")


class CommandWaker(AlarmWaker):
    settings: CommandSettings

    async def set_alarm(self, off_s: int, sentinel_interval_s: float | None) -> None:
        await _run(shlex.split(self.settings.set_alarm.replace("{seconds}", str(off_s))))

    async def probe(self) -> None:
        await super().probe()
        _find(self.settings.set_alarm)


def _command_problems(key: str, command: str) -> Iterator[Problem]:
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if not words:
        yield Problem(
            key, "is not a command", "write a program and its arguments; close any quotes"
        )


def _find(command: str) -> None:
    if not shutil.which(program := shlex.split(command)[0]):
        raise DeviceError(f"there is no program '{program}'; give its full path")


async def _run(command: Sequence[str]) -> None:
    output = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(*command, **output)  # type: ignore[arg-type]
    try:
        said, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        last_words = said.decode(errors="replace").strip()[-200:]
        raise DeviceError(f"{command[0]} failed with status {process.returncode}: {last_words}")
