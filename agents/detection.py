"""Runs the detector on each sample, and reports what it finds to the mesh."""

import logging
import math
from collections.abc import Callable

from msgspec.structs import replace

from tocsin.agents.episodes import Episodes
from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent, describe
from tocsin.comms.answers import place_of
from tocsin.models.calibration import Peaks
from tocsin.models.detector import Detector
from tocsin.models.encoder import Encoder, load_encoder
from tocsin.models.folder import Model
from tocsin.models.novelty import Memory
from tocsin.models.rules import RulesState
from tocsin.runtime import Heard, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Backlog, Hazard, Mode, PowerPlan, Precursor, Report, Sample
from tocsin.runtime.messages.answers import Dismissal, PlannedBurn
from tocsin.runtime.messages.flight import Observation, Seen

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
        self._episodes = Episodes(store.get("next_episode", int) or 0)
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
            self._episodes.note_own(heard, self.now_s)
        elif (
            report.hazard is Hazard.WILDFIRE
            and not report.doubt
            and self._near(place_of(heard), report.hazard)
        ):
            self._primed_until_s = max(self._primed_until_s, heard.expires_s)

    @on
    def note_dismissal(self, dismissal: Heard[Dismissal]) -> None:
        self._episodes.held.add(dismissal, self.now_s)

    @on
    def note_burn(self, burn: Heard[PlannedBurn]) -> None:
        self._episodes.held.add(burn, self.now_s)

    @on
    def witness(self, observation: Observation) -> None:
        if observation.seen is Seen.FIRE:
            self._report(Report(Hazard.WILDFIRE), observation.place)

    @on
    def note_precursor(self, heard: Heard[Precursor]) -> None:
        sea = self._detector.rules.surge
        if sea and heard.origin != self.settings.keys.id and self._near(heard.place, Hazard.SURGE):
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

    def _near(self, place: Place, hazard: Hazard) -> bool:
        here, radius_m = self.whereabouts, self.settings.config.consensus.radius_m(hazard)
        return here is not None and here.distance_m(place) <= radius_m

    def _report(self, report: Report, seen_at: Place | None = None) -> None:
        place = (seen_at if self.is_mobile else None) or self.whereabouts
        if self.is_mobile:
            self.report_fault("report", None if place else "not sent, since its place is unknown")
            report = replace(report, place=place)
        if place and (news := self._episodes.news(report, place, self.now_s)):
            self.node.store.put("next_episode", max(self._episodes.next_key, news[1] + 1))
            self.save()  # Both reach the disk with the report.
            self.share(*news)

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
