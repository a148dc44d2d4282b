"""Your own agent and your own message type: every node learns where it freezes."""

import logging

from tocsin.runtime import Agent, Heard, Section, Shared, on
from tocsin.runtime.messages import Sample


class Frost(Shared, frozen=True):
    temperature_c: float


class FrostSettings(Section, frozen=True):
    below_c: float = 0.0


class FrostWatch(Agent):
    settings: FrostSettings

    def start(self) -> None:
        self.freezing = False

    @on
    def check(self, sample: Sample) -> None:
        temperature_c = sample.values.get("temperature")
        if temperature_c is None or sample.imputed:
            return
        was_freezing, self.freezing = self.freezing, temperature_c < self.settings.below_c
        if self.freezing and not was_freezing:
            self.share(Frost(temperature_c))

    @on
    def warn(self, frost: Heard[Frost]) -> None:
        logging.warning("frost at %s: %.1f °C", frost.name, frost.message.temperature_c)
