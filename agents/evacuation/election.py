"""Which plan holds. Any planner may write the next, and all take the same one, in any order."""

from collections.abc import Iterable

from tocsin.agents.evacuation.zones import ZonePlanner
from tocsin.runtime.messages import Heard
from tocsin.runtime.messages.public import ZonePlan

GAIN_MIN = 0.15  # A new plan must be this much better, so that people are not sent to and fro.
DWELL_S = 300.0
ABSURD = 3.0  # Times the cost of this node's own best: such a plan is not followed at all.


def weigh(
    plans: Iterable[Heard[ZonePlan]], town_id: int, planner: ZonePlanner, now_s: float
) -> tuple[Heard[ZonePlan] | None, ZonePlan | None]:
    """The plan to follow, and a new one to put forward if there should be one."""
    live = [
        heard for heard in plans if heard.message.town_id == town_id and now_s < heard.expires_s
    ]
    newest = max(live, key=lambda heard: (heard.message.generation, -heard.origin), default=None)
    exits, generation = (newest.message.exits, newest.message.generation) if newest else (b"", 0)
    better = planner.improve(exits)
    cost, least = planner.cost(exits), planner.cost(better)
    if newest is None or cost > ABSURD * least:
        return None, ZonePlan(town_id, generation + 1, better)
    age_s = now_s - newest.sent_s
    if least < (1 - GAIN_MIN) * cost and age_s >= DWELL_S:
        return newest, ZonePlan(town_id, generation + 1, better)
    # Renewed by whoever is left, so that it outlives the node that wrote it.
    return newest, ZonePlan(
        town_id, generation + 1, exits
    ) if age_s > ZonePlan.lifetime_s / 2 else None
