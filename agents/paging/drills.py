"""What every agent that takes part in a drill shares."""

from tocsin.comms.answers import acknowledger
from tocsin.runtime import Agent, Heard, on
from tocsin.runtime.messages.base import clipped
from tocsin.runtime.messages.people import Drill, DrillResult, Step

DETAIL_MAX_BYTES = 80


def new_drill(public: bool, siren: bool, wall_s: float) -> tuple[Drill, int]:
    """Its number is short enough to read out, and does not recur within a day."""
    return Drill(public, siren), int(wall_s) % 100_000


class Drilled(Agent):
    def start(self) -> None:
        self._drill: Heard[Drill] | None = None
        self._results: dict[tuple[int, Step], Heard[DrillResult]] = {}

    @property
    def drill(self) -> Heard[Drill] | None:
        """The latest, while it lasts."""
        return self._drill if self._drill and self.now_s < self._drill.expires_s else None

    @property
    def drill_results(self) -> list[Heard[DrillResult]]:
        number = self._drill and self._drill.key
        return [heard for heard in self._results.values() if heard.message.drill == number]

    @property
    def drill_answered_by(self) -> str:
        answers = (h for h in self.drill_results if h.message.step is Step.ACKNOWLEDGEMENT)
        return min((acknowledger(h.message.detail, h.name) for h in answers), default="")

    @on
    def note_drill(self, heard: Heard[Drill]) -> None:
        if heard.role == "operator" and heard.version >= (self._drill or heard).version:
            self._drill = heard
            self.drill_changed()

    @on
    def note_drill_result(self, heard: Heard[DrillResult]) -> None:
        self._results[heard.origin, heard.message.step] = heard
        self.drill_changed()

    def drill_changed(self) -> None:
        """It began, or there is a new result."""

    def tell_drill(self, number: int, step: Step, worked: bool = True, detail: str = "") -> None:
        """Once, unless the outcome changes."""
        told = self._results.get((self.node.id, step))
        if not told or (told.message.drill, told.message.worked) != (number, worked):
            self.share(DrillResult(number, step, worked, clipped(detail, DETAIL_MAX_BYTES)), step)
