"""The traffic model that every plan is judged in: one first-in, first-out queue for each link."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tocsin.agents.evacuation.roads import Array, Indexes, Roads
from tocsin.agents.evacuation.town import Route, Town

OUT = -1  # In place of a link, at the end of a route.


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
    paths = [np.array((*route.links, OUT)) for route in routes]
    # All journeys end to end: each step is one vehicle on one link.
    link_at = np.concatenate([np.empty(0, np.intp), *(paths[n] for n in route_of.tolist())])
    lasts = np.flatnonzero(link_at == OUT)
    homes = np.array([route.origin for route in routes], np.intp)[route_of]
    entered_s = np.repeat(_departures_s(town, homes), np.diff(lasts, prepend=-1))
    load, delay_s = _queue(town.roads, link_at, entered_s)

    late = np.flatnonzero(entered_s[1:] > np.append(town.unsafe_s, np.inf)[link_at[:-1]])
    caught, first = np.unique(lasts.searchsorted(late), return_index=True)
    late_on = np.full(len(lasts), -1)
    late_on[caught] = link_at[late[first]]
    return Traffic(route_of, entered_s[lasts], late_on, load, delay_s)


def _departures_s(town: Town, homes: Indexes) -> Array:
    """Numbered by home, so that a household leaves at the same time under every plan."""
    order = np.argsort(homes, kind="stable")
    number = np.empty(len(order), np.intp)
    number[order] = np.arange(len(order)) - np.searchsorted(homes[order], homes[order])
    return town.departure_s(number + (np.cumsum(town.vehicles) - town.vehicles)[homes])


def _queue(roads: Roads, link_at: Indexes, entered_s: Array) -> tuple[Indexes, Array]:
    """Work out `entered_s` for all but first steps. Returns each link's load and delay."""
    load = np.bincount(link_at + 1, minlength=len(roads.tail) + 1)[1:]
    by_link = np.argsort(link_at, kind="stable")[len(link_at) - load.sum() :]
    ends, delay_s = np.cumsum(load), np.zeros(len(load))
    stale = np.ones(len(load) + 1, bool)  # The last is for `OUT`.

    def discharge(link: int) -> None:
        steps = by_link[ends[link] - load[link] : ends[link]]
        steps = steps[entered_s[steps].argsort(kind="stable")]
        through_s = entered_s[steps] + roads.travel_s[link]
        # Each leaves when it is through, or a headway after the one before.
        headways_s = np.arange(len(steps)) / roads.vehicles_per_s[link]
        alone_s = through_s - headways_s
        waits_s = np.maximum.accumulate(alone_s) - alone_s
        delay_s[link], left_s = waits_s.sum(), through_s + waits_s
        onward = steps + 1
        stale[link_at[onward[entered_s[onward] != left_s]]] = True
        entered_s[onward], stale[link] = left_s, False

    for links in _upstream_first(link_at, _farthest_first(link_at, load), len(load)):
        # A time depends only on earlier ones, so going round a loop again must settle it.
        while stale[links].any():
            for link in links:
                if stale[link]:
                    discharge(link)
    return load, delay_s


def _farthest_first(link_at: Indexes, load: Indexes) -> Indexes:
    """The links in use, by the mean number still to drive. In that order a loop settles soonest."""
    used, lasts = np.flatnonzero(load), np.flatnonzero(link_at == OUT)
    to_go = np.repeat(lasts, np.diff(lasts, prepend=-1)) - np.arange(len(link_at))
    return used[np.argsort(-np.bincount(link_at + 1, to_go)[used + 1] / load[used])]


def _upstream_first(link_at: Indexes, used: Indexes, count: int) -> Iterator[list[int]]:
    """Links one at a time, or together where routes feed each other in a loop."""
    turning = (link_at[:-1] != OUT) & (link_at[1:] != OUT)
    turns = (link_at[:-1][turning], link_at[1:][turning])
    feeds = csr_array((turning[turning], turns), shape=(count, count))
    group = connected_components(feeds, connection="strong")[1]
    members, order = defaultdict(list), TopologicalSorter[int]()
    for link, number in zip(used.tolist(), group[used].tolist(), strict=True):
        members[number].append(link)
        order.add(number)
    for before, after in group[np.transpose(feeds.nonzero())].tolist():
        if before != after:
            order.add(after, before)
    return (members[number] for number in order.static_order())
