"""Who is within one hop on a link, whom each of them hears, and so who still needs a record."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from tocsin.comms.roster import Member, Role
from tocsin.runtime.messages import NodeId

SILENCE_MAX_S = 3000.0  # Three hellos in a row.
QUALITY_WEIGHT = 0.15
QUALITY_GOOD = 0.6
GAP_MAX = 32  # A longer gap in a counter is a reboot or an absence, not a weak link.
LISTED_MIN = 3
EARSHOT = 1.5  # Times the distance to the furthest neighbour.
GUARDIANS = 3


@dataclass(slots=True)
class Peer:
    heard_s: float
    counter: int
    rssi_dbm: float | None = None
    quality: float = 0.7  # The share of its frames that arrive here.
    hears: frozenset[NodeId] | None = None  # Until it has said, it may hear anybody or nobody.
    digest: int | None = None


class Neighbourhood:
    def __init__(self, own_id: NodeId, all_hear_all: bool) -> None:
        self.peers: dict[NodeId, Peer] = {}
        self.changes = 0
        self._own_id = own_id
        self._all_hear_all = all_hear_all
        self._listed: frozenset[NodeId] = frozenset()
        self._view: _View | None = None
        self._guarding: tuple[object, bool] = (None, False)

    def heard(self, sender: NodeId, counter: int, rssi_dbm: float | None, now_s: float) -> Peer:
        peer = self.peers.get(sender)
        if peer is None:
            peer = self.peers[sender] = Peer(now_s, counter)
            self._changed()
        elif 0 < (gap := counter - peer.counter) <= GAP_MAX:
            peer.quality = peer.quality * (1 - QUALITY_WEIGHT) ** gap + QUALITY_WEIGHT
        peer.heard_s, peer.counter, peer.rssi_dbm = now_s, counter, rssi_dbm
        return peer

    def told(self, peer: Peer, hears: frozenset[NodeId]) -> None:
        if hears != peer.hears:
            peer.hears, self._view = hears, None

    def forget(self, before_s: float, barred: Set[NodeId] = frozenset()) -> None:
        for node_id in [n for n, p in self.peers.items() if p.heard_s < before_s or n in barred]:
            del self.peers[node_id]
            self._changed()

    def listing(self, count_max: int) -> frozenset[NodeId]:
        """Those heard well, for a hello. A node at the edge names the best that it has."""
        if self._all_hear_all:
            return frozenset()
        best = sorted(self.peers, key=lambda n: -self.peers[n].quality)
        good = sum(peer.quality >= QUALITY_GOOD for peer in self.peers.values())
        return frozenset(best[: min(max(good, LISTED_MIN), count_max)])

    def announced(self, listing: frozenset[NodeId]) -> None:
        if listing != self._listed:
            self._listed, self._view = listing, None

    def audience(self) -> frozenset[NodeId]:
        """The neighbours that hear this node."""
        return self._seen().audience

    def missed_by(self, senders: Set[NodeId], audience: frozenset[NodeId]) -> frozenset[NodeId]:
        """Those of `audience` that frames from `senders` probably did not reach."""
        if self._all_hear_all:
            return frozenset()
        listeners = self._seen().listeners
        return audience.difference(senders, *[listeners[s] for s in senders if s in listeners])

    def others_will_reach(self, senders: Set[NodeId], audience: frozenset[NodeId]) -> bool:
        """Whether a chain of better-placed neighbours leads from `senders` to all of `audience`.

        This is the coverage condition of Wu and Dai. Ranks are strict, so no two nodes can each
        leave the job to the other.
        """
        view = self._seen()
        reached = set(senders).union(*[view.listeners[s] for s in senders if s in view.listeners])
        relays = list(view.seniors.keys() & reached)
        for relay in relays:  # It grows as it is walked.
            further = view.seniors[relay] - reached
            reached |= further
            relays += view.seniors.keys() & further
        return audience <= reached

    def guards_the_unheard(self, roster: Mapping[NodeId, Member]) -> bool:
        """Whether a member that nobody around can hear may yet be listening to this node.

        Such a member can neither be counted nor ask, so the few nodes nearest to it always relay.
        """
        view = self._seen()
        if self._guarding[0] != (state := (view.known, len(roster))):
            self._guarding = (state, not self._all_hear_all and self._guards(view.known, roster))
        return self._guarding[1]

    def _guards(self, known: Set[NodeId], roster: Mapping[NodeId, Member]) -> bool:
        places = {n: m.place for n, m in roster.items() if m.role is Role.NODE}
        if (here := places.get(self._own_id)) is None:
            return False
        near = [places[n] for n in self.peers if n in places]
        earshot_m = EARSHOT * max(map(here.distance_m, near), default=0.0)
        others = [places[n] for n in known if n in places and n != self._own_id]
        return any(
            sum(place.distance_m(other) < distance_m for other in others) < GUARDIANS
            for node_id, place in places.items()
            if node_id not in known and (distance_m := here.distance_m(place)) <= earshot_m
        )

    def _seen(self) -> "_View":
        self._view = self._view or _View(self._own_id, self._listed, self.peers)
        return self._view

    def _changed(self) -> None:
        self.changes += 1
        self._view = None


class _View:
    """The two hops around a node, as sets."""

    def __init__(self, own_id: NodeId, listed: Set[NodeId], peers: Mapping[NodeId, Peer]) -> None:
        told = {n: peer.hears for n, peer in peers.items() if peer.hears}
        self.audience = frozenset(n for n in peers if n not in told or own_id in told[n])
        self.listeners: dict[NodeId, set[NodeId]] = {}
        for listener, hears in told.items():
            for speaker in hears:
                self.listeners.setdefault(speaker, set()).add(listener)
        self.known = {own_id, *peers, *self.listeners}
        # Neighbours that outrank this node, each with those that it knows to be its audience.
        self.seniors = {
            n: self.listeners.get(n, set()) & hears
            for n, hears in told.items()
            if (len(hears), n) > (len(listed), own_id)
        }
