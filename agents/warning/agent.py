"""Renders warnings at the edge, from the network's verdicts and from operators' orders."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from tocsin.agents.warning.issuer import UPDATE_PAUSE_S, Issued, Issuer
from tocsin.agents.warning.wording import ENGLISH, Wording
from tocsin.runtime import Agent, Heard, Section, on
from tocsin.runtime.devices import Device
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Hazards
from tocsin.runtime.messages.public import Order, PublicWarning
from tocsin.runtime.settings import Problem

FILES_MAX = 1000

log = logging.getLogger(__name__)


class WarningSettings(Section, frozen=True):
    area: str | None = None  # What people call this place. The node's name by default.
    templates: Path | None = None  # An agency's approved wording.
    cap_dir: Path | None = None
    delegated: bool = False  # Whether a confirmed hazard may warn the public with no operator.

    def problems(self) -> Iterator[Problem]:
        try:
            Wording(self.templates)
        except InputError as error:
            yield Problem("templates", str(error), "correct that file")


class Warner(Agent):
    settings: WarningSettings

    def start(self) -> None:
        self._issuer = Issuer(
            sender=f"tocsin-node-{self.node.id}",
            area=self.settings.area or self.node.name,
            wording=Wording(self.settings.templates),
            exercise=any(device.simulated for _, device in self.node.devices(Device)),
            delegated=self.settings.delegated,
            issued=self.node.store.get("warnings", Issued),
            here=self.node.place,
        )
        self._hazards = Hazards(())
        self._timer = self.timer(lambda: self.review(self._hazards))

    @on
    def review(self, hazards: Hazards) -> None:
        self._hazards = hazards
        self._timer.set(self.now_s + UPDATE_PAUSE_S if hazards.verdicts else None)
        self._send(
            self._issuer.from_verdicts(hazards.verdicts, self.now_s, self.node.platform.wall_s())
        )

    @on
    def obey(self, heard: Heard[Order]) -> None:
        if warning := self._issuer.from_order(heard, self.now_s, self.node.platform.wall_s()):
            self._send([warning])

    def _send(self, warnings: Iterable[PublicWarning]) -> None:
        for warning in warnings:
            self.publish(warning)
            self._record(warning)
            if self.settings.cap_dir:
                try:
                    save_cap(warning, self.settings.cap_dir)
                except OSError as error:
                    reason = f"cannot write {error.filename}: {error.strerror}"
                    self.report_fault("warnings", reason)
                else:
                    self.report_fault("warnings", None)
            # Last, so that a power cut repeats a warning rather than loses it.
            self.node.store.put("warnings", self._issuer.issued)
            self.node.sync()

    def _record(self, warning: PublicWarning) -> None:
        order, text = warning.order, warning.short_texts[ENGLISH]
        status = warning.status.lower() if warning.approved else "draft"
        log.warning("%s: public warning, %s: %s", self.node.name, status, text)
        entry = {"hazard": str(order.hazard), "level": f"{status} warning", "reason": text}
        where = {"lat": order.place.lat, "lon": order.place.lon, "identifier": warning.identifier}
        self.node.store.add_alert(self.node.platform.wall_s(), entry | where)


def save_cap(warning: PublicWarning, folder: Path) -> Path:
    """Whole or not at all, since another program may be watching the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{warning.identifier}.part"
    draft.write_bytes(warning.cap)
    for old in sorted(folder.glob("tocsin-*.xml"), key=lambda path: path.stat().st_mtime)[
        :-FILES_MAX
    ]:
        old.unlink()
    return draft.replace(draft.with_suffix(".xml"))
