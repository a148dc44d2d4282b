"""Pages volunteers and tells the public, as plain text on Meshtastic channels."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import msgspec

from tocsin.agents.paging.crier import Crier
from tocsin.agents.paging.cries import Cry, PagingSettings
from tocsin.agents.warning.wording import ENGLISH
from tocsin.comms.answers import acknowledge
from tocsin.comms.links.base import TEXT_MAX_BYTES, Link, TextLink
from tocsin.runtime import on
from tocsin.runtime.messages import Fault
from tocsin.runtime.messages.base import clipped
from tocsin.runtime.messages.people import Step, TextIn, TextSent, TextWanted
from tocsin.runtime.messages.public import Reminder
from tocsin.runtime.settings import Problem

type ChannelIndex = Annotated[int, msgspec.Meta(ge=0, le=7)]

REMINDER_CHANNEL = "meshtastic"
REMINDER_LASTS_S = 300.0
HOW_TO_ANSWER = "Reply ACK if you take it."
ANSWER = re.compile(r"\W*ack(nowledged?)?\b(?!\s*\?)", re.IGNORECASE)
TURN_AIRTIMES = 12  # The longest wait for another node to speak first.
CROWD = 64  # Among up to about so many nodes, one is likely to be first by a whole message.
SIGNING_WAIT_S = 3.0
SENT_TIMEOUT_S = 90.0


class PagerSettings(PagingSettings, frozen=True, kw_only=True):
    volunteers_channel: ChannelIndex | None = None
    public_channel: ChannelIndex | None = None
    volunteers: dict[str, str] = {}  # Names by radio id. If given, only these may acknowledge.  # noqa: RUF012
    languages: tuple[str, ...] = (ENGLISH,)  # Of public warnings.

    def problems(self) -> Iterator[Problem]:
        if self.volunteers_channel is None and self.public_channel is None:
            yield Problem("use", "reaches nobody", "add `volunteers_channel` or `public_channel`")
        elif self.volunteers_channel == self.public_channel:
            yield Problem("public_channel", "is also the volunteers'", "give each its own channel")
        for radio in self.volunteers:
            if not re.fullmatch(r"!?[0-9a-fA-F]{8}", radio):
                yield Problem(
                    "volunteers", f"'{radio}' is no radio's id", "write it like '!a1b2c3d4'"
                )


class Pager(Crier):
    """Nodes take turns by listening: whoever hears a message on the channel does not repeat it."""

    settings: PagerSettings
    part = "pager"

    def start(self) -> None:
        super().start()
        settings, links = self.settings, [link for _, link in self.node.devices(Link)]
        self.languages = settings.languages
        self._channels = {
            "volunteers": settings.volunteers_channel,
            "public": settings.public_channel,
        }
        self._volunteers = {f"!{r.lstrip('!').lower()}": n for r, n in settings.volunteers.items()}
        self._link = next((n for n, link in enumerate(links) if isinstance(link, TextLink)), None)
        self._lost = self.timer(partial(self.said, "the link did not answer"))
        if self._link is None:
            self.publish(Fault(self.part, "this node has no `meshtastic` link"))
        else:
            self._airtime_s = links[self._link].traits.airtime_s(TEXT_MAX_BYTES)

    def reaches(self, cry: Cry) -> bool:
        return self._link is not None and self._channels[cry.audience] is not None

    def wait_s(self, cry: Cry) -> float:
        """Whoever spoke last goes first. Of the others, few draw a short wait and many a long."""
        last, draw = self.memory.last(cry.keys), self.node.platform.random.random()
        if last and last.here:
            return 2 * self._airtime_s * draw
        share = math.log1p(draw * (CROWD - 1)) / math.log(CROWD)
        return self._airtime_s * (TURN_AIRTIMES * share + (TURN_AIRTIMES if last else 0))

    def say(self, cry: Cry) -> None:
        channel = self._channels[cry.audience]
        assert self._link is not None and channel is not None, "it reaches them"
        parts = [cry.headlines[0], HOW_TO_ANSWER * (cry.event == "page"), cry.detail]
        # The bell character sounds the buzzer of a radio that is set to alert on it.
        bell = "\a" * (cry.event in ("page", "hazard", "warning"))
        text = _fitted(" ".join(filter(None, parts))) + bell
        self._lost.set(self.now_s + SENT_TIMEOUT_S)
        self.publish(TextWanted(self._link, channel, text, self.memory.last(cry.keys) is not None))

    @on
    def note_sent(self, sent: TextSent) -> None:
        if sent.link == self._link:
            self._lost.set(None)
            self.said(sent.failure)

    @on
    def remind(self, reminder: Reminder) -> None:
        if reminder.channel == REMINDER_CHANNEL and reminder.status != "Draft":
            thread = f"reminder {reminder.language}"
            cry = Cry("reminder", "public", (f"{thread} {self.now_s}",), (reminder.text,))
            self.hold(thread, [cry], REMINDER_LASTS_S)

    @on
    def listen(self, heard: TextIn) -> None:
        on_channel = [cry for cry in self.cries() if self._channels[cry.audience] == heard.channel]
        for cry in on_channel:
            if heard.text.startswith(tuple(map(_fitted, cry.headlines))):
                self.note_said(cry, here=False)
        if heard.channel == self.settings.volunteers_channel and ANSWER.match(heard.text):
            self._take_answer(heard, [cry for cry in on_channel if cry.event == "page"])

    def _take_answer(self, heard: TextIn, pages: list[Cry]) -> None:
        """It answers the last page only: the volunteer may not have read the others."""
        if not heard.private:
            reason = "an ACK was ignored: the volunteers' channel needs a key of its own"
            return self.publish(Fault(self.part, reason))
        name = self._volunteers.get(heard.sender) if self._volunteers else heard.sender
        paged = [(said.at_s, cry) for cry in pages if (said := self.memory.last(cry.keys))]
        if name and paged:
            wait_s = self.node.platform.random.uniform(0, SIGNING_WAIT_S)
            self.after(wait_s, partial(self._sign, max(paged, key=lambda p: p[0])[1], name))
        return None

    def _sign(self, page: Cry, name: str) -> None:
        """Unless another node that heard the phone has done so."""
        if all(set(page.keys).isdisjoint(cry.keys) for cry in self.cries()):
            return
        if page.verdict:
            self.share(*acknowledge(page.verdict, name))
        elif page.drill is not None:
            self.tell_drill(page.drill, Step.ACKNOWLEDGEMENT, detail=name)


def _fitted(text: str) -> str:
    return clipped("".join(filter(str.isprintable, text)), TEXT_MAX_BYTES - 1)
