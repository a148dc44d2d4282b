"""Runs the detector on each sample, and reports what it finds to the mesh."""

import logging
import math
from collections.abc import Callable

from msgspec.structs import replace

from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent, describe
from tocsin.comms.held import Held, standing_orders
from tocsin.models.calibration import Peaks
from tocsin.models.detector import Detector
from tocsin.models.encoder import Encoder, load_encoder
from tocsin.models.folder import Model
from tocsin.models.novelty import Memory
from tocsin.models.rules import RulesState
from tocsin.runtime import Heard, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Backlog, Hazard, Mode, PowerPlan, Precursor, Report, Sample
from tocsin.runtime.messages.answers import Dismissal, PlannedBurn, burn_window_s

REFRESH_S = Report.lifetime_s * 0.4  # One refresh may be lost before the report lapses.
PRECURSOR_EVERY_S = 3000.0
PATTERNS_SAVED_EVERY_S = 6 * 3600.0  # They are large, and SD cards wear out.
INFERENCE_S = 0.003  # On a Pi Zero 2 W: an assumption.

log = logging.getLogger(__name__)


class Detection(StandardAgent):
    def start(self) -> None:
        store, channels = self.node.store, channels_of(self.node)
        state = store.get("rules", RulesState)
        self._names = [channel.name for channel in channels]
        names, memory, peaks = store.get("patterns", tuple[list[str], Memory, Peaks]) or _NOTHING
        known = names == self._names
        settings, random = self.settings.config.detection, self.node.platform.random
        self.encoder = self._load_encoder()
        self._detector = detector = Detector(
            channels, settings, self.encoder, random, state, peaks if known else None
        )
        if known:
            detector.watch.scorer.recall(memory)
        sea = detector.rules.surge
        last_s = max(detector.rules.wildfire.state.time_s, sea.state.time_s if sea else -math.inf)
        if last_s <= self.node.unknown_gap_at_s:
            detector.rules.lose_track_of_time()
        self._own: dict[Hazard, Heard[Report]] = {}
        self._answers = Held()
        self._primed_until_s = self._precursor_s = -math.inf
        self._patterns_s = self.now_s

    def save(self) -> None:
        self.node.store.put("rules", self._detector.rules.state)
        if self.now_s - self._patterns_s >= PATTERNS_SAVED_EVERY_S:
            self._save_patterns()

    def stop(self) -> None:
        if hasattr(self, "_patterns_s"):
            self._detector.flush()
            self._save_patterns()

    @on
    def follow_plan(self, plan: PowerPlan) -> None:
        try:
            self._detector.switch(plan.mode)
        except InputError as error:
            self.report_fault("model", describe(error))

    @on
    def note_report(self, heard: Heard[Report]) -> None:
        report = heard.message
        if heard.origin == self.settings.keys.id:
            # A report counts as made only once it comes back signed, so none is lost on the way.
            if heard.version >= self._own.get(report.hazard, heard).version:
                self._own[report.hazard] = heard
        elif (
            report.hazard is Hazard.WILDFIRE
            and not report.doubt
            and self._near(heard, report.hazard)
        ):
            self._primed_until_s = max(self._primed_until_s, heard.expires_s)

    @on
    def note_dismissal(self, dismissal: Heard[Dismissal]) -> None:
        self._answers.add(dismissal, self.now_s)

    @on
    def note_burn(self, burn: Heard[PlannedBurn]) -> None:
        self._answers.add(burn, self.now_s)

    @on
    def note_precursor(self, heard: Heard[Precursor]) -> None:
        sea = self._detector.rules.surge
        if sea and heard.origin != self.settings.keys.id and self._near(heard, Hazard.SURGE):
            sea.hear(heard.origin, heard.sent_s, heard.message)

    @on
    def catch_up(self, backlog: Backlog) -> None:
        """What the sentinel saw is history: only the sample that follows it can alert."""
        for time_s, values in backlog.samples:
            if time_s > self._detector.rules.wildfire.state.time_s:
                self._detector.step(time_s, values)

    @on
    def assess(self, sample: Sample) -> None:
        detector, now_s = self._detector, self.now_s
        if sample.imputed:
            detector.fill(sample.values)
            return
        detector.rules.wildfire.primed = now_s < self._primed_until_s
        assessment = detector.step(now_s, sample.values)
        if detector.inferences:
            self.node.platform.computed(INFERENCE_S * detector.inferences)
            detector.inferences = 0
        self.publish(assessment)
        for fault in assessment.faults:
            self.report_fault(f"channel {fault.part}", fault.reason)
        for report in assessment.alerts:
            self._report(report)
        if assessment.anomaly:
            log.info("%s: %s", self.node.name, assessment.anomaly)
        sea = detector.rules.surge
        if sea and sea.precursor and now_s - self._precursor_s >= PRECURSOR_EVERY_S:
            self._precursor_s = now_s
            self.share(sea.precursor)

    def _near(self, heard: Heard[Report] | Heard[Precursor], hazard: Hazard) -> bool:
        distance_m = self.settings.keys.member.place.distance_m(heard.place)
        return distance_m <= self.settings.config.consensus.radius_m(hazard)

    def _report(self, report: Report) -> None:
        self._answers.expire(self.now_s)
        last = self._own.get(report.hazard)
        if last and (self.now_s >= last.expires_s or self._outgrew_dismissal(last, report)):
            last = None
        if report.hazard is Hazard.WILDFIRE:
            report = replace(report, planned=self._keeps_to_a_burn(last))
        if (
            last
            and self.now_s < last.sent_s + REFRESH_S
            and (report.doubt or not last.message.doubt)
            and report.planned == last.message.planned
            and not (report.planned and report.feels_heat and not last.message.feels_heat)
        ):
            return
        episode = last.key if last else max((h.key + 1 for h in self._own.values()), default=0)
        self.save()  # It reaches the disk with the report.
        self.share(report, episode)

    def _outgrew_dismissal(self, last: Heard[Report], report: Report) -> bool:
        """Then it is a new episode: told at once, and not covered again if the smoke thins."""
        outgrown = [
            cover.is_outgrown_by(report)
            for dismissal in self._answers.of(Dismissal)
            for cover in dismissal.message.covers
            if (cover.origin, cover.episode) == (last.origin, last.key)
            and self.now_s < dismissal.expires_s
        ]
        return bool(outgrown) and all(outgrown)

    def _keeps_to_a_burn(self, last: Heard[Report] | None) -> bool | None:
        """Only the witness knows when it sensed what. Earlier smoke is not the burn's."""
        if last and last.message.planned is False:
            return False
        declared = standing_orders(self._answers.of(PlannedBurn))
        burns = [b for b in declared if b.message.includes(self.node.place)]
        windows_s = map(burn_window_s, burns)
        if any(start_s <= self.now_s < end_s for start_s, end_s in windows_s):
            return True
        return False if burns else None

    def _save_patterns(self) -> None:
        watch, self._patterns_s = self._detector.watch, self.now_s
        self.node.store.put("patterns", (self._names, watch.scorer.remember(), watch.peaks))

    def _load_encoder(self) -> Encoder | None:
        """The configured model, else the last good one, else the shipped one, else none."""
        if self.settings.safe_mode:
            return None
        folder, sent = self.settings.config.detection.model, self.settings.model
        kept = self.node.store.get("model", bytes) if folder else None
        loaders: list[Callable[[], Encoder]] = [
            lambda: Encoder(Model.unpack(sent)) if sent else load_encoder(folder)
        ]
        loaders += [lambda: Encoder(Model.unpack(kept))] if kept else []
        for load in (*loaders, load_encoder):
            try:
                encoder = load()
                encoder.student(Mode.NORMAL)
            except InputError as error:
                self.report_fault("model", describe(error))
                continue
            if folder and load is loaders[0] and (packed := encoder.model.pack()) != kept:
                self.node.store.put("model", packed)
            return encoder
        return None


_NOTHING = (None, Memory(0, []), None)
