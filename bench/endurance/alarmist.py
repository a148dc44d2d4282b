"""An agent that keeps its node writing alerts, two verdicts at a time."""

from tocsin.agents.startup import Startup
from tocsin.runtime import Agent, on
from tocsin.runtime.messages import Evidence, Hazard, Hazards, Report

GAP_S = 0.001


class Alarmist(Agent):
    def start(self) -> None:
        self.node.store.put("startup", Startup())  # Or five kills would lead to safe mode.
        # It makes each reason unique. Beginning with the surge ends any pair that a kill parted.
        self._number = 10_000 * self.node.boots + 1
        self._timer = self.timer(self._report)

    @on
    def go_on(self, _: Hazards) -> None:
        self._timer.set(self.now_s + GAP_S)

    def _report(self) -> None:
        self._number += 1
        evidence = (Evidence.of("pm25", self._number, 5),)
        hazards = (Hazard.WILDFIRE, Hazard.SMOKE) if self._number % 2 else (Hazard.SURGE,) * 2
        for key, hazard in enumerate(hazards):
            self.share(Report(hazard, evidence), key)
