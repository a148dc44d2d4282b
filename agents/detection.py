"""Runs the detector on each sample, and reports what it finds to the mesh."""

from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent, describe
from tocsin.models.detector import Detector
from tocsin.models.encoder import Encoder, load_encoder
from tocsin.models.wildfire import WildfireState
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import Hazard, PowerPlan, Report, Sample

REFRESH_S = Report.lifetime_s * 0.4  # One refresh may be lost before the report lapses.
INFERENCE_S = 0.003  # On a Pi Zero 2 W: an assumption.


class Detection(StandardAgent):
    def start(self) -> None:
        state = self.node.store.get("detector", WildfireState)
        if state and state.time_s <= self.node.unknown_gap_at_s:
            state = None  # Haze that came while the node was off would look like a sudden plume.
        settings, random = self.settings.config.detection, self.node.platform.random
        self._detector = Detector(channels_of(self.node), settings, self._encoder(), random, state)
        self._own: dict[Hazard, Heard[Report]] = {}

    def save(self) -> None:
        self.node.store.put("detector", self._detector.rules.state)

    @on
    def follow_plan(self, plan: PowerPlan) -> None:
        self._detector.mode = plan.mode

    @on
    def note_own_report(self, heard: Heard[Report]) -> None:
        """A report counts as made only once it comes back signed, so none is lost on the way."""
        latest = self._own.get(heard.message.hazard, heard)
        if heard.origin == self.settings.keys.id and heard.version >= latest.version:
            self._own[heard.message.hazard] = heard

    @on
    def assess(self, sample: Sample) -> None:
        if sample.imputed:
            self._detector.fill(sample.values)
            return
        inferences = self._detector.inferences
        assessment = self._detector.step(self.now_s, sample.values)
        self.node.platform.computed(INFERENCE_S * (self._detector.inferences - inferences))
        self.publish(assessment)
        for report in assessment.alerts:
            self._report(report)

    def _report(self, report: Report) -> None:
        last = self._own.get(report.hazard)
        if last and self.now_s < last.sent_s + REFRESH_S:
            return
        if last and self.now_s < last.expires_s:
            episode = last.key
        else:
            episode = max((heard.key + 1 for heard in self._own.values()), default=0)
        self.save()  # It reaches the disk with the report.
        self.share(report, episode)

    def _encoder(self) -> Encoder | None:
        """The configured model, else the shipped one, else none: the rules need no model."""
        for folder in dict.fromkeys([self.settings.config.detection.model, None]):
            try:
                return load_encoder(folder)
            except Exception as error:  # onnxruntime's errors share no base class.
                self.report_fault("model", describe(error))
        return None
