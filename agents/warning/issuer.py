"""Who may warn the public, and how later messages relate to earlier ones. No I/O."""

from collections.abc import Iterator, Sequence

import msgspec

from tocsin.agents.warning.cap import Reference, Status, write_cap
from tocsin.agents.warning.wording import Wording
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Level, Verdict
from tocsin.runtime.messages.public import Action, Order, PublicWarning

RADIUS_M = {Hazard.WILDFIRE: 3000, Hazard.SURGE: 50_000}
UPDATE_PAUSE_S = 600.0
MOVED_SHARE = 0.1  # Of the radius.
VALID_S = 3 * 3600.0  # For a warning that the network raised, unless it is renewed.
THREADS_MAX = 64
REFERENCES_MAX = 20


class Thread(msgspec.Struct):
    """One warning and its updates."""

    order: Order
    version: int  # Of the operator's order; 0 if the network raised it.
    issued_s: float  # On the node's timeline.
    messages: list[Reference]

    @property
    def automatic(self) -> bool:
        return not self.version


class Issued(msgspec.Struct):
    """All that must survive a reboot, so that no warning is issued twice."""

    count: int = 0
    threads: dict[str, Thread] = {}


class Issuer:
    def __init__(
        self,
        sender: str,
        area: str,
        wording: Wording,
        exercise: bool,
        delegated: bool,
        issued: Issued | None = None,
        here: Place | None = None,
    ) -> None:
        """`area` names the place around `here`, or with none, every place."""
        self._here = here
        self.issued = issued or Issued()
        self._sender, self._area, self._wording = sender, area, wording
        self._exercise, self._delegated = exercise, delegated

    def from_verdicts(
        self, verdicts: Sequence[Verdict], now_s: float, wall_s: float
    ) -> list[PublicWarning]:
        """A draft, unless the hazard is confirmed and delegated. Going stale cancels nothing."""
        warnings = list(self._withdraw(verdicts, now_s, wall_s))
        for verdict in verdicts:
            if not verdict.notifies or verdict.hazard not in RADIUS_M:
                continue
            confirmed = verdict.level is Level.CONFIRMED
            action = Action.EVACUATE if confirmed else Action.PREPARE
            radius_m = RADIUS_M[verdict.hazard]
            far = self._here and self._here.distance_m(verdict.place) > radius_m
            area = verdict.seen_by[0].name if far else self._area
            order = Order.of(action, verdict.hazard, verdict.place, radius_m, area)
            near = self._threads_near(order, now_s)
            if any(not thread.automatic and not thread.order.exercise for thread in near.values()):
                continue  # An operator has spoken for this place, perhaps to call it off.
            key = next((key for key in near if near[key].automatic), f"auto {self.issued.count}")
            last = near.get(key)
            if last and last.order.action is not action:
                if not confirmed:
                    continue  # Losing a witness must not soften an order to leave.
                del self.issued.threads[key]  # The public never saw that draft.
            elif last:
                moved = last.order.place.distance_m(order.place) > MOVED_SHARE * order.radius_m
                if now_s - last.issued_s < (UPDATE_PAUSE_S if moved else VALID_S / 2):
                    continue
            status: Status = "Actual" if self._delegated and confirmed else "Draft"
            warnings.append(self._issue(key, order, 0, status, now_s, wall_s, VALID_S))
        return warnings

    def from_order(self, heard: Heard[Order], now_s: float, wall_s: float) -> PublicWarning | None:
        """Only an operator's order counts, however much is delegated: one node is not two."""
        key, order = f"order {heard.key}", heard.message
        last = self.issued.threads.get(key)
        if (
            heard.role != "operator"
            or now_s >= heard.expires_s
            or (last and last.version >= heard.version)
        ):
            return None
        return self._issue(
            key, order, heard.version, "Actual", now_s, wall_s, heard.expires_s - now_s
        )

    def _withdraw(
        self, verdicts: Sequence[Verdict], now_s: float, wall_s: float
    ) -> Iterator[PublicWarning]:
        """What the network raised by itself ends once an operator has dismissed its cause."""
        for key, thread in list(self.issued.threads.items()):
            order = thread.order
            near = [
                verdict
                for verdict in verdicts
                if verdict.hazard is order.hazard
                and verdict.place.distance_m(order.place) <= order.radius_m
            ]
            if thread.automatic and near and all(v.level is Level.DISMISSED for v in near):
                if self._delegated and order.action is Action.EVACUATE:
                    ended = msgspec.structs.replace(order, action=Action.CANCEL)
                    yield self._issue(key, ended, 0, "Actual", now_s, wall_s, VALID_S)
                del self.issued.threads[key]

    def _threads_near(self, order: Order, now_s: float) -> dict[str, Thread]:
        return {
            key: thread
            for key, thread in self.issued.threads.items()
            if thread.order.hazard is order.hazard and now_s - thread.issued_s < VALID_S
            if thread.order.place.distance_m(order.place) <= RADIUS_M.get(order.hazard, 0)
        }

    def _issue(
        self,
        key: str,
        order: Order,
        version: int,
        status: Status,
        now_s: float,
        wall_s: float,
        valid_s: float,
    ) -> PublicWarning:
        issued, threads = self.issued, self.issued.threads
        earlier = threads.pop(key).messages if key in threads else []
        exercise, approved, replaced = self._exercise or order.exercise, status == "Actual", []
        if version and not order.exercise:
            # An operator's order takes the place of what the network raised there.
            for other, thread in self._threads_near(order, now_s).items():
                if thread.automatic:
                    del threads[other]
                    replaced.append(other)
                    public = self._delegated and thread.order.action is Action.EVACUATE
                    earlier = earlier + (thread.messages if public else [])
        issued.count += 1
        this = Reference(self._sender, f"{self._sender}-{int(wall_s)}-{issued.count}", wall_s)
        threads[key] = Thread(order, version, now_s, [*earlier, this][-REFERENCES_MAX:])
        while len(threads) > THREADS_MAX:
            del threads[next(iter(threads))]

        status = "Exercise" if exercise else status
        texts = [self._wording.render(order, code, exercise) for code in self._wording.languages]
        cap = write_cap(this, status, order, texts, wall_s + valid_s, earlier)
        short = {text.language: text.short for text in texts}
        return PublicWarning(
            this.identifier, status, order, short, cap, approved, key, (*replaced,)
        )
