"""How long a LoRa frame takes, and what share of each hour its band allows."""

import math
from typing import Annotated, Literal

import msgspec

from tocsin.runtime.settings import Positive, Section

WINDOW_S = 3600.0
LORA_FRAME_MAX_BYTES = 255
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
