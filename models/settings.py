"""The `detection` section of a node's config. Apart from the detector, so it loads no numpy."""

from pathlib import Path

from tocsin.runtime.settings import Positive, Section


class DetectionSettings(Section, frozen=True):
    model: Path | None = None  # A model folder; the shipped one by default.
    smoke_ug_m3: Positive = 35.0  # Where the US air quality index turns unhealthy for some.
    plume_rise_ug_m3: Positive = 30.0
    co_rise_ppm: Positive = 3.0
    heat_c: Positive = 65.0
    hold_s: Positive = 120.0  # How long a cue at its threshold must last. Stronger is quicker.
