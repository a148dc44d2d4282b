"""The `power` section of a node's config. The defaults describe the reference kit."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from tocsin.power.battery import BatterySettings
from tocsin.runtime.settings import NonNegative, Positive, Problem, Section

SLEEP_MAX_S = 7200.0


class Split(Section, frozen=True):
    """One number for each subsystem, in the order of `Subsystem`."""

    computing: NonNegative
    radio: NonNegative
    sensing: NonNegative
    storage: NonNegative


class Shares(Section, frozen=True):
    monitoring: Split = Split(10, 20, 60, 10)
    alert: Split = Split(30, 30, 30, 10)
    crisis: Split = Split(40, 50, 10, 0)

    def problems(self) -> Iterator[Problem]:
        for posture, split in msgspec.structs.asdict(self).items():
            if not any(msgspec.structs.astuple(split)):
                yield Problem(posture, "gives nothing to anything", "make one share positive")


class PowerSettings(Section, frozen=True):
    battery: BatterySettings = BatterySettings()
    reserve_wh: NonNegative = 14.0  # Kept for an emergency.
    idle_w: Positive = 0.6  # A Pi Zero 2 W, before sensors and radio.
    awake_w: Positive = 1.15  # With them.
    halted_w: NonNegative = 0.01
    wake_j: Positive = 80.0  # Boot, warm-up, one reading and the halt.
    meet_s: Annotated[float, msgspec.Meta(ge=300, le=SLEEP_MAX_S)] = 1800.0
    shares: Shares = Shares()
    floors_mw: Split = Split(0.05, 20, 50, 0.1)
    cap_mw: Positive | None = None
    inference_cap_mw: Positive | None = None
    low_below_h: Positive = 6.0
    ultra_low_below_h: Positive = 1.0

    @property
    def wake_s(self) -> float:
        """How long a wake lasts, if it drew `awake_w` throughout."""
        return self.wake_j / self.awake_w

    def problems(self) -> Iterator[Problem]:
        if self.reserve_wh >= 0.9 * self.battery.capacity_wh:
            what = f"{self.reserve_wh:g} Wh leaves nothing of the battery for ordinary days"
            yield Problem("reserve_wh", what, f"try {self.battery.capacity_wh / 5:g}")
        if self.ultra_low_below_h >= self.low_below_h:
            yield Problem("ultra_low_below_h", "must be under low_below_h", "lower it")
        if self.awake_w < self.idle_w:
            yield Problem("awake_w", "is under idle_w", "add the sensors and radio to idle_w")
        if self.halted_w >= self.idle_w:
            yield Problem("halted_w", "is no less than idle_w", "cut the supply in a halt")
        least_mw = 1000 * (self.halted_w + self.wake_j / SLEEP_MAX_S)
        if self.cap_mw is not None and self.cap_mw < least_mw:
            what = "cannot be kept even by waking every two hours"
            yield Problem("cap_mw", what, f"use {least_mw + 1:.0f} or more")
