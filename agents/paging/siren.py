"""Switches a siren's relay for a confirmed hazard nearby, an order to leave, or a drill."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from tocsin.agents.paging.cries import Cry, Memory, keys_of
from tocsin.agents.paging.drills import Drilled
from tocsin.runtime import Heard, Section, on
from tocsin.runtime.messages import Fault, Hazard, Hazards, Level, Verdict
from tocsin.runtime.messages.people import Step
from tocsin.runtime.messages.public import Action, Order
from tocsin.runtime.settings import Positive

RETRY_S = 5.0
ORDER_FRESH_S = 3600.0  # A node that hears of it later would only confuse.

log = logging.getLogger(__name__)


class SirenSettings(Section, frozen=True):
    file: Path = Path("/sys/class/leds/siren/brightness")  # It is given 1 or 0.
    within_m: Positive = 3000.0  # Of a wildfire's nearest witness.
    sound_s: Positive = 180.0
    rest_s: Positive = 600.0  # Then it sounds again, until somebody acknowledges.
    drill_s: Positive = 5.0
    needs_approval: bool = False  # If so, only an operator's order to leave sounds it.


class Siren(Drilled):
    settings: SirenSettings

    def start(self) -> None:
        super().start()
        self._memory = self.node.store.get("siren", Memory) or Memory()
        self._verdicts: tuple[Verdict, ...] = ()
        self._orders: dict[int, Heard[Order]] = {}
        self._sounding: tuple[Cry, float] | None = None
        self._on: bool | None = None  # A process that was killed may have left it on.
        self._timer = self.timer(self._review)
        self._timer.set(self.now_s)

    def stop(self) -> None:
        self._switch(False)

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        self._verdicts = hazards.verdicts
        self._memory.keep_only(hazards.verdicts, self.now_s)
        self._timer.set(self.now_s)

    @on
    def obey(self, heard: Heard[Order]) -> None:
        if heard.role == "operator" and heard.version >= self._orders.get(heard.key, heard).version:
            self._orders = {k: h for k, h in self._orders.items() if self.now_s < h.expires_s}
            self._orders[heard.key] = heard
            self._timer.set(self.now_s)

    def drill_changed(self) -> None:
        self._timer.set(self.now_s)

    def _causes(self) -> Iterator[Cry]:
        settings, here = self.settings, self.node.place
        for verdict in () if settings.needs_approval else self._verdicts:
            nearest_m = min(here.distance_m(witness.place) for witness in verdict.seen_by)
            near = verdict.hazard is Hazard.WILDFIRE and nearest_m <= settings.within_m
            if verdict.level is Level.CONFIRMED and (near or verdict.hazard is Hazard.SURGE):
                keys = keys_of(f"siren {verdict.dismissed}", verdict)
                times = 1 if verdict.answered_by else math.inf
                yield Cry(
                    "hazard",
                    "public",
                    keys,
                    (f"{verdict.hazard} confirmed",),
                    "",
                    times,
                    settings.rest_s,
                )
        for heard in self._orders.values():
            order, fresh = heard.message, self.now_s < heard.sent_s + ORDER_FRESH_S
            covered = order.place.distance_m(here) <= order.radius_m
            if order.action is Action.EVACUATE and covered and fresh and not order.exercise:
                keys = (f"order {heard.key} {heard.version}",)
                yield Cry("warning", "public", keys, (f"{heard.name}'s order to leave",))
        if (drill := self.drill) and drill.message.siren:
            keys = (f"drill {drill.key} {drill.version}",)
            yield Cry("hazard", "public", keys, ("an exercise",), drill=drill.key)

    def _review(self) -> None:
        now_s, causes = self.now_s + 1e-3, list(self._causes())
        if self._sounding:
            cause, until_s = self._sounding
            if until_s <= now_s or all(set(cause.keys).isdisjoint(c.keys) for c in causes):
                # Noted at its end, so that a power cut repeats a blast rather than loses it.
                self._memory.note(cause, now_s, here=True)
                self.node.store.put("siren", self._memory)
                self._sounding = None
        dues_s = [self._memory.due_s(cause) for cause in causes]
        due = [cause for cause, due_s in zip(causes, dues_s, strict=True) if due_s <= now_s]
        begins = due[0] if due and not self._sounding else None
        failure = self._switch(bool(begins or self._sounding))
        if begins and begins.drill is not None:
            self.tell_drill(begins.drill, Step.SIREN, not failure, failure or "")
        if begins and not failure:
            log.warning("%s: the siren sounds for %s", self.node.name, begins.headlines[0])
            lasts_s = self.settings.sound_s if begins.drill is None else self.settings.drill_s
            self._sounding = begins, now_s + lasts_s
        next_s = self._sounding[1] if self._sounding else min(dues_s, default=math.inf)
        next_s = now_s + RETRY_S if failure else next_s
        self._timer.set(next_s if next_s < math.inf else None)

    def _switch(self, sound: bool) -> str | None:
        if sound == self._on:
            return None
        failure = None
        try:
            with self.settings.file.open("r+") as relay:  # A misspelt path must not be created.
                relay.write(str(int(sound)))
        except OSError as error:
            failure = f"cannot write {self.settings.file}: {error.strerror}"
        self._on = None if failure else sound
        self.publish(Fault("siren", failure))
        return failure
