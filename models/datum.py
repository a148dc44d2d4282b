"""Leaps in a gauge's level: a glitch is over with the next reading, and a new datum stays."""

import msgspec

from tocsin.models.calibration import DAY_S

GLITCH_M = 1.0
SHIFT_MIN_M = 0.5
SHIFT_READINGS = 16  # Between daily means, the weather leaps too.
SHIFT_LASTS_S = 2 * DAY_S  # No surge comes between two readings and then stands for so long.


class DatumWatch(msgspec.Struct):
    """Follows the level less the fitted tide."""

    last_m: float | None = None
    doubted: bool = False
    before_m: float = 0.0
    leap_m: float = 0.0
    leapt_s: float = 0.0
    readings: int = 0  # Since then.

    def doubts(self, residual_m: float) -> bool:
        """Never twice in a row, so a real leap is one reading late."""
        leaps = self.last_m is not None and abs(residual_m - self.last_m) >= GLITCH_M
        self.doubted = leaps and not self.doubted
        return self.doubted

    def shift_m(self, now_s: float, residual_m: float) -> float:
        """By how much the datum has moved, once that is plain; until then, zero."""
        last_m, self.last_m = residual_m if self.last_m is None else self.last_m, residual_m
        if self.leap_m and 0.5 < (residual_m - self.before_m) / self.leap_m < 1.5:
            self.readings += 1
            stood = now_s - self.leapt_s >= SHIFT_LASTS_S and self.readings >= SHIFT_READINGS
            return self.leap_m if stood else 0.0
        self.before_m, self.leapt_s, self.readings = last_m, now_s, 0
        self.leap_m = residual_m - last_m if abs(residual_m - last_m) >= SHIFT_MIN_M else 0.0
        return 0.0
