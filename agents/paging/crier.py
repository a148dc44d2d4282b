"""Says what is due, one thing at a time, and tries again until it has been said."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from tocsin.agents.paging import cries
from tocsin.agents.paging.cries import PUBLIC_TIMES, Audience, Cry, Memory, PagingSettings
from tocsin.agents.paging.drills import Drilled
from tocsin.agents.warning.wording import ENGLISH
from tocsin.runtime import on
from tocsin.runtime.devices import Device
from tocsin.runtime.messages import Fault, Hazards
from tocsin.runtime.messages.people import Step
from tocsin.runtime.messages.public import PublicWarning

RETRY_S = (2.0, 60.0)  # It doubles from the first to the second.
WARNING_LASTS_S = 3600.0
ORDER_OF_EVENTS = ("page", "warning", "hazard", "dismissed", "acknowledged", "reminder")

log = logging.getLogger(__name__)


class Crier(Drilled, ABC):
    """A subclass has the voice: it overrides `say`, and then calls `said`."""

    settings: PagingSettings
    part: str  # In faults and the log.
    languages: Sequence[str] = (ENGLISH,)

    def start(self) -> None:
        super().start()
        self.memory = self.node.store.get(self.memory_name(), Memory) or Memory()
        self._exercise = any(device.simulated for _, device in self.node.devices(Device))
        self._hazards: Hazards | None = None
        self._saying: Cry | None = None
        self._turns_s: dict[str, float] = {}
        self._retry_s, self._rest_until_s = 0.0, -math.inf
        self._timer = self.timer(self._speak)

    def memory_name(self) -> str:
        return self.part

    @abstractmethod
    def reaches(self, cry: Cry) -> bool: ...

    @abstractmethod
    def say(self, cry: Cry) -> None: ...

    def step_of(self, audience: Audience) -> Step:
        return Step.PAGE if audience == "volunteers" else Step.PUBLIC_TEXT

    def wait_s(self, cry: Cry) -> float:
        """How long to leave it to other nodes."""
        return 0.0

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        self._hazards = hazards
        self.memory.keep_only(hazards.verdicts, self.now_s)
        before = self.memory.unanswered
        self.memory.unanswered = cries.unanswered(hazards.verdicts, before)
        if self.memory.unanswered != before:
            self.node.store.put(self.memory_name(), self.memory)
        self.review()

    @on
    def pass_on_warning(self, warning: PublicWarning) -> None:
        order = warning.order
        # What the network raises by itself is for the phones within its circle.
        astray = warning.automatic and order.place.distance_m(self.node.place) > order.radius_m
        if warning.approved and not astray:
            texts = (warning.short_texts.get(code) for code in self.languages)
            exercise = warning.status != "Actual"
            self.hold(
                warning.thread,
                [
                    Cry(
                        "warning",
                        "public",
                        (f"{warning.identifier} {number}",),
                        (text,),
                        "",
                        PUBLIC_TIMES,
                        exercise=exercise,
                    )
                    for number, text in enumerate(
                        [*filter(None, texts)] or [warning.short_texts[ENGLISH]]
                    )
                ],
                WARNING_LASTS_S,
            )
            for thread in warning.replaces:
                self.hold(thread, [], 0.0)

    def hold(self, thread: str, said: list[Cry], lasts_s: float) -> None:
        """In place of that thread's earlier words."""
        held = {name: kept for name, kept in self.memory.warnings.items() if self.now_s < kept[0]}
        self.memory.warnings = held | {thread: (self.now_s + lasts_s, said)}
        self.node.store.put(self.memory_name(), self.memory)
        self.node.sync()
        self.review()

    def drill_changed(self) -> None:
        self.review()

    def review(self) -> None:
        self._timer.set(self.now_s)

    def cries(self) -> list[Cry]:
        """The most pressing first. A drill gives way to a real page."""
        found = [
            cry
            for verdict in (self._hazards.verdicts if self._hazards else ())
            for cry in cries.of_verdict(verdict, self.settings, self.memory, self._exercise)
        ]
        if (drill := self.drill) and not any(cry.event == "page" for cry in found):
            answered_by = self.drill_answered_by
            found += cries.of_drill(drill.key, drill.message.public, answered_by, self.settings)
        for until_s, held in self.memory.warnings.values():
            found += held if self.now_s < until_s else ()
        return sorted(
            filter(self.reaches, found),
            key=lambda cry: (
                self.memory.last(cry.keys) is not None,
                ORDER_OF_EVENTS.index(cry.event),
            ),
        )

    def said(self, failure: str | None) -> None:
        cry, self._saying = self._saying, None
        if cry is None:
            return
        self.publish(Fault(self.part, failure))
        if failure:
            self._retry_s = min(max(2 * self._retry_s, RETRY_S[0]), RETRY_S[1])
            self._rest_until_s = self.now_s + self._retry_s
            # To the back, so that one message which is always refused blocks no other.
            self._turns_s[cry.keys[0]] = self._rest_until_s + self._retry_s / 4
            self._tell_drill_of(cry, False, failure)
            self.review()
        else:
            log.info(
                "%s: %s told the %s: %s", self.node.name, self.part, cry.audience, cry.headlines[0]
            )
            self._retry_s = 0.0
            self.note_said(cry, here=True)

    def note_said(self, cry: Cry, here: bool) -> None:
        self.memory.note(cry, self.now_s, here)
        self.node.store.put(self.memory_name(), self.memory)
        self._turns_s.pop(cry.keys[0], None)
        self._tell_drill_of(cry, True, "" if here else "heard another node send it")
        self.review()

    def _tell_drill_of(self, cry: Cry, worked: bool, detail: str) -> None:
        if cry.drill is not None and cry.event != "acknowledged":
            self.tell_drill(cry.drill, self.step_of(cry.audience), worked, detail)

    def _speak(self) -> None:
        if self._saying or self._hazards is None:
            return
        now_s, turns_s, next_s = self.now_s + 1e-3, {}, math.inf
        for cry in self.cries():
            if (due_s := self.memory.due_s(cry)) <= now_s:
                due_s = self._turns_s.get(cry.keys[0]) or self.now_s + self.wait_s(cry)
                turns_s[cry.keys[0]] = due_s
            if (due_s := max(due_s, self._rest_until_s)) <= now_s and not self._saying:
                self._saying = cry
            next_s = min(next_s, due_s)
        self._turns_s = turns_s
        if self._saying:
            self.say(self._saying)
        elif next_s < math.inf:
            self._timer.set(next_s)
