"""Drops replayed frames, without letting a rollback or a forged counter mute a node."""

from collections import deque

from tocsin.comms.counter import Counter
from tocsin.comms.frames import COUNTER_BYTES, Frame
from tocsin.runtime.messages import NodeId

OUTBID_MAX = 1 << 8 * COUNTER_BYTES - 1  # Half the range is kept, so no neighbour can exhaust it.
OUTBID_GAP_S = 20.0  # For each sender, so that replaying a frame cannot keep this node talking.
OUTBID_GAP_MAX_S = 1800.0


class Freshness:
    """One link's counters: this node's own, and the highest heard from each sender."""

    def __init__(self, own_id: NodeId, counter: Counter, marks: dict[NodeId, int]) -> None:
        self.counter = counter
        self.marks = marks
        self._own_id = own_id
        self._outbids: dict[NodeId, None] = {}
        self._told: dict[NodeId, tuple[float, float]] = {}  # Until when to hold off, and the gap.
        self._disowned: deque[int] = deque(maxlen=8)

    @property
    def wishes_to_speak(self) -> bool:
        return bool(self._outbids or self._disowned)

    def is_fresh(self, frame: Frame) -> bool:
        mark = self.marks.get(frame.sender, 0)
        # Only an answer to this very mark can name it, so a disowning frame is no replay.
        return frame.sender != self._own_id and (
            frame.counter > mark or frame.disown == mark >= OUTBID_MAX
        )

    def accept(self, frame: Frame) -> None:
        self.marks[frame.sender] = frame.counter
        if self._told.pop(frame.sender, None):
            self._outbids.pop(frame.sender, None)

    def object_to(self, frame: Frame, now_s: float) -> bool:
        """Tell the sender of a stale frame how far its counter had come, in case it is genuine."""
        until_s, gap_s = self._told.get(frame.sender, (now_s, 0.0))
        if now_s < until_s or frame.sender not in self.marks:
            return False
        if frame.counter == self.marks[frame.sender]:
            return False  # A link may repeat a frame.
        gap_s = min(max(2 * gap_s, OUTBID_GAP_S), OUTBID_GAP_MAX_S)
        self._told[frame.sender] = (now_s + gap_s, gap_s)
        self._outbids[frame.sender] = None
        return True

    def heed(self, frame: Frame) -> bool:
        """Whether a neighbour has just said that it drops this node's frames."""
        if not frame.outbid or frame.outbid[0] != self._own_id:
            return False
        seen = frame.outbid[1]
        if seen < OUTBID_MAX:
            return self.counter.outbid(seen)
        if seen <= self.counter.last:
            return False
        if seen not in self._disowned:
            self._disowned.append(seen)
        return True

    def fill(self, frame: Frame) -> None:
        frame.disown = next(iter(self._disowned), None)
        for node_id in self._outbids:
            frame.outbid = (node_id, self.marks[node_id])
            break

    def sent(self, frame: Frame) -> None:
        if frame.disown is not None:
            self._disowned.popleft()
        if frame.outbid:
            self._outbids.pop(frame.outbid[0], None)
