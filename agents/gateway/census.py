"""How each node is, from what it says and from its silence. No I/O."""

from collections.abc import Mapping, Set

from tocsin.agents.gateway.board import Board, NodeView
from tocsin.agents.gateway.history import Event
from tocsin.comms.roster import Member, Role
from tocsin.runtime.clock import iso_time
from tocsin.runtime.messages import Heard, Mode, NodeId, Readings
from tocsin.runtime.messages.learning import Estimate
from tocsin.runtime.messages.vitals import Vitals

MISSED_MAX = 3  # Nothing repairs a lost report, so one or two missing say little.
GRACE_S = 20.0
MODES = tuple(mode.value for mode in Mode)


class Census:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._silent_at_s: dict[NodeId, float] = {}

    def enrol(
        self, roster: Mapping[NodeId, Member], revoked: Set[NodeId], first_by_s: float
    ) -> None:
        nodes = self._board.nodes
        for member in roster.values():
            if member.role is Role.NODE and member.id not in nodes:
                self._board.touch(
                    NodeView(member.id, member.name, member.place.lat, member.place.lon)
                )
        for node in nodes.values():
            self._silent_at_s.setdefault(node.id, first_by_s)
            if (gone := node.id in revoked or node.id not in roster) != (node.state == "revoked"):
                node.state = "revoked" if gone else "waiting"
                self._board.touch(node)

    def take_vitals(self, heard: Heard[Vitals], now_s: float, wall_s: float) -> None:
        if not (node := self._board.nodes.get(heard.origin)):
            return
        vitals = heard.message
        self._board.reports_received += 1
        self._silent_at_s[node.id] = now_s + MISSED_MAX * vitals.next_in_s + GRACE_S
        if vitals.faults != node.faults or node.state == "silent":
            kind = "fault" if vitals.faults else "recovered"
            # A late report was sent before the silence that it ends.
            at_s = self._board.wall_s() if node.state == "silent" else wall_s
            self._record(node, kind, vitals.faults or "works again", at_s)
        node.state, node.faults = "fault" if vitals.faults else "ok", vitals.faults
        node.charge_percent, node.hours_left = vitals.charge_percent, vitals.hours_left
        node.mode, node.neighbours = dict(enumerate(MODES)).get(vitals.mode), vitals.neighbours
        node.readings, node.imputed = vitals.measured.by_quantity(), vitals.imputed.by_quantity()
        self._keep(node, wall_s)

    def take_readings(self, heard: Heard[Readings], wall_s: float) -> None:
        """What a neighbour shares anyway, sooner when its smoke changes."""
        if node := self._board.nodes.get(heard.origin):
            node.readings = heard.message.by_quantity()
            node.imputed = {q: v for q, v in node.imputed.items() if q not in node.readings}
            self._keep(node, wall_s)

    def take_estimate(self, estimate: Estimate, wall_s: float) -> None:
        """For a neighbour of the gateway that has fallen silent."""
        if (node := self._board.nodes.get(estimate.node)) and node.state == "silent":
            node.imputed = {estimate.quantity: round(estimate.value, 2)}
            self._board.history.add_reading(wall_s, node.id, {}, node.imputed)
            self._board.touch(node)

    def take_notices(self, notices: Mapping[NodeId, tuple[str, ...]]) -> None:
        for node in self._board.nodes.values():
            if (texts := notices.get(node.id, ())) != node.notices:
                node.notices = texts
                self._board.touch(node)

    def call_roll(self, now_s: float, wall_s: float) -> None:
        for node in self._board.nodes.values():
            if now_s > self._silent_at_s[node.id] and node.state not in ("silent", "revoked"):
                node.state, node.readings, node.imputed = "silent", {}, {}
                # An empty reading breaks the charts' lines.
                self._board.history.add_reading(wall_s, node.id, {}, {})
                self._record(node, "silent", "has fallen silent", wall_s)
                self._board.touch(node)

    def _keep(self, node: NodeView, wall_s: float) -> None:
        node.heard = iso_time(wall_s)
        charge = {} if node.charge_percent is None else {"battery": node.charge_percent}
        self._board.history.add_reading(wall_s, node.id, {**node.readings, **charge}, node.imputed)
        self._board.touch(node)

    def _record(self, node: NodeView, kind: str, text: str, wall_s: float) -> None:
        key = f"{kind} {node.id} {wall_s}"
        self._board.record(Event(key, iso_time(wall_s), kind, node.name, f"{node.name}: {text}"))
