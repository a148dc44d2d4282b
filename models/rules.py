"""Everything that needs no model: sensor health, then what is known of each hazard."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from tocsin.models.health import SensorHealth
from tocsin.models.settings import DetectionSettings
from tocsin.models.wildfire import WildfireRules, WildfireState
from tocsin.runtime.messages import Channel, Fault, Report

if TYPE_CHECKING:
    from tocsin.models.surge import SurgeRules

SEA_QUANTITIES = frozenset({"water_level", "wave_height", "acceleration", "pressure"})
STIRRING_STRENGTH = 0.3  # A cue this far towards its threshold is worth a closer look.


class Findings(NamedTuple):
    interest: float  # From 0 in calm to 1.
    alerts: list[Report]
    faults: list[Fault]  # By channel: those that began, and with no reason those that ended.


class RulesState(msgspec.Struct):
    wildfire: WildfireState = msgspec.field(default_factory=WildfireState)
    surge: bytes = b""  # Encoded, so that a node on land never loads the sea's code.


class Rules:
    def __init__(
        self,
        channels: Sequence[Channel],
        settings: DetectionSettings,
        state: RulesState | None = None,
    ) -> None:
        state = state or RulesState()
        self.health = SensorHealth(channels)
        self.wildfire = WildfireRules(settings, state.wildfire)
        self.surge: SurgeRules | None = None
        self._gauges = [channel.name for channel in channels if channel.quantity == "water_level"]
        if SEA_QUANTITIES.intersection(channel.quantity for channel in channels):
            from tocsin.models import surge

            kept = state.surge and msgspec.msgpack.decode(state.surge, type=surge.SurgeState)
            self.surge = surge.SurgeRules(settings, kept or surge.SurgeState())

    @property
    def state(self) -> RulesState:
        surge = msgspec.msgpack.encode(self.surge.state) if self.surge else b""
        return RulesState(self.wildfire.state, surge)

    def lose_track_of_time(self) -> None:
        """After a gap of unknown length, haze would look sudden and the tide out of step."""
        self.wildfire.state.time_s = -float("inf")
        if self.surge:
            self.surge.forget_tide()

    def step(self, now_s: float, measured: Mapping[str, float]) -> Findings:
        trusted, faults = self.health.check(now_s, measured)
        strength, alerts = self.wildfire.step(now_s, trusted, self.health.saturated)
        interest = strength if strength >= STIRRING_STRENGTH else 0.0
        if self.surge:
            trouble = self.surge.trouble
            stirring, surges = self.surge.step(now_s, trusted)
            if self.surge.trouble != trouble:
                faults += (Fault(name, self.surge.trouble) for name in self._gauges)
            interest, alerts = max(interest, stirring), alerts + surges
        return Findings(min(interest, 1.0), alerts, faults)
