"""The town's roads, cars and people, for the report's page."""

from bisect import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from tocsin.sim.exodus import Exodus
from tocsin.sim.film import Shot
from tocsin.sim.world import World

QUEUE_MIN = 3


def traffic_data(exodus: Exodus, world: World, shots: Sequence[Shot]) -> dict[str, Any]:
    roads, landscape = exodus.town.roads, world.landscape
    shift_m = complex(*landscape.origin.offset_to(roads.origin))
    shapes = {
        link: "M" + "L".join(f"{at.real:.0f} {-at.imag:.0f}" for at in shape_m + shift_m)
        for link, shape_m in enumerate(roads.shapes_m)
        if abs(shape_m[0] + shift_m) < landscape.size_m
    }
    looks_s, times_s = [look[0] for look in exodus.traffic], [shot.time_s for shot in shots]
    cars = []
    for time_s in times_s:
        look = bisect(looks_s, time_s)
        _, moving, waiting = exodus.traffic[look - 1] if look else (0.0, {}, {})
        cars.append([list(moving), [link for link, count in waiting.items() if count >= QUEUE_MIN]])

    def share_by(moments_s: np.ndarray) -> list[float]:
        counts = np.searchsorted(np.sort(moments_s), times_s, "right")
        return list(np.round(100 * counts / max(len(moments_s), 1), 1).tolist())

    summary = exodus.summary()
    for number, group in enumerate(summary["groups"]):
        own = exodus.group_of == number
        group |= {"warned": share_by(exodus.warned_s[own]), "outBy": share_by(exodus.out_s[own])}
    return {**summary, "shapes": shapes, "cars": cars}
