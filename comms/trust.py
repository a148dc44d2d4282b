"""Whom a node believes now: the latest roster, less those that an operator has revoked."""

from collections.abc import Iterable, Mapping, Set

from tocsin.comms.keys import Keys, SignedRoster
from tocsin.comms.kinds import Kind
from tocsin.comms.records import Record, is_signed_with
from tocsin.comms.roster import ROOT_ID, Member, Role, roster_serial
from tocsin.comms.wire import RejectedError
from tocsin.runtime.messages import NodeId, Retained

# A node enrolled since this node's roster may already relay, and so spread the new roster.
NEWCOMERS_MAX = 256


class Membership(Retained, frozen=True):
    """The roster that this node goes by. `Revoked` says whom on it to disbelieve."""

    network_id: str
    roster: Mapping[NodeId, Member]


class Trust:
    def __init__(self, keys: Keys) -> None:
        self.roster: Mapping[NodeId, Member] = keys.roster
        self.barred = frozenset(keys.retired)
        self._retired: Set[NodeId] = keys.retired
        self._root = Member(ROOT_ID, "root", Role.ROOT, keys.member.place, keys.root_public_key)

    def adopt(self, roster: SignedRoster) -> bool:
        """Take a roster that the root has signed, unless the present one is as new."""
        if roster.serial <= roster_serial(self.roster, self._retired):
            return False
        self.roster = {member.id: member for member in roster.members}
        self._retired = frozenset(roster.retired)
        return True

    def revoke(self, revocations: Iterable[Record]) -> None:
        """Start afresh from these orders. Only the root can remove an operator."""
        operators = {m.id for m in self.roster.values() if m.role is Role.OPERATOR}
        revoked = {order.key for order in revocations if order.origin in operators}
        self.barred = frozenset(self._retired | (revoked - operators - {ROOT_ID}))

    def member(self, node_id: NodeId) -> Member | None:
        return self._root if node_id == ROOT_ID else self.roster.get(node_id)

    def check_sender(self, sender: NodeId) -> None:
        if sender in self.barred:
            raise RejectedError("revoked")
        if not 0 < sender <= len(self.roster) + len(self._retired) + NEWCOMERS_MAX:
            raise RejectedError("unknown_sender")

    def check_record(self, record: Record, kind: Kind) -> None:
        if record.origin in self.barred:
            raise RejectedError("revoked")
        if (member := self.member(record.origin)) is None:
            raise RejectedError("unknown_origin")
        if not kind.signers:
            genuine = member is not self._root
        else:
            genuine = member.role in kind.signers and is_signed_with(record, member.public_key)
        if not genuine:
            raise RejectedError("forged")
