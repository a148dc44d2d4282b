"""Evacuation as a flow: in a given time, each link can carry only so many vehicles."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from tocsin.agents.evacuation.roads import Indexes
from tocsin.agents.evacuation.town import Town

TOLERANCE_S = 5.0
HORIZON_MAX_S = 30 * 86_400.0
# On a large road network, these take a third of the time that the defaults do.
SIMPLEX = {"presolve": False, "simplex_dual_edge_weight_strategy": "devex"}


class FlowNetwork:
    """Arcs are the links, then source to each origin, then each destination to the sink."""

    def __init__(self, town: Town) -> None:
        self._town, roads = town, town.roads
        self.homes = np.flatnonzero((town.origin_at >= 0) & (town.vehicles > 0))
        starts, exits = town.origin_at[self.homes], town.destination_at
        self._source, self._sink = len(roads.junctions_m), len(roads.junctions_m) + 1
        self.tail = np.concatenate([roads.tail, np.full(len(starts), self._source), exits])
        self.head = np.concatenate([roads.head, starts, np.full(len(exits), self._sink)])
        self._ends = np.concatenate([town.vehicles[self.homes], town.room])
        # No vehicle leaves a link before the first can get there, nor so late that it cannot
        # reach an exit in time.
        open_s = np.where(town.unsafe_s > 0, roads.travel_s, np.inf)
        first_s = roads.quickest(open_s, starts.tolist() or [0], inward=False).cost[roads.tail]
        self._first_s = first_s + open_s + min(town.departures[0])
        self._onward_s = roads.quickest(open_s, exits.tolist()).cost[roads.head]
        self.link_limit = np.full(len(roads.tail), town.vehicles.sum())

    def capacities(self, horizon_s: float) -> Indexes:
        town = self._town
        window_s = np.minimum(horizon_s - self._onward_s, town.unsafe_s) - self._first_s
        fitting = np.where(
            window_s >= 0, np.maximum(window_s, 0) * town.roads.vehicles_per_s + 1, 0
        )
        return np.concatenate([np.minimum(fitting, self.link_limit).astype(np.intp), self._ends])

    def most_within(self, horizon_s: float = HORIZON_MAX_S) -> int:
        """No plan gets more vehicles out by then."""
        return self._across(self._bottleneck(horizon_s), horizon_s)

    def soonest_s(self, vehicles: int) -> tuple[float, float]:
        """Two close times: no plan gets so many out by the first; a flow does by the second."""
        low_s, high_s = 0.0, 0.0
        # Allow the worst bottleneck the time that it needs, until no other is worse.
        while high_s < HORIZON_MAX_S:
            cut = self._bottleneck(high_s)
            if self._across(cut, high_s) >= vehicles:
                break
            low_s, high_s = self._soonest_across_s(cut, vehicles)
        return low_s, high_s

    def cheapest(self, horizon_s: float, vehicles: int) -> Indexes:
        """The flow of so many vehicles that drives least. Whole capacities give a whole flow."""
        capacities = self.capacities(horizon_s)
        arcs = np.flatnonzero(capacities)
        cost = np.concatenate([self._town.cost_s, np.zeros(len(self._ends))])[arcs]
        columns, signs = np.tile(np.arange(len(arcs)), 2), np.repeat([1.0, -1.0], len(arcs))
        ends = np.concatenate([self.head[arcs], self.tail[arcs]])
        balance = csr_array((signs, (ends, columns)), (self._sink + 1, len(arcs)))
        gain = np.zeros(self._sink + 1)
        gain[[self._source, self._sink]] = -vehicles, vehicles
        bounds = np.column_stack([np.zeros(len(arcs)), capacities[arcs]])
        flow = np.zeros(len(capacities), np.intp)
        solved = linprog(
            cost, A_eq=balance, b_eq=gain, bounds=bounds, method="highs-ds", options=SIMPLEX
        )
        flow[arcs] = np.round(solved.x)
        return flow

    def _bottleneck(self, horizon_s: float) -> Indexes:
        """The arcs of a minimum cut."""
        capacities, size = self.capacities(horizon_s).astype(np.int32), self._sink + 1
        graph = csr_array((capacities, (self.tail, self.head)), (size, size))
        spare = graph - maximum_flow(graph, self._source, self._sink).flow
        behind = np.zeros(size, bool)
        behind[breadth_first_order(spare > 0, self._source, return_predecessors=False)] = True
        return np.flatnonzero(behind[self.tail] & ~behind[self.head])

    def _across(self, cut: Indexes, horizon_s: float) -> int:
        return int(self.capacities(horizon_s)[cut].sum())

    def _soonest_across_s(self, cut: Indexes, vehicles: int) -> tuple[float, float]:
        low_s, high_s = 0.0, 600.0
        while high_s < HORIZON_MAX_S and self._across(cut, high_s) < vehicles:
            low_s, high_s = high_s, min(high_s * 4, HORIZON_MAX_S)
        while high_s - low_s > TOLERANCE_S:
            middle_s = (low_s + high_s) / 2
            enough = self._across(cut, middle_s) >= vehicles
            low_s, high_s = (low_s, middle_s) if enough else (middle_s, high_s)
        return low_s, high_s
