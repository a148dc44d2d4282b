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

Point = tuple[float, float]


def may_have_unheard_listener(
    own_id: NodeId, heard: Set[NodeId], known: Set[NodeId], roster: Mapping[NodeId, Member]
) -> bool:
    """`known` are those that this node or a neighbour hears."""
    if (own := roster.get(own_id)) is None or own.role is not Role.NODE:
        return False
    points = {n: own.place.offset_to(m.place) for n, m in roster.items() if m.role is Role.NODE}
    earshot_m = EARSHOT * max((math.hypot(*points[n]) for n in heard if n in points), default=0.0)
    nearest = sorted(points, key=lambda n: math.hypot(*points[n]))[:NEAREST_MAX]
    around = [points[n] for n in nearest]
    return any(
        not _has_way_round(points[n], around)
        for n in nearest
        if n not in known and math.hypot(*points[n]) <= earshot_m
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
