"""How long a LoRa frame takes, and how much of each hour a radio may spend sending."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from tocsin.runtime.messages import Priority
from tocsin.runtime.settings import Positive, Section

WINDOW_S = 3600.0
LORA_FRAME_MAX_BYTES = 255
# How much of the hour's allowance each priority may fill. The rest is kept for the ones above.
FILL_MAX = {Priority.ALERT: 1.0, Priority.ROUTINE: 0.6, Priority.BULK: 0.3}
# EU868 sub-bands: from and to in MHz, and the duty cycle. Between them, the strictest holds.
_EU868 = (
    (865.0, 868.6, 0.01),
    (869.4, 869.65, 0.1),
    (869.7, 870.0, 0.01),
    (863.0, 870.0, 0.001),
)
_US915_MHZ = (902.0, 928.0)


class LoraSettings(Section, frozen=True):
    """The defaults are the modulation that Meshtastic calls LongFast."""

    frequency_mhz: Positive = 906.875
    spreading_factor: Annotated[int, msgspec.Meta(ge=7, le=12)] = 11
    bandwidth_khz: Literal[125, 250, 500] = 250
    coding_rate: Annotated[int, msgspec.Meta(ge=5, le=8)] = 5  # The C of 4/C.
    preamble_symbols: Annotated[int, msgspec.Meta(ge=6, le=255)] = 16
    power_dbm: Annotated[float, msgspec.Meta(ge=-9, le=30)] = 22.0
    duty_cycle: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None  # Only ever lowers it.

    @property
    def symbol_s(self) -> float:
        return (1 << self.spreading_factor) / (self.bandwidth_khz * 1000)

    def airtime_s(self, size_bytes: int) -> float:
        """With an explicit header and a CRC."""
        factor = self.spreading_factor
        bits_per_symbol = factor - 2 if self.symbol_s > 0.016 else factor  # Low data rate mode.
        blocks = max(0, math.ceil((8 * size_bytes - 4 * factor + 44) / (4 * bits_per_symbol)))
        return self.symbol_s * (self.preamble_symbols + 12.25 + self.coding_rate * blocks)

    @property
    def duty_cycle_allowed(self) -> float:
        return min(regional_duty_cycle(self.frequency_mhz), self.duty_cycle or 1.0)


def regional_duty_cycle(frequency_mhz: float) -> float:
    """US915 sets no limit, but a shared channel needs one. An unknown band gets a cautious 1%."""
    if _US915_MHZ[0] <= frequency_mhz <= _US915_MHZ[1]:
        return 0.1
    return next((duty for low, high, duty in _EU868 if low <= frequency_mhz <= high), 0.01)


class AirtimeBudget:
    """Keeps every sliding hour within the duty cycle."""

    def __init__(self, duty_cycle: float, spent: Iterable[tuple[float, float]] = ()) -> None:
        self.spent = deque(spent)  # When each transmission was surely over, and its length.
        self._allowance_s = duty_cycle * WINDOW_S

    def free_at_s(self, airtime_s: float, priority: Priority, now_s: float) -> float:
        """The first moment from now at which such a frame may go."""
        while self.spent and self.spent[0][0] + WINDOW_S <= now_s:
            self.spent.popleft()
        excess_s = sum(length_s for _, length_s in self.spent) + airtime_s
        excess_s -= self._allowance_s * FILL_MAX[priority]
        free_s = now_s
        for over_s, length_s in self.spent:
            if excess_s <= 0:
                break
            excess_s -= length_s
            free_s = over_s + WINDOW_S
        return free_s if excess_s <= 0 else now_s + WINDOW_S

    def spend(self, airtime_s: float, over_by_s: float) -> None:
        self.spent.append((over_by_s, airtime_s))
