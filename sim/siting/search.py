"""Choose the sites that see fires soonest, among those whose mesh outlives any one loss."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import compress

import networkx
import numpy as np
from numpy.typing import NDArray

from tocsin.sim.landscape import Landscape, Points
from tocsin.sim.radio import RadioSettings
from tocsin.sim.siting.sightings import HORIZON_S, Seconds, nth_soonest_s

MARGIN_DEVIATIONS = 2.5  # Of shadowing and fading, that a link must have to spare.
STARTS, FAILED_STARTS_MAX = 6, 1000
FULL_EFFORT_NODES = 40  # A larger network gets no more steps than this one.
WARMTH = 0.025  # The annealer's first temperature, as a share of what one node is worth.

type Mask = NDArray[np.bool_]


class Search:
    """Sites are indexes of `points_m`. It minimises the mean time of the first `witnesses`."""

    def __init__(
        self,
        points_m: Points,
        seen_s: Seconds,
        radio: RadioSettings,
        terrain: Landscape,
        witnesses: int,
        seed: int,
    ) -> None:
        self._points_m, self._seen_s, self._witnesses = points_m, seen_s, witnesses
        self._radio, self._terrain = radio, terrain
        self._random = np.random.default_rng(abs(seed))
        self.linked = cache(self._linked)

    def cost_s(self, sites: Sequence[int]) -> float:
        ranks = range(1, self._witnesses + 1)
        return float(np.mean([nth_soonest_s(self._seen_s[list(sites)], n) for n in ranks]))

    def best(self, count: int, sweeps: int, start: Sequence[int] = ()) -> list[int]:
        """Fewer than `count` only if no more can join. A sweep tries to move each node once."""
        grown = [self._grown(list(start), count)] if start else []
        starts = STARTS if count <= FULL_EFFORT_NODES else 1
        alone_s, tried = self._seen_s.sum(axis=1), np.zeros(len(self._points_m), bool)
        for first in np.argsort(alone_s, kind="stable").tolist():
            if (
                sum(len(sites) == count for sites in grown) >= starts
                or len(grown) > FAILED_STARTS_MAX
            ):
                break
            if not tried[first]:
                grown.append(self._grown([first], count))
                tried[grown[-1]] = True
                tried |= self.linked(first) & (len(grown[-1]) == count)
        return self._annealed(min(grown, key=lambda s: (-len(s), self.cost_s(s))), sweeps)

    def mesh(self, sites: Sequence[int]) -> Mask:
        """Which are linked to which, by their places in `sites`."""
        columns = np.array(sites, np.intp)
        links = np.array([self.linked(site)[columns] for site in sites], bool)
        links = np.triu(links.reshape(len(sites), len(sites)))
        return np.asarray(links | links.T)

    def _linked(self, site: int) -> Mask:
        radio, points_m = self._radio, self._points_m
        margin_db = MARGIN_DEVIATIONS * math.hypot(radio.shadowing_db, radio.fading_db)
        needed_dbm = radio.sensitivity_dbm + margin_db
        linked = radio.signal_dbm(points_m[site], points_m) >= needed_dbm
        linked[site] = False
        # Hills only take away, and they are dear to work out.
        over_hills_dbm = radio.signal_dbm(points_m[site], points_m[linked], self._terrain)
        linked[linked] = over_hills_dbm >= needed_dbm
        return linked

    def _joinable(self, sites: list[int], whole: bool = False) -> NDArray[np.intp]:
        """Where one more node would leave no node whose loss splits the mesh.

        `whole` says that there is none now, which spares the search for them.
        """
        blocks = [] if whole else list(networkx.biconnected_components(_skeleton(self.mesh(sites))))
        if len(blocks) > 1:
            memberships = Counter(node for block in blocks for node in block)
            cuts = {node for node, count in memberships.items() if count > 1}
            ends = [block - cuts for block in blocks if len(block & cuts) == 1]
            reached = [np.any([self.linked(sites[n]) for n in end], axis=0) for end in ends]
            allowed = np.all(reached, axis=0)
        else:
            links = np.sum([self.linked(site) for site in sites], axis=0, dtype=np.int16)
            allowed = links >= min(len(sites), 2)
        allowed[sites] = False
        return np.flatnonzero(allowed)

    def _costs_s(self, sites: list[int], options: NDArray[np.intp]) -> NDArray[np.float64]:
        """Less a constant: a newcomer can only push out the last of the witnesses."""
        last_s = nth_soonest_s(self._seen_s[sites], self._witnesses)
        totals_s = np.minimum(self._seen_s[options], last_s).sum(axis=1, dtype=np.int32)
        return np.asarray(totals_s / (len(last_s) * self._witnesses))

    def _grown(self, sites: list[int], count: int) -> list[int]:
        while len(sites) < count:
            if len(options := self._joinable(sites, whole=True)):
                sites.append(int(options[self._costs_s(sites, options).argmin()]))
            elif ear := self._ear(sites, count - len(sites)):
                sites += ear
            else:
                break
        return sites

    def _ear(self, sites: list[int], length_max: int) -> list[int]:
        """A short chain of new sites from one node to another, as round a hill."""
        paths = {site: [site] for site in sites}
        queue = list(sites)
        for site in queue:  # It grows as it is walked.
            for other in np.flatnonzero(self.linked(site)).tolist():
                if other not in paths:
                    paths[other] = [*paths[site], other]
                    queue += [other] * (len(paths[other]) <= length_max + 1)
                elif paths[other][0] != paths[site][0]:
                    ear = paths[site][1:] + paths[other][1:]
                    if 0 < len(ear) <= length_max:
                        return ear
        return []

    def _annealed(self, sites: list[int], sweeps: int) -> list[int]:
        """Lift one node at a time and set it down anywhere, the likelier the better it is there."""
        best, best_s = sites, self.cost_s(sites)
        if len(sites) < 2:
            return sites
        steps = max(sweeps * min(len(sites), FULL_EFFORT_NODES), 2 * len(sites))
        warmest_s = WARMTH * max(HORIZON_S - best_s, 1) / len(sites)
        for temperature_s in np.geomspace(warmest_s, warmest_s / 50, steps):
            lifted, *others = sites
            # If the lifted node's neighbours outlive any one loss, so does all the rest.
            beside = list(compress(others, self.linked(lifted)[others]))
            options = self._joinable(others, networkx.is_biconnected(_skeleton(self.mesh(beside))))
            luck_s = temperature_s * self._random.gumbel(size=len(options))
            sites = [*others, int(options[(self._costs_s(others, options) - luck_s).argmin()])]
            if (cost_s := self.cost_s(sites)) < best_s:
                best, best_s = sites, cost_s
        return best


def _skeleton(links: Mask) -> networkx.Graph:
    """Under two links a node, with the same biconnected parts as all of them.

    It is a breadth-first forest, and another in what that leaves (Cheriyan, Kao and Thurimella).
    """
    skeleton, links = networkx.empty_graph(len(links)), links.copy()
    for _ in range(2):
        unseen, forest = np.ones(len(links), bool), []
        for root in range(len(links)):
            queue, unseen[root] = [root] if unseen[root] else [], False
            for node in queue:  # It grows as it is walked.
                for found in (links[node] & unseen).nonzero()[0].tolist():
                    unseen[found] = links[found, node] = links[node, found] = False
                    forest.append((node, found))
                    queue.append(found)
        skeleton.add_edges_from(forest)
    return skeleton
