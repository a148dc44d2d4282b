"""What is known of fire: a plume rises fast above the recent air, and regional smoke does not."""

import math
from collections.abc import Mapping

import msgspec

from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Evidence, Hazard, Report

RECENT_S = 1200.0
RECENT_IN_PLUME_S = 4 * 3600.0  # The baseline must not chase the plume that it measures.
USUAL_S = 3 * 86_400.0
DECAY_S = 600.0
SMOKE_HOLD_S = 900.0
STRENGTH_MAX = 8.0
STEP_MAX = 0.4  # So that it takes three samples: one or two may be a glitch.
FOG_HUMIDITY = 93.0


class AlertLevel(msgspec.Struct):
    """Rises while a cue is over its threshold, and decays after. On at 1, and off again at 0."""

    level: float = 0.0
    on: bool = False

    def update(self, strength: float, elapsed_s: float, hold_s: float) -> None:
        if strength >= 1:
            step = min(min(strength, STRENGTH_MAX) * elapsed_s / hold_s, STEP_MAX)
            self.level = min(self.level + step, 1.0)
        else:
            self.level = max(self.level - elapsed_s / DECAY_S, 0.0)
        self.on = self.level >= 1 or (self.on and self.level > 0)


class WildfireState(msgspec.Struct):
    """All that the rules remember, so that a node which reboots in smoke knows clean air."""

    time_s: float = -math.inf
    recent: dict[str, float] = {}
    usual_pm25: float | None = None
    fire: AlertLevel = msgspec.field(default_factory=AlertLevel)
    smoke: AlertLevel = msgspec.field(default_factory=AlertLevel)


def dry_pm25(pm25: float, humidity: float) -> float:
    """Optical counters see the water on particles too. Growth follows κ-Köhler theory."""
    activity = min(max(humidity, 50.0), 98.0) / 100
    return pm25 * 1.25 / (1 + 0.25 * activity / (1 - activity))


class WildfireRules:
    def __init__(self, settings: DetectionSettings, state: WildfireState | None = None) -> None:
        self.state = state or WildfireState()
        self._settings = settings

    def step(self, now_s: float, air: Mapping[str, float]) -> tuple[float, tuple[Report, ...]]:
        """From measured values by quantity: how near a fire alert is (1: there), and the alerts."""
        settings, state = self._settings, self.state
        elapsed_s, state.time_s = now_s - state.time_s, now_s
        humidity = air.get("humidity", 50.0)
        cues = {name: air[name] for name in ("pm25", "co", "temperature") if name in air}
        if "pm25" in cues:
            cues["pm25"] = dry_pm25(cues["pm25"], humidity)
        if elapsed_s > RECENT_IN_PLUME_S / 2:  # Too long ago to call a change sudden.
            state.recent, state.fire, state.smoke = {}, AlertLevel(), AlertLevel()

        strengths = {name: self._strength(name, value, elapsed_s) for name, value in cues.items()}
        fog = humidity >= FOG_HUMIDITY and strengths.get("co", 0.0) < 0.3
        if fog:
            strengths.pop("pm25", None)
        strength = max(strengths.values(), default=0.0)
        state.fire.update(strength, elapsed_s, settings.hold_s)

        alerts = []
        if state.fire.on and strength >= 1:
            evidence = tuple(
                Evidence.of(name, cues[name], state.recent[name])
                for name, cue_strength in strengths.items()
                if cue_strength >= 1
            )
            alerts.append(Report(Hazard.WILDFIRE, evidence))
        if "pm25" in cues and not fog and not state.fire.level:
            alerts += self._regional_smoke(cues["pm25"], elapsed_s)
        return max(strength, state.fire.level), tuple(alerts)

    def _strength(self, name: str, value: float, elapsed_s: float) -> float:
        """The cue in units of its threshold. Also moves the baseline that it is measured from."""
        settings = self._settings
        recent = self.state.recent.setdefault(name, value)
        if name == "pm25":  # Regional smoke is uneven, so under it a plume must stand out more.
            strength = (value - recent) / max(settings.plume_rise_ug_m3, 0.6 * recent)
        elif name == "co":
            strength = (value - recent) / settings.co_rise_ppm
        else:
            strength = 0.0 if value < settings.heat_c else STRENGTH_MAX
        memory_s = RECENT_IN_PLUME_S if strength >= 1 else RECENT_S
        self.state.recent[name] += (value - recent) * -math.expm1(-elapsed_s / memory_s)
        return strength

    def _regional_smoke(self, pm25: float, elapsed_s: float) -> list[Report]:
        state, threshold = self.state, self._settings.smoke_ug_m3
        if state.usual_pm25 is None:
            state.usual_pm25 = min(pm25, threshold / 3)
        if pm25 < threshold:
            state.usual_pm25 += (pm25 - state.usual_pm25) * min(elapsed_s / USUAL_S, 0.05)
        state.smoke.update(min(pm25 / threshold, 1.0), elapsed_s, SMOKE_HOLD_S)
        if state.smoke.on and pm25 >= threshold:
            return [Report(Hazard.SMOKE, (Evidence.of("pm25", pm25, state.usual_pm25),))]
        return []
