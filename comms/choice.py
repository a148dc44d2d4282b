"""Which links to use, by urgency and energy. Alerts always take every terrestrial link."""

import math
from collections.abc import Sequence

from tocsin.comms.lane import Lane
from tocsin.comms.ledger import Entry
from tocsin.comms.links.base import Way
from tocsin.comms.neighbours import HELLO_INTERVAL_S
from tocsin.runtime.messages import NodeId

ALL_TERRESTRIAL_URGENCY = 0.5
SATELLITE_URGENCY = 0.8
TYPICAL_FRAME_BYTES = 80
# An alert has no other way out if no neighbour has been heard for this long since it came.
SILENCE_S = 90.0


def choose(lanes: Sequence[Lane], urgency: float, radio_w: float | None, now_s: float) -> None:
    """Mark the lanes that carry routine records, and divide the radio's power among them.

    In calm that is the cheapest one, and any other that has a neighbour which no cheaper one has.
    """
    reached: set[NodeId] = set()
    has_outlet = False
    for lane in sorted(lanes, key=lambda lane: lane.traits.energy_j(TYPICAL_FRAME_BYTES)):
        peers = lane.neighbourhood.peers.keys()
        if not _is_terrestrial_sender(lane):
            lane.in_use = False
            continue
        needed = not has_outlet or not peers <= reached
        lane.in_use = needed or urgency > ALL_TERRESTRIAL_URGENCY
        if lane.up:
            reached |= peers
            has_outlet |= bool(peers) or lane.traits.way is Way.OUT
    in_use = sum([lane.in_use and lane.up for lane in lanes]) or 1
    for lane in lanes:
        share_w = math.inf if radio_w is None else radio_w / in_use * lane.in_use
        # Never so little that the neighbours forget this node, and stop relaying alerts to it.
        least_w = 2 * lane.traits.energy_j(TYPICAL_FRAME_BYTES) / HELLO_INTERVAL_S
        lane.grant_power(max(share_w, least_w) or math.inf, now_s)


def needs_satellite(lanes: Sequence[Lane], urgency: float, entry: Entry, now_s: float) -> bool:
    if urgency > SATELLITE_URGENCY:
        return True
    others = [lane for lane in lanes if lane.up and _is_terrestrial_sender(lane)]
    if any(lane.traits.way is Way.OUT for lane in others):
        return False
    heard_s = [
        peer.heard_s
        for lane in others
        for node_id, peer in lane.neighbourhood.peers.items()
        if node_id != entry.record.origin
    ]
    if any(lane.traits.all_hear_all and lane.neighbourhood.peers for lane in others):
        return False
    silent = max(heard_s, default=-math.inf) <= entry.received_s
    return silent and (not heard_s or now_s >= entry.received_s + SILENCE_S)


def _is_terrestrial_sender(lane: Lane) -> bool:
    return lane.traits.way is not Way.IN and lane.traits.satellite_frames_per_day is None
