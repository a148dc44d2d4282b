"""Who is within one hop on a link, whom each of them hears, and so who still needs a record."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from tocsin.comms.roster import Member
from tocsin.comms.unheard import Surroundings
from tocsin.runtime.messages import NodeId

HELLO_INTERVAL_S = 900.0
SILENCE_MAX_S = 3000.0  # Three hellos in a row.
QUALITY_WEIGHT = 0.15
QUALITY_GOOD = 0.6
QUALITY_PROVEN = 0.74  # Heard twice in a row, at least.
GAP_MAX = 32  # A longer gap in a counter is a reboot or an absence, not a weak link.
LISTED_MIN = 3
BEHIND_GATE_MIN = 4


@dataclass(slots=True)
class Peer:
    heard_s: float
    counter: int
    rssi_dbm: float | None = None
    quality: float = 0.7  # The share of its frames that arrive here.
    hears: frozenset[NodeId] | None = None  # Until it has said, it may hear anybody or nobody.
    digest: int | None = None
    passing: bool = False  # A drone: nobody relays for it, or counts on it to relay.

    @property
    def is_proven(self) -> bool:
        return self.quality >= QUALITY_PROVEN and not self.passing


class Neighbourhood:
    def __init__(self, own_id: NodeId, all_hear_all: bool) -> None:
        self.peers: dict[NodeId, Peer] = {}
        self.changes = 0
        self.lost: set[NodeId] = set()  # Once heard well, and since forgotten.
        self._own_id = own_id
        self._all_hear_all = all_hear_all
        self._listed: frozenset[NodeId] = frozenset()
        self._listeners: dict[NodeId, set[NodeId]] = {}  # By speaker: the peers that list it.
        self._view: _View | None = None
        self._around = Surroundings(own_id, {})

    def heard(self, sender: NodeId, counter: int, rssi_dbm: float | None, now_s: float) -> Peer:
        peer = self.peers.get(sender)
        if peer is None:
            peer = self.peers[sender] = Peer(now_s, counter)
            self.lost.discard(sender)
            self._changed()
        elif 0 < (gap := counter - peer.counter) <= GAP_MAX:
            peer.quality = peer.quality * (1 - QUALITY_WEIGHT) ** gap + QUALITY_WEIGHT
        peer.heard_s, peer.counter, peer.rssi_dbm = now_s, counter, rssi_dbm
        return peer

    def told(self, sender: NodeId, hears: frozenset[NodeId]) -> None:
        peer, listeners = self.peers[sender], self._listeners
        if hears == peer.hears:
            return
        before = peer.hears or frozenset()
        for speaker in hears - before:
            listeners.setdefault(speaker, set()).add(sender)
        for speaker in before - hears:
            listeners[speaker].remove(sender)
            if not listeners[speaker]:
                del listeners[speaker]
        peer.hears, self._view = hears, None

    def forget(self, before_s: float, barred: Set[NodeId] = frozenset()) -> None:
        for node_id in [n for n, p in self.peers.items() if p.heard_s < before_s or n in barred]:
            self.told(node_id, frozenset())
            if self.peers.pop(node_id).is_proven and node_id not in barred:
                self.lost.add(node_id)
            self._changed()

    def silent_share(self, since_s: float) -> float:
        """Of the neighbours that used to be heard well."""
        heard_s = [p.heard_s for p in self.peers.values() if p.is_proven]
        silent = len(self.lost) + sum([at_s < since_s for at_s in heard_s])
        return silent / (len(self.lost) + len(heard_s) or 1)

    def listing(self, count_max: int) -> frozenset[NodeId]:
        """Those heard well, for a hello. A node at the edge names the best that it has."""
        if self._all_hear_all:
            return frozenset()
        fixed = {n: peer.quality for n, peer in self.peers.items() if not peer.passing}
        best = sorted(fixed, key=lambda n: -fixed[n])
        good = sum(quality >= QUALITY_GOOD for quality in fixed.values())
        return frozenset(best[: min(max(good, LISTED_MIN), count_max)])

    def announced(self, listing: frozenset[NodeId]) -> None:
        if listing != self._listed:
            self._listed, self._view = listing, None

    def audience(self) -> frozenset[NodeId]:
        """The neighbours that hear this node."""
        return self._seen().audience

    def missed_by(self, sender: NodeId, audience: frozenset[NodeId]) -> frozenset[NodeId]:
        """Those of `audience` that a frame from `sender` probably did not reach."""
        if self._all_hear_all:
            return frozenset()
        return audience.difference((sender,), self._listeners.get(sender, ()))

    def others_will_reach(
        self, senders: Set[NodeId], audience: frozenset[NodeId], heard_since_s: float
    ) -> bool:
        """Whether a chain of better-placed neighbours leads from `senders` to all of `audience`.

        This is the coverage condition of Wu and Dai. Ranks are strict, so no two nodes can each
        leave the job to the other.
        """
        seniors, listeners = self._seen().seniors, self._listeners
        reached = set(senders).union(*[listeners[s] for s in senders if s in listeners])
        relays = list(seniors & reached)
        for relay in relays:  # It grows as it is walked.
            if audience <= reached:
                break
            if (peer := self.peers[relay]).heard_s >= heard_since_s and relay in listeners:
                # A relay counts only for those that it knows to be its audience.
                further = (listeners[relay] - reached).intersection(peer.hears or ())
                reached |= further
                relays += seniors & further
        return audience <= reached

    def gatekeepers(self, audience: frozenset[NodeId]) -> frozenset[NodeId]:
        """Those of `audience` that lead on to several nodes which no other neighbour hears."""
        listeners, peers = self._listeners, self.peers

        def behind(node_id: NodeId) -> int:
            beyond = (peers[node_id].hears or frozenset()) - peers.keys() - {self._own_id}
            return sum([listeners[n] <= audience for n in beyond])

        return frozenset(n for n in audience & peers.keys() if behind(n) >= BEHIND_GATE_MIN)

    def turn_after(self, sender: NodeId) -> int | None:
        """How many neighbours would tell more nodes than this one by relaying `sender`.

        They reckon it from the same lists, so two nodes in earshot seldom take the same turn.
        """
        view, peers = self._seen(), self.peers
        if sender not in view.turns:
            if not (self._listed and sender in peers and (told := peers[sender].hears)):
                return None
            own = (len(self._listed - told), self._own_id)
            rivals = self._listeners.get(sender, ())
            gains = ((len((peers[n].hears or told) - told), n) for n in rivals)
            view.turns[sender] = sum(gain > own for gain in gains)
        return view.turns[sender]

    def guards_the_unheard(self, roster: Mapping[NodeId, Member]) -> bool:
        view = self._seen()
        if view.guards is None:
            if self._around.roster is not roster:
                self._around = Surroundings(self._own_id, roster)
            known = {self._own_id, *view.fixed, *self._listeners}
            view.guards = self._around.may_have_unheard_listener(self.peers.keys(), known)
        return view.guards

    def _seen(self) -> _View:
        self._view = self._view or _View(self._own_id, self._listed, self.peers)
        return self._view

    def _changed(self) -> None:
        self.changes += 1
        self._view = None


class _View:
    """What follows from the neighbours' lists. It lasts until one of them changes."""

    def __init__(self, own_id: NodeId, listed: Set[NodeId], peers: Mapping[NodeId, Peer]) -> None:
        self.fixed = fixed = {n: peer.hears or () for n, peer in peers.items() if not peer.passing}
        self.audience = frozenset([n for n, hears in fixed.items() if not hears or own_id in hears])
        rank = (len(listed), own_id)
        self.seniors = {n for n, hears in fixed.items() if hears and (len(hears), n) > rank}
        self.guards: bool | None = None
        self.turns: dict[NodeId, int] = {}
