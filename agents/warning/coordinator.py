"""Follows up an order to leave, for one language group, by turns with the other groups.

The order itself reaches every group at once. What is shared out here are channels that carry one
language at a time, such as a radio station or a loudspeaker van.
"""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tocsin.agents.warning.response import PROGRESS, Response, Run
from tocsin.agents.warning.wording import ENGLISH
from tocsin.models.encoder import load_encoder
from tocsin.runtime import Agent, Heard, Section, on
from tocsin.runtime.messages import Sample
from tocsin.runtime.messages.learning import Attention
from tocsin.runtime.messages.public import Action, PublicWarning, Reminder, Turnout
from tocsin.runtime.settings import Count, Positive, Problem

TURN_MIN = 5
FOLLOW_UP_S = 2 * 3600.0


def turnout_of(response: Response, language: str, channels: Sequence[str]) -> Turnout:
    due = response.channels_due(channels) if response.share_left < 1 else []
    return Turnout(
        language, int(100 * response.share_left), round(response.expected_cars_per_h()), tuple(due)
    )


def allot(turnouts: Iterable[Turnout], road_cars_per_h: float) -> dict[str, str]:
    """A channel by language. The furthest behind chooses first, and alone if the roads are full."""
    ordered = sorted(turnouts, key=lambda turnout: (turnout.percent_left, turnout.language))
    full = sum(turnout.cars_per_h for turnout in ordered) > road_cars_per_h
    given: dict[str, str] = {}
    for turnout in ordered[:1] if full else ordered:
        if free := [channel for channel in turnout.channels if channel not in given.values()]:
            given[turnout.language] = free[0]
    return given


class CoordinatorSettings(Section, frozen=True):
    language: str
    households: Count
    channels: tuple[str, ...]
    counter: str = "departures"  # This node's channel of the group's cars a minute.
    road_cars_per_h: Positive = math.inf
    model: Path | None = None

    def problems(self) -> Iterator[Problem]:
        if not self.channels or PROGRESS in self.channels:
            yield Problem("channels", "needs names", "write for example [radio, loudspeaker]")


class Coordinator(Agent):
    settings: CoordinatorSettings

    def start(self) -> None:
        self._embed = load_encoder(self.settings.model).student()
        self._key = f"response {self.settings.language}"
        self._following: tuple[PublicWarning, Response] | None = None
        self._turnouts: dict[str, Heard[Turnout]] = {}
        self._cars, self._counted_s = 0.0, self.now_s
        self._minute = self.timer(self._end_minute)

    def save(self) -> None:
        if self._following:
            self.node.store.put(self._key, self._following[1].runs)

    @on
    def follow(self, warning: PublicWarning) -> None:
        order = warning.order
        if warning.status == "Draft" or order.place.distance_m(self.node.place) > order.radius_m:
            return
        if self._following and self._following[0].status == "Actual" != warning.status:
            return  # A drill must not take the place of the real thing.
        if order.action is not Action.EVACUATE:
            if self._following and self._following[0].order.hazard is order.hazard:
                self._finish()
        elif self._following:
            self._following = warning, self._following[1]
        else:
            past = self.node.store.get(self._key, list[Run]) or []
            self._following = warning, Response(self.settings.households, past, self._embed)
            self._cars, self._counted_s = 0.0, self.now_s
            self.publish(Attention(self._key, 1.0))
            self._minute.set(self.now_s + 60)

    @on
    def count(self, sample: Sample) -> None:
        if (per_min := sample.values.get(self.settings.counter)) is not None:
            self._cars += max(per_min, 0.0) * (self.now_s - self._counted_s) / 60
            self._counted_s = self.now_s

    @on
    def hear(self, heard: Heard[Turnout]) -> None:
        self._turnouts[heard.message.language] = heard

    def _end_minute(self) -> None:
        assert self._following
        (warning, response), settings = self._following, self.settings
        response.count_minute(self._cars)
        self._cars = 0.0
        if response.elapsed_s >= FOLLOW_UP_S:
            self._finish()
            return
        self._minute.set(self.now_s + 60)
        # A minute ahead, to cross the mesh. At worst a late one has two groups on one channel.
        minute = response.elapsed_s // 60 % TURN_MIN
        if minute == TURN_MIN - 1:
            key = zlib.crc32(settings.language.encode())  # One node may serve several groups.
            self.share(turnout_of(response, settings.language, settings.channels), key)
        elif minute == 0:
            self._turnouts = {k: h for k, h in self._turnouts.items() if self.now_s < h.expires_s}
            given = allot((h.message for h in self._turnouts.values()), settings.road_cars_per_h)
            if channel := given.get(settings.language):
                response.note_reminder(channel)
                text = warning.short_texts.get(settings.language, warning.short_texts[ENGLISH])
                self.publish(Reminder(warning.status, settings.language, channel, text))

    def _finish(self) -> None:
        self.save()
        self._following = None
        self._minute.set(None)
        self.publish(Attention(self._key, 0.0))
