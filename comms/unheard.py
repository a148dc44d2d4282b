"""Guesses from the roster's places who may be listening to a node that cannot hear them.

Such a member is in nobody's list, and cannot ask. But if the hop to it is about the shortest way
to reach it at all, it may well depend on that hop.
"""

import math
from collections.abc import Mapping, Set

from tocsin.comms.roster import Member, Role
from tocsin.runtime.messages import NodeId

EARSHOT = 1.5  # Times the distance to the furthest neighbour.
SHORTER = 0.8  # A way round counts if all its hops are this much shorter.
NEAREST_MAX = 64

type Point = tuple[float, float]


class Surroundings:
    """The nearest fixed members. Only this walks the whole roster, so keep it with the roster."""

    def __init__(self, own_id: NodeId, roster: Mapping[NodeId, Member]) -> None:
        self.roster = roster
        self._own = own = roster.get(own_id)
        fixed = [(n, member.place) for n, member in roster.items() if member.role is Role.NODE]
        points = [(n, own.place.offset_to(at)) for n, at in fixed if own and own.role is Role.NODE]
        self._nearest = dict(sorted(points, key=lambda item: math.hypot(*item[1]))[:NEAREST_MAX])

    def may_have_unheard_listener(self, heard: Set[NodeId], known: Set[NodeId]) -> bool:
        """`known` are those that this node or a neighbour hears."""
        strangers = [point for n, point in self._nearest.items() if n not in known]
        if not (self._own and strangers):
            return False
        members = filter(None, map(self.roster.get, heard))
        points = [self._own.place.offset_to(m.place) for m in members if m.role is Role.NODE]
        earshot_m = EARSHOT * max((math.hypot(*point) for point in points), default=0.0)
        around = list(self._nearest.values())
        return any(
            not _has_way_round(at, around) for at in strangers if math.hypot(*at) <= earshot_m
        )


def _has_way_round(start: Point, points: list[Point]) -> bool:
    hop_m, reached, rest = SHORTER * math.hypot(*start), [start], set(points)
    for point in reached:  # It grows as it is walked.
        if math.hypot(*point) < hop_m:
            return True
        near = [other for other in rest if math.dist(point, other) < hop_m]
        rest.difference_update(near)
        reached += near
    return False
