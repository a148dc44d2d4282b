"""What is known of fire: a plume rises fast above the recent air, and regional smoke does not.

Any plume makes a witness. Whether it may be a small source is judged apart, by `Plume`.
"""

import math
from collections.abc import Mapping

import msgspec

from tocsin.models.calibration import DAY_S, STEP_MAX, STRENGTH_MAX, AlertLevel, Peaks
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Doubt, Evidence, Hazard, Report

LATEST_S = 600.0
RECENT_S = 1200.0
RECENT_IN_PLUME_S = 4 * 3600.0  # The baseline must not chase the plume that it measures.
SUDDEN_WITHIN_S = 2.25 * 3600.0  # A little more than the longest halt.
USUAL_S = 3 * DAY_S
SMOKE_HOLD_S = 900.0
FOG_HUMIDITY = 93.0
DUST_PM10_RATIO = 4.0  # Smoke is fine, so its PM10 is little more than its PM2.5.
CO_NOISE_PPM = 0.3
CO_PPM_PER_UG_M3 = 0.004  # The low end for burning plants.
UNKNOWN_WIND_M_S = 4.0
PRIMED_SHARE = 1 / 3  # Of the thresholds, beside a neighbour that has no doubt.
RAISED_MAX = 3.0  # However smoky its neighbours, a node must still see a fire.
CALIBRATION_DAYS = 14
GROWTH, GROWTH_STEPS, GROWING_FLUX_SHARE = 1.5, 3, 0.4
SUDDEN_SHARE = 0.5  # Of a rise, in the last minutes. Regional smoke comes more slowly.
HOLDS_WITHOUT_GAS = 15


class Plume(msgspec.Struct):
    """Tells a wildfire from a stove or fireworks, by flux, growth, gas and duration."""

    began_s: float
    record: float = 0.0
    record_s: float = -math.inf
    growth: int = 0
    large: int = 0  # Samples in a row.
    sudden: bool = False
    certain_s: float = -math.inf

    def follow(self, now_s: float, flux: float, sudden: bool, hold_s: float) -> None:
        """`flux` is a share of what no small source makes."""
        if sudden and flux > GROWTH * self.record:
            self.growth += now_s - self.record_s >= hold_s
            self.record = flux
            self.record_s = now_s if now_s - self.record_s >= hold_s else self.record_s
        large = flux >= (GROWING_FLUX_SHARE if self.growth > GROWTH_STEPS else 1)
        self.large = self.large + 1 if large else 0
        self.sudden |= large and sudden

    def doubt(self, now_s: float, gas: bool | None, hold_s: float) -> Doubt:
        """`gas` is None on a node that cannot measure it."""
        large = self.sudden and self.large >= 2
        if large and (gas or now_s - self.began_s >= HOLDS_WITHOUT_GAS * hold_s):
            self.certain_s = now_s
        if now_s - self.certain_s < Report.lifetime_s:
            return Doubt.NONE
        return Doubt.BRIEF if large else Doubt.NO_GAS if gas is False else Doubt.SMALL


class WildfireState(msgspec.Struct):
    """All that the rules remember, so that a node which reboots in smoke knows clean air."""

    time_s: float = -math.inf
    recent: dict[str, float] = {}
    latest: dict[str, float] = {}
    usual_pm25: float | None = None
    fire: AlertLevel = msgspec.field(default_factory=AlertLevel)
    smoke: AlertLevel = msgspec.field(default_factory=AlertLevel)
    plume: Plume | None = None
    peaks: Peaks = msgspec.field(default_factory=Peaks)
    raised: float = 1.0


def dry_pm25(pm25: float, humidity: float) -> float:
    """Optical counters see the water on particles too. Growth follows κ-Köhler theory."""
    if humidity <= 50:
        return pm25
    activity = min(humidity, 98.0) / 100
    return pm25 * 1.25 / (1 + 0.25 * activity / (1 - activity))


class WildfireRules:
    def __init__(self, settings: DetectionSettings, state: WildfireState) -> None:
        self.state = state
        self.primed = False
        self._settings = settings
        self._humidity = 50.0
        self._sparse = False

    def step(
        self, now_s: float, air: Mapping[str, float], saturated: bool = False
    ) -> tuple[float, list[Report]]:
        """From trusted values by quantity: how near a fire alert is (1: there), and the alerts."""
        settings, state = self._settings, self.state
        self._humidity = air.get("humidity", self._humidity)
        cues = {"pm25": dry_pm25(air["pm25"], self._humidity)} if "pm25" in air else {}
        if "co" in air:
            cues["co"] = air["co"]
        hot = air.get("temperature", 0.0) >= settings.heat_c
        if not (cues or hot or state.fire.level):
            return 0.0, []
        elapsed_s, state.time_s = now_s - state.time_s, now_s
        if elapsed_s > SUDDEN_WITHIN_S:  # Too long ago to call a change sudden.
            state.recent, state.latest, state.fire, state.plume = {}, {}, AlertLevel(), None

        rises = {name: cue - state.recent.setdefault(name, cue) for name, cue in cues.items()}
        gas = rises["co"] >= CO_NOISE_PPM if "co" in rises else None
        dust = air.get("pm10", 0.0) > DUST_PM10_RATIO * max(air.get("pm25", math.inf), 5.0)
        fog = self._humidity >= FOG_HUMIDITY
        mist = (dust or fog) and not gas
        strengths = self._strengths(rises, mist, saturated)
        if hot:
            strengths["temperature"] = STRENGTH_MAX
        strength = max(strengths.values(), default=0.0)
        # Two samples are enough where two sensors agree.
        state.fire.update(strength, elapsed_s, settings.hold_s, 0.5 if gas else STEP_MAX)

        alerts = []
        if strength >= 1:
            plume = self._follow_plume(cues, rises, air.get("wind_speed"), saturated or fog)
            if state.fire.on:
                plume.certain_s = now_s if hot else plume.certain_s
                usual = {"temperature": 20.0} | state.recent
                shown = (name for name, cue_strength in strengths.items() if cue_strength >= 1)
                evidence = tuple(Evidence.of(n, cues.get(n, air[n]), usual[n]) for n in shown)
                doubt = plume.doubt(now_s, gas, settings.hold_s)
                alerts.append(Report(Hazard.WILDFIRE, evidence, doubt=doubt))
        elif not state.fire.level:
            state.plume = None
        self._move_baselines(cues, strength >= 1, elapsed_s)
        if "pm25" in cues and not mist and not state.fire.level:
            alerts += self._regional_smoke(cues["pm25"], elapsed_s)
        self._calibrate(strength, elapsed_s)
        return max(strength, state.fire.level), alerts

    def _strengths(self, rises: dict[str, float], mist: bool, saturated: bool) -> dict[str, float]:
        """Each cue in units of its threshold."""
        settings, state = self._settings, self.state
        share = PRIMED_SHARE if self.primed else state.raised
        strengths = {}
        if "pm25" in rises and not mist:
            # Regional smoke is uneven, so under it a plume must stand out more.
            needed = max(share * settings.plume_rise_ug_m3, 0.6 * state.recent["pm25"])
            strengths["pm25"] = max(rises["pm25"] / needed, saturated and state.fire.on)
        if "co" in rises:
            strengths["co"] = rises["co"] / (share * settings.co_rise_ppm)
        return strengths

    def _follow_plume(
        self, cues: dict[str, float], rises: dict[str, float], wind: float | None, blinded: bool
    ) -> Plume:
        """Smoke times wind is what its source gives off, and a small one has its limits."""
        settings, state = self._settings, self.state
        lead = "pm25" if "pm25" in cues and not (blinded and "co" in cues) else "co"
        loads = [rises["pm25"]] if lead == "pm25" else []
        if "co" in rises:
            loads.append((rises["co"] - CO_NOISE_PPM) / CO_PPM_PER_UG_M3)
        flux = min(loads, default=0.0) * (UNKNOWN_WIND_M_S if wind is None else max(wind, 1.0))
        jump = cues[lead] - state.latest.get(lead, cues[lead]) if lead in cues else 0.0
        sudden = jump >= SUDDEN_SHARE * rises.get(lead, 0.0)
        state.plume = state.plume or Plume(state.time_s)
        state.plume.follow(state.time_s, flux / settings.fire_flux_ug_m2_s, sudden, settings.hold_s)
        return state.plume

    def _move_baselines(self, cues: dict[str, float], in_plume: bool, elapsed_s: float) -> None:
        recent, latest = self.state.recent, self.state.latest
        slowly = -math.expm1(-elapsed_s / (RECENT_IN_PLUME_S if in_plume else RECENT_S))
        quickly = -math.expm1(-elapsed_s / LATEST_S)
        for name, value in cues.items():
            recent[name] += slowly * (value - recent[name])
            latest[name] = value + (1 - quickly) * (latest.get(name, value) - value)

    def _regional_smoke(self, pm25: float, elapsed_s: float) -> list[Report]:
        state, threshold = self.state, self._settings.smoke_ug_m3
        if state.usual_pm25 is None:
            state.usual_pm25 = min(pm25, threshold / 3)
        if pm25 < threshold:
            state.usual_pm25 += (pm25 - state.usual_pm25) * min(elapsed_s / USUAL_S, 0.05)
        # A row an hour or a day is a mean, and no glitch.
        step_max = 1.0 if 3600 <= elapsed_s <= 7 * DAY_S and self._sparse else STEP_MAX
        self._sparse = elapsed_s >= 3600
        state.smoke.update(min(pm25 / threshold, 1.0), elapsed_s, SMOKE_HOLD_S, step_max)
        if state.smoke.on and pm25 >= threshold:
            return [Report(Hazard.SMOKE, (Evidence.of("pm25", pm25, state.usual_pm25),))]
        return []

    def _calibrate(self, strength: float, elapsed_s: float) -> None:
        """Beside a stove, plumes come daily: raise the thresholds until few of them alert."""
        state = self.state
        small = state.fire.on and state.plume and state.plume.certain_s < 0 and not self.primed
        state.peaks.add(strength * state.raised if small else 0.0, min(elapsed_s, DAY_S))
        if state.peaks.open_s >= DAY_S:
            state.peaks.close()
            rate = self._settings.false_alarms_per_month
            if len(state.peaks.peaks) >= CALIBRATION_DAYS:
                usual = state.peaks.topped_by(max(rate / 30, 2 / len(state.peaks.peaks)))
                state.raised = min(max(usual, 1.0), RAISED_MAX)
