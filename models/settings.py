"""The `detection` section of a node's config. Apart from the detector, so it loads no numpy."""

from pathlib import Path
from typing import Annotated

import msgspec

from tocsin.runtime.settings import Positive, Section


class DetectionSettings(Section, frozen=True):
    model: Path | None = None  # A model folder; the shipped one by default.
    false_alarms_per_month: Annotated[float, msgspec.Meta(gt=0, le=15)] = 1.0  # For each hazard.
    hold_s: Positive = 120.0  # How long a cue at its threshold must last. Stronger is quicker.

    smoke_ug_m3: Positive = 35.0  # Where the US air quality index turns unhealthy for some.
    plume_rise_ug_m3: Positive = 30.0
    co_rise_ppm: Positive = 3.0
    heat_c: Positive = 65.0
    # Smoke times wind speed. A stove that gives off 100 g an hour, 20 m upwind, makes about 600.
    fire_flux_ug_m2_s: Positive = 1000.0

    flood_level_m: float | None = None  # On the gauge's own datum.
    # These three stand in until the site has a month of history.
    surge_residual_m: Positive = 0.5
    storm_wave_m: Positive = 5.0
    storm_pressure_drop_hpa: Positive = 20.0
