"""Who is within one hop on a link, and whom each of them reaches."""

from dataclasses import dataclass

from tocsin.runtime.messages import NodeId

SILENCE_MAX_S = 3000.0  # Three hellos in a row.


@dataclass(slots=True)
class Peer:
    heard_s: float
    rssi_dbm: float | None
    reaches: frozenset[NodeId] = frozenset()


class Neighbourhood:
    def __init__(self, all_hear_all: bool) -> None:
        self.peers: dict[NodeId, Peer] = {}
        self.changes = 0
        self._all_hear_all = all_hear_all

    def heard(self, sender: NodeId, rssi_dbm: float | None, now_s: float) -> Peer:
        peer = self.peers.get(sender)
        if peer is None:
            peer = self.peers[sender] = Peer(now_s, rssi_dbm)
            self.changes += 1
        peer.heard_s, peer.rssi_dbm = now_s, rssi_dbm
        return peer

    def forget_silent(self, now_s: float) -> None:
        for node_id, peer in list(self.peers.items()):
            if now_s - peer.heard_s > SILENCE_MAX_S:
                del self.peers[node_id]
                self.changes += 1

    def missed_by(self, sender: NodeId, audience: set[NodeId]) -> set[NodeId]:
        """Those of `audience` that a frame from `sender` probably did not reach."""
        if self._all_hear_all:
            return set()
        peer = self.peers.get(sender)
        return audience - {sender} - (peer.reaches if peer else frozenset())

    def listing(self, count_max: int) -> frozenset[NodeId]:
        """The strongest neighbours, for a hello."""
        if self._all_hear_all:
            return frozenset()
        by_strength = sorted(self.peers, key=lambda n: -(self.peers[n].rssi_dbm or 0.0))
        return frozenset(by_strength[:count_max])
