"""Passes on what a pilot, a camera or a roadside controller saw of the roads."""

import zlib
from pathlib import Path

import msgspec

from tocsin.agents.standard import StandardAgent, describe
from tocsin.comms import inbox
from tocsin.runtime import Heard, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.host import is_claimed
from tocsin.runtime.messages.flight import Observation, Seen
from tocsin.runtime.messages.public import RoadReport

BOX_NAME = "observations"
SAME_SPOT_M = 60.0
REPEAT_S = 900.0  # A detector may say the same of every video frame.
SPOTS_MAX = 32  # As many as the mesh keeps of one node.
NOWHERE = "this node does not know where it is, so the observation needs a place"


def observe(state_dir: Path | str, observation: Observation) -> None:
    """Give an observation to a node that runs in another process on this computer."""
    state_dir = Path(state_dir)
    body = msgspec.json.encode(observation)
    if not (is_claimed(state_dir) and inbox.hand_over(state_dir, body, box=BOX_NAME)):
        raise InputError("the node is not running, or does not answer; start it with `tocsin node`")


class Observer(StandardAgent):
    """Fire is for `detection` to report, which numbers a node's episodes."""

    def start(self) -> None:
        self._told: dict[int, Heard[RoadReport]] = {}
        if state_dir := self.settings.config.state_dir:
            self.spawn(self._watch(state_dir))

    @on
    def note_own(self, heard: Heard[RoadReport]) -> None:
        if heard.origin == self.node.id:
            self._told.pop(heard.key, None)
            self._told[heard.key] = heard
            if len(self._told) > SPOTS_MAX:
                del self._told[next(iter(self._told))]

    @on
    def report_road(self, observation: Observation) -> None:
        if observation.seen is Seen.FIRE:
            return
        place = observation.place or self.whereabouts
        self.report_fault("observation", None if place else NOWHERE)
        if not place:
            return
        slowdown = observation.slowdown if observation.seen is Seen.ROAD_SLOW else 1.0
        report = RoadReport("", place, slowdown, observation.seen is Seen.ROAD_BLOCKED)
        last = next((heard for heard in self._told.values() if _is_at(heard, place)), None)
        if self._is_news(report, last):
            self.share(report, last.key if last else zlib.crc32(msgspec.msgpack.encode(place)))

    def _is_news(self, report: RoadReport, last: Heard[RoadReport] | None) -> bool:
        """A clear road is what planners assume, so it only takes back an earlier word."""
        trouble = report.closed or report.slowdown > 1
        if last is None:
            return trouble
        said = last.message
        changed = said.closed != report.closed or not 2 / 3 < report.slowdown / said.slowdown < 1.5
        return changed or (trouble and self.now_s >= last.sent_s + REPEAT_S)

    async def _watch(self, state_dir: Path) -> None:
        for left_over in (state_dir / BOX_NAME).glob("*.signed"):  # Of unknown age by now.
            left_over.unlink()
        try:
            await inbox.watch(state_dir, self._take, BOX_NAME)
        except OSError as error:
            self.report_fault("observations", describe(error))

    def _take(self, body: bytes) -> str | None:
        try:
            observation = msgspec.json.decode(body, type=Observation)
        except msgspec.DecodeError as error:
            return str(error)
        if not (observation.place or self.whereabouts):
            return NOWHERE
        self.publish(observation)
        return None


def _is_at(heard: Heard[RoadReport], place: Place) -> bool:
    return heard.message.place is not None and heard.message.place.distance_m(place) <= SAME_SPOT_M
