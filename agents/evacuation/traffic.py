"""The traffic model that every plan is judged in: one first-in, first-out queue for each link."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tocsin.agents.evacuation.roads import Array, Indexes
from tocsin.agents.evacuation.town import Route, Town

OUT = -1  # In place of a link, at the end of a route.

type Steps = NDArray[np.int32]  # The links of several routes, each closed by `OUT`.


@dataclass(frozen=True)
class Traffic:
    route: Indexes  # These three are by vehicle.
    out_s: Array
    late_on: Indexes  # The first link that it was still on when that became unsafe, or -1.
    load: Indexes  # These two are by link.
    delay_s: Array  # Summed over its vehicles.

    @property
    def safe(self) -> np.ndarray:
        return self.late_on < 0

    @property
    def clearance_s(self) -> float:
        return float(self.out_s[self.safe].max(initial=0.0))

    @property
    def mean_s(self) -> float:
        return float(self.out_s[self.safe].mean()) if self.safe.any() else 0.0

    @property
    def merit(self) -> tuple[int, float]:
        """Lower is better: more people safe, and then out sooner."""
        return -int(self.safe.sum()), self.clearance_s + self.mean_s


def drive(town: Town, routes: Sequence[Route]) -> Traffic:
    """Queues take no room, so a full road does not block the one behind it."""
    route_of = np.repeat(np.arange(len(routes)), [route.vehicles for route in routes])
    paths = [np.array((*route.links, OUT), np.int32) for route in routes]
    order = _upstream_first(_joined(paths), len(town.roads.tail))
    # All journeys end to end: each step is one vehicle on one link.
    link_at = _joined(paths[route] for route in route_of.tolist())
    lasts = np.flatnonzero(link_at == OUT)
    homes = np.array([route.origin for route in routes], np.intp)[route_of]
    queues = _Queues(town, link_at, _departures_s(town, homes).repeat(np.diff(lasts, prepend=-1)))
    for links in order:
        queues.settle(links)

    late = np.flatnonzero(queues.late)
    caught, first = np.unique(lasts.searchsorted(late), return_index=True)
    late_on = np.full(len(lasts), -1)
    late_on[caught] = link_at[late[first]]
    return Traffic(route_of, queues.entered_s[lasts], late_on, queues.load, queues.delay_s)


class _Queues:
    """Works out when each step is entered, given the first of each journey."""

    def __init__(self, town: Town, link_at: Steps, entered_s: Array) -> None:
        count = len(town.roads.tail)
        self.entered_s, self.late = entered_s, np.zeros(len(link_at), bool)
        self._town, self._link_at = town, link_at
        ends = np.bincount(link_at + 1, minlength=count + 1).cumsum()
        self.load, self.delay_s = np.diff(ends), np.zeros(count)
        self._steps_on = np.split(link_at.argsort(kind="stable"), ends)[1:]
        self._stale = np.ones(count + 1, bool)  # The last is for `OUT`.

    def settle(self, links: list[int]) -> None:
        """A time depends only on earlier ones, so going round a loop again must settle it."""
        while self._stale[links].any():
            for link in links:
                if self._stale[link]:
                    self._discharge(link)

    def _discharge(self, link: int) -> None:
        roads, entered_s, steps = self._town.roads, self.entered_s, self._steps_on[link]
        steps = steps[entered_s[steps].argsort(kind="stable")]
        through_s = entered_s[steps] + roads.travel_s[link]
        # Each leaves when it is through, or a headway after the one before.
        less_headways_s = through_s - np.arange(len(steps)) / roads.vehicles_per_s[link]
        waits_s = np.maximum.accumulate(less_headways_s) - less_headways_s
        left_s, onward = through_s + waits_s, steps + 1
        changed = entered_s[onward] != left_s
        moved = onward[changed]
        self._stale[self._link_at[moved]] = True
        self._stale[link], entered_s[onward] = False, left_s
        self.delay_s[link], self.late[steps] = waits_s.sum(), left_s > self._town.unsafe_s[link]


def _departures_s(town: Town, homes: Indexes) -> Array:
    """Numbered by home, so that a household leaves at the same time under every plan."""
    order = np.argsort(homes, kind="stable")
    number = np.empty(len(order), np.intp)
    number[order] = np.arange(len(order)) - np.searchsorted(homes[order], homes[order])
    return town.departure_s(number + (np.cumsum(town.vehicles) - town.vehicles)[homes])


def _joined(paths: Iterable[Steps]) -> Steps:
    return np.concatenate([np.empty(0, np.int32), *paths])


def _upstream_first(link_at: Steps, count: int) -> list[list[int]]:
    """The links in use, one at a time, or together where routes feed each other in a loop."""
    turning = (link_at[:-1] != OUT) & (link_at[1:] != OUT)
    turns = (link_at[:-1][turning], link_at[1:][turning])
    feeds = csr_array((turning[turning], turns), shape=(count, count))
    group = connected_components(feeds, connection="strong")[1]
    members, order, used = defaultdict(list), TopologicalSorter[int](), _farthest_first(link_at)
    for link, number in zip(used.tolist(), group[used].tolist(), strict=True):
        members[number].append(link)
        order.add(number)
    for before, after in group[np.transpose(feeds.nonzero())].tolist():
        if before != after:
            order.add(after, before)
    return [members[number] for number in order.static_order()]


def _farthest_first(link_at: Steps) -> Indexes:
    """The links in use, by the mean number still to drive. In that order a loop settles soonest."""
    lasts, routes = np.flatnonzero(link_at == OUT), np.bincount(link_at + 1)[1:]
    to_go = lasts.repeat(np.diff(lasts, prepend=-1)) - np.arange(len(link_at))
    used = np.flatnonzero(routes)
    return used[np.argsort(-np.bincount(link_at + 1, to_go)[1:][used] / routes[used])]
