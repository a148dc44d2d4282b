"""What is known of storm surge: high water beyond the tide, after big waves and falling pressure.

Each cue becomes a surprise against its own site's past year, which makes metres, hectopascals and
distant buoys comparable. The sum is held to a threshold that follows the sum's own history.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from tocsin.models.calibration import DAY_S, Peaks, Rarity
from tocsin.models.datum import DatumWatch
from tocsin.models.settings import DetectionSettings
from tocsin.models.tide import Tide
from tocsin.models.waves import SUBMERGED_HPA, WaveMeter
from tocsin.runtime.messages import Evidence, Hazard, Precursor, Report

CALIBRATION_DAYS = 30
RATE_SHARE = 0.9  # The stated rate is a limit, and some years are stormier than the last.
SAMPLE_MAX_S = 3 * 3600.0
SMOOTHING_S = 600.0  # A passing wake is no surge.
ORDINARY = 1.0  # The mean surprise. An absent cue counts as this, so silence changes nothing.
WITNESS_SURPRISE = 2.0  # Others' readings sharpen a node's own, but cannot make it a witness.
RESIDUAL_MIN_M, WAVES_MIN_M = 0.1, 1.0  # Less is nothing, however calm the weeks before were.
STIRRING_SURPRISE = 3.0
RANKED_AFTER_S = 7 * DAY_S
USUAL_PERIOD_S = 7.0


class _Cue(NamedTuple):
    step: float  # Of its histogram.
    weight: float


# Level and residual are two views of one gauge, and pressure foretells less than waves do.
CUES = {
    "water_level": _Cue(0.01, 0.75),
    "tide_residual": _Cue(0.01, 0.25),
    "wave_height": _Cue(0.05, 1.0),
    "pressure": _Cue(0.25, 0.5),
}


class SurgeState(msgspec.Struct):
    time_s: float = -math.inf
    tide: Tide = msgspec.field(default_factory=Tide)
    misfit_m: float = 0.0
    surged_s: float = -math.inf
    smooth: dict[str, tuple[float, float]] = {}  # Value and time.
    rarities: dict[str, Rarity] = {}
    peaks: Peaks = msgspec.field(default_factory=Peaks)
    usual: dict[str, float] = {}
    datum: DatumWatch = msgspec.field(default_factory=DatumWatch)
    shifted_m: float = 0.0  # The last time that the gauge's datum moved.


class SurgeRules:
    def __init__(self, settings: DetectionSettings, state: SurgeState) -> None:
        self.state = state
        self.precursor: Precursor | None = None  # What the other nodes should know.
        self.derived: dict[str, float] = {}  # From fast readings, by the last step.
        self._settings = settings
        self._meter = WaveMeter()
        self._heard: dict[object, tuple[float, Precursor]] = {}
        self._rate = RATE_SHARE * settings.false_alarms_per_month
        self._threshold = state.peaks.threshold(self._rate, CALIBRATION_DAYS)

    def hear(self, origin: object, sent_s: float, precursor: Precursor) -> None:
        self._heard[origin] = (sent_s, precursor)

    def forget_tide(self) -> None:
        self.state.tide, self.state.datum = Tide(), DatumWatch()

    def step(self, now_s: float, sea: Mapping[str, float]) -> tuple[float, list[Report]]:
        """From trusted values by quantity: how much a closer look is worth, and the alerts."""
        self.derived = self._meter.step(now_s, sea)
        doubted = "water_level" in sea and self._doubts_level(now_s, sea["water_level"])
        sea = {name: value for name, value in sea.items() if name != "water_level" or not doubted}
        shown = self._shown(now_s, {**self.derived, **sea})
        if not shown:
            return float(doubted), []
        state = self.state
        elapsed_s, state.time_s = min(now_s - state.time_s, SAMPLE_MAX_S), now_s
        own = self._surprises(
            shown, sea.get("wave_period") or self.derived.get("wave_period"), elapsed_s
        )
        notable = {name: surprise for name, surprise in own.items() if surprise > ORDINARY}
        self.precursor = Precursor.of(notable) if notable else None
        around = self._around(now_s)
        fused = sum(
            cue.weight * max(own.get(name, around.get(name, 0.0)), ORDINARY)
            for name, cue in CUES.items()
        )
        witnessed = _witnessed(own, shown)

        fixed = self._fixed_strengths(shown)
        causes = [name for name, strength in fixed.items() if strength >= 1]
        if witnessed and self._threshold and fused > self._threshold:
            causes += sorted(witnessed, key=own.__getitem__, reverse=True)
        if shown.get("tide_residual", 0.0) >= self._settings.surge_residual_m:
            state.surged_s = now_s
        self._calibrate(fused if witnessed else 0.0, elapsed_s, bool(own))
        stirring = max((*own.values(), *around.values()), default=0.0) / STIRRING_SURPRISE - 1
        interest = max(stirring, 2 * max(fixed.values(), default=0.0) - 1, bool(causes), doubted)
        evidence = [Evidence.of(n, shown[n], state.usual[n]) for n in dict.fromkeys(causes)]
        return interest, [Report(Hazard.SURGE, tuple(evidence[:3]))] if causes else []

    @property
    def trouble(self) -> str | None:
        """Of the gauge."""
        if not self.state.shifted_m or self.state.tide.weights:
            return None
        return f"its datum moved by {self.state.shifted_m:+.2f} m, so its tide is fitted anew"

    def _doubts_level(self, now_s: float, level_m: float) -> bool:
        """Whether to wait for the next reading. A new datum voids all that was learnt."""
        state = self.state
        if (tide_m := state.tide.predict(now_s)) is None:
            return False
        if state.datum.doubts(level_m - tide_m):
            return True
        if shift_m := state.datum.shift_m(now_s, level_m - tide_m):
            self.state, self._threshold = SurgeState(shifted_m=shift_m), None
        return False

    def _shown(self, now_s: float, sea: Mapping[str, float]) -> dict[str, float]:
        """The cues as people know them, smoothed."""
        state = self.state
        cues = {name: sea[name] for name in CUES if name in sea}
        if cues.get("pressure", 0.0) >= SUBMERGED_HPA:
            del cues["pressure"]
        if (level_m := cues.get("water_level")) is not None:
            given_m = None if state.shifted_m else sea.get("predicted_tide")  # On the old datum.
            tide_m = state.tide.predict(now_s) if given_m is None else given_m
            state.tide.learn(now_s, level_m)
            if tide_m is not None:
                cues["tide_residual"] = level_m - tide_m
            # A young fit is rough, and the rougher the larger the tide.
            young = DAY_S / max(state.tide.history_s, DAY_S) * (given_m is None)
            state.usual["water_level"] = level_m if tide_m is None else tide_m
            state.misfit_m = young * math.hypot(*state.tide.weights[1:])
        for name, value in cues.items():
            before, then_s = state.smooth.get(name, (value, now_s))
            cues[name] = value + (before - value) * math.exp((then_s - now_s) / SMOOTHING_S)
            state.smooth[name] = (cues[name], now_s)
            state.usual.setdefault(name, 0.0 if name == "tide_residual" else value)
        return cues

    def _surprises(
        self, shown: dict[str, float], period_s: float | None, elapsed_s: float
    ) -> dict[str, float]:
        found = {}
        for name, value in shown.items():
            if name not in self.state.rarities:
                self.state.rarities[name] = Rarity(CUES[name].step)
            rarity = self.state.rarities[name]
            if name == "wave_height":  # Ranked by power, since long swell runs ahead of a storm.
                value *= math.sqrt((period_s or USUAL_PERIOD_S) / USUAL_PERIOD_S)
            elif name == "water_level":  # Ranked by what it would be at the next high tide.
                tide = self.state.tide
                if (tide_m := tide.predict(self.state.time_s)) is None:
                    continue
                value += tide.high_m - tide_m
            elif name == "pressure":
                value = -value
            if rarity.history_s >= RANKED_AFTER_S:
                found[name] = rarity.surprise(value)
            rarity.add(value, elapsed_s)
        return found

    def _around(self, now_s: float) -> dict[str, float]:
        """The highest surprise that other nodes have lately had in each cue."""
        found: dict[str, float] = {}
        for sent_s, precursor in self._heard.values():
            if now_s - sent_s < Precursor.lifetime_s:
                for name, surprise in precursor.surprises().items():
                    found[name] = max(surprise, found.get(name, 0.0))
        return found

    def _fixed_strengths(self, shown: dict[str, float]) -> dict[str, float]:
        """Against the limits in the settings, where 1 is an alert."""
        settings, state, found = self._settings, self.state, {}
        if settings.flood_level_m is not None and "water_level" in shown:
            found["water_level"] = 1 + shown["water_level"] - settings.flood_level_m
        if self._threshold:
            return found
        if "tide_residual" in shown:
            limit_m = settings.surge_residual_m + state.misfit_m
            found["tide_residual"] = shown["tide_residual"] / limit_m
        if "wave_height" in shown:
            found["wave_height"] = shown["wave_height"] / settings.storm_wave_m
        if "pressure" in shown and len(shown) > 1:
            drop_hpa = state.usual["pressure"] - shown["pressure"]
            found["pressure"] = drop_hpa / settings.storm_pressure_drop_hpa
        return found

    def _calibrate(self, fused: float, elapsed_s: float, ranked: bool) -> None:
        state = self.state
        state.peaks.add(fused, elapsed_s)
        if state.peaks.open_s < DAY_S:
            return
        for name, rarity in state.rarities.items():
            rarity.settle(DAY_S)
            if name in ("wave_height", "pressure"):
                state.usual[name] = abs(rarity.usual)
        state.peaks.close()
        # An alarm on a day of real surge is not false, so it must not raise the threshold.
        if not ranked or state.time_s - state.surged_s < 2 * DAY_S:
            state.peaks.peaks.pop()
        self._threshold = state.peaks.threshold(self._rate, CALIBRATION_DAYS)


def _witnessed(own: dict[str, float], shown: dict[str, float]) -> list[str]:
    """The node's own cues that speak of a surge. Pressure alone never does."""
    rare = [name for name, surprise in own.items() if surprise >= WITNESS_SURPRISE]
    high = shown.get("tide_residual", 0.0) >= RESIDUAL_MIN_M
    rough = shown.get("wave_height", 0.0) >= WAVES_MIN_M
    return rare if (high or rough) and rare != ["pressure"] else []
