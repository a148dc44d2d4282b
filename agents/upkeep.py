"""Vouches for a start that went well, and tries updates out before they are kept."""

import logging
import math

from tocsin.agents.config import STANDARD_AGENTS
from tocsin.agents.standard import StandardAgent
from tocsin.agents.startup import SAFE_MODE_AFTER_STARTS, Startup, Subject, updated
from tocsin.power.budget import ALERT_URGENCY
from tocsin.runtime import on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Assessment, Fault, Mode, Update, Urgency

STARTED_WELL_S = 300.0
SAFE_MODE_S = 6 * 3600.0  # Then it tries a full start once more.
TRIAL_S = 1800.0
TRIAL_SAMPLES = 3
SUBJECTS: tuple[Subject, ...] = ("config", "model")
SAFE_MODE_TOPIC, UPDATE_TOPIC = 1, 2

log = logging.getLogger(__name__)


class Upkeep(StandardAgent):
    def start(self) -> None:
        store = self.node.store
        self._state = state = Startup.load(store)
        self._trying = bool(state.on_trial) and not self.settings.safe_mode
        self._assessed = store.get("trial_samples", int) or 0
        self._began_s = self.now_s
        self._urgent = self._restart_due = False
        self.after(STARTED_WELL_S, self._vouch)
        self.after(0, self._tell)
        if self._trying:
            state.on_trial = {what: min(t, self.now_s) for what, t in state.on_trial.items()}
            self.after(TRIAL_S, self._judge)
            if "model" in state.on_trial:
                self.after(0, self._try_students)
        if self.settings.safe_mode:
            self.after(SAFE_MODE_S, self._restart)

    def save(self) -> None:
        if self._trying:
            self.node.store.put("startup", self._state)
            self.node.store.put("trial_samples", self._assessed)

    def stop(self) -> None:
        self._vouch()

    @on
    def take_update(self, update: Update) -> None:
        """The mesh repeats each update at every start, also one that was rolled back."""
        for subject in SUBJECTS:
            key = f"latest {subject}"
            if update.name == subject and update.version > (self.node.store.get(key, int) or 0):
                self.node.store.put(key, update.version)
                self._offer(subject, update.content)

    def _offer(self, subject: Subject, packed: bytes) -> None:
        """Put an update on trial from the next start, unless it is plainly unusable."""
        try:
            if subject == "config":
                updated(self.settings.config, packed)
            else:
                from tocsin.models.folder import Model

                Model.unpack(packed)
        except InputError as error:
            self._announce(f"{subject} update refused: {error}")
            return
        self._trying = False
        self._state.failed_starts = 0  # It may be the cure for safe mode, so it gets its tries.
        self._state.on_trial[subject] = math.inf
        self.node.store.put(f"trial {subject}", packed)
        self.node.store.put("trial_samples", 0)
        self.node.store.put("startup", self._state)
        self.node.sync()
        self._restart()

    @on
    def follow_urgency(self, urgency: Urgency) -> None:
        self._urgent = urgency.level > ALERT_URGENCY
        if self._restart_due:
            self._restart()

    @on
    def count_sample(self, _: Assessment) -> None:
        if self._trying:
            self._assessed += 1
            self._judge()

    @on
    def watch_faults(self, fault: Fault) -> None:
        essential = fault.part == "model" or fault.part.removeprefix("agent ") in STANDARD_AGENTS
        if self._trying and fault.reason and essential:
            self._end_trial(f"{fault.part}: {fault.reason}")

    def _try_students(self) -> None:
        """Those of the lower modes too, which would otherwise first run in the winter."""
        from tocsin.models.encoder import Encoder
        from tocsin.models.folder import Model

        try:
            encoder = Encoder(Model.unpack(self.settings.model or b""))
            for mode in Mode:
                encoder.student(mode)
        except InputError as error:
            self.watch_faults(Fault("model", str(error)))

    def _judge(self) -> None:
        if not self._trying or self.now_s + 1 < max(self._state.on_trial.values()) + TRIAL_S:
            return
        if self._assessed >= TRIAL_SAMPLES or not self.settings.config.sensors:
            self._end_trial(None)
        elif self.now_s + 1 >= self._began_s + TRIAL_S:  # A node that halts gets more wakes.
            self._end_trial("too few samples were taken")

    def _end_trial(self, failure: str | None) -> None:
        subjects, self._trying = " and ".join(self._state.on_trial), False
        self._state.end_trial(self.node.store, failure)
        self.node.sync()
        if failure:
            self.node.platform.restart()  # Even in an emergency: it is not healthy as it is.
        else:
            log.info("%s: %s update kept", self.node.name, subjects)
            self._announce("")

    def _restart(self) -> None:
        self._restart_due = True
        if not self._urgent:
            self.node.platform.restart()

    def _vouch(self) -> None:
        # From safe mode, one more failure leads straight back to it.
        relapsing = self.settings.safe_mode and not self._state.on_trial
        self._state.failed_starts = (SAFE_MODE_AFTER_STARTS - 1) * relapsing
        self.node.store.put("startup", self._state)
        if not self.settings.safe_mode and self.node.store.get("told_of_safe_mode", bool):
            self.node.store.delete("told_of_safe_mode")
            self.notify(SAFE_MODE_TOPIC, "")
        self.node.sync()

    def _tell(self) -> None:
        if self.settings.safe_mode:
            reason = "after repeated failed starts; it alerts by rules alone. Read its log"
            self.report_fault("safe mode", reason)
            self.node.store.put("told_of_safe_mode", True)
            self.notify(SAFE_MODE_TOPIC, f"in safe mode {reason}")
        if self._state.rolled_back:
            self._announce(self._state.rolled_back)

    def _announce(self, trouble: str) -> None:
        """Only trouble and its end go on the air."""
        if trouble:
            log.warning("%s: %s", self.node.name, trouble)
        if trouble != (self.node.store.get("told_of_update", str) or ""):
            self.node.store.put("told_of_update", trouble)
            self.notify(UPDATE_TOPIC, trouble)
        self._state.rolled_back = ""
        self.node.store.put("startup", self._state)
