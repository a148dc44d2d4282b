"""Temporal A* over corners, levels and the times at which walls open.

A state is reached as early as it can be. When a wall makes the aircraft wait, the take-off is put
off as far as the legs so far allow, since waiting on the ground costs no battery; it hovers for
the rest.
"""

import math
from bisect import bisect
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np
import shapely

from tocsin.agents.drone.routing.conditions import Conditions, bits
from tocsin.agents.drone.routing.graph import FlightGraph, Link, steps_m
from tocsin.agents.drone.routing.legs import followed, place_at
from tocsin.agents.drone.routing.risks import RiskField
from tocsin.agents.drone.zones.schedule import Span, merged

OFF_CRUISE = 1.002  # Makes the cruise height win a tie.
BATTERY_STEP_S = 30.0  # A dearer way to a state is kept if it saves this much flying.
ARRIVED = -1


type Move = tuple[int, float, float, float, int]  # The arguments of `Search._move`.


class State(NamedTuple):
    vertex: int
    height_m: float
    cost_s: float
    time_s: float  # Of arrival.
    airborne_s: float
    slack_s: float  # How much later the take-off could still be.
    hover_s: float  # At the state before.
    before: State | None


class Search:
    def __init__(
        self,
        conditions: Conditions,
        graph: FlightGraph,
        levels_m: list[float],
        risks: RiskField | None,
    ) -> None:
        self._given, self._graph, self._risks = conditions, graph, risks
        self._standing = {level_m: conditions.between(level_m, level_m) for level_m in levels_m}
        self._openings_s = sorted({end for spans in conditions.closed.values() for _, end in spans})
        to_goal_m = steps_m(graph.at, graph.at[graph.goal]).T
        self._left_s: list[float] = [*conditions.pace(*to_goal_m).tolist(), 0.0]  # At least.
        self._queue: list[tuple[float, int, State, Move | None]] = []
        self._order = count()
        # Where only distance counts, a best route is a taut string.
        self._taut = not (conditions.timed or risks or conditions.airspace.terrain)
        self._settled: dict[tuple[int, float, int], State] = {}
        self._shares: dict[tuple[int, int, int], list[Span]] = {}
        self._over_terrain_s: dict[tuple[int, int], float] = {}

    def run(self) -> list[State] | None:
        """The states from the start to the goal, or None if the walls or the battery forbid."""
        given, flight = self._given, self._given.flight
        origin = State(
            self._graph.start, flight.height_m, 0, flight.depart_s, 0, given.delay_max_s, 0, None
        )
        for level_m in self._standing:
            self._climb(origin, level_m, abs(level_m - given.cruise_m))
        while self._queue:
            _, _, state, move = heappop(self._queue)
            if move:
                self._move(state, *move)
            elif state.vertex == ARRIVED:
                return _trail(state)
            elif not self._outdone(state):
                self._settled[self._key(state)] = state
                self._expand(state)
        return None

    def _expand(self, state: State) -> None:
        given, graph, (vertex, height_m) = self._given, self._graph, state[:2]
        if vertex == graph.goal:
            self._arrive(state)
        for level_m in self._standing:
            if level_m != height_m:
                self._climb(state, level_m, abs(level_m - height_m))
        standing, here = self._standing[height_m], graph.inside[vertex]
        links = graph.links(vertex, standing & ~given.timed)
        if self._taut and state.before and state.before.vertex != vertex < graph.start:
            links = graph.wrapping(state.before.vertex, vertex, links)
        takes_s = [given.pace(east_m, north_m) for _, _, east_m, north_m in links]
        if given.airspace.terrain:
            takes_s = [self._following_s(vertex, link[0]) for link in links]
        costs_s = self._with_risks_s(state, links, takes_s) if self._risks and links else takes_s
        dearer = 1.0 if height_m == given.cruise_m else OFF_CRUISE
        queue, order, left_s, so_far_s = self._queue, self._order, self._left_s, state.cost_s
        # Most of these moves never come up, so their walls are looked into only when they do.
        for (to, touched, _, _), leg_s, cost_s in zip(links, takes_s, costs_s, strict=True):
            move = (to, height_m, leg_s, cost_s * dearer, (touched | here) & standing)
            heappush(queue, (so_far_s + cost_s + left_s[to], next(order), state, move))

    def _climb(self, state: State, to_m: float, charged_m: float) -> None:
        rate = self._given.aircraft.climb_m_s
        walls = self._graph.inside[state.vertex] & self._given.between(state.height_m, to_m)
        self._move(
            state, state.vertex, to_m, abs(to_m - state.height_m) / rate, charged_m / rate, walls
        )

    def _arrive(self, state: State) -> None:
        given, rate = self._given, self._given.aircraft.climb_m_s
        to_m = 0.0 if given.flight.land else state.height_m
        walls = self._graph.inside[state.vertex] & given.between(state.height_m, to_m)
        takes_s = given.flight.stay_s + (state.height_m - to_m) / rate
        self._move(
            state, ARRIVED, to_m, takes_s, abs(state.height_m - given.cruise_m) / rate, walls
        )

    def _move(
        self, state: State, to: int, to_m: float, takes_s: float, cost_s: float, walls: int
    ) -> None:
        """Queue the move for each time at which `walls`, the ones that it touches, let it begin."""
        _, _, so_far_s, time_s, airborne_s, slack_s, _, _ = state
        cost_s, airborne_s = cost_s + so_far_s, airborne_s + takes_s
        if not walls:
            self._push(State(to, to_m, cost_s, time_s + takes_s, airborne_s, slack_s, 0.0, state))
        elif not walls & ~self._given.timed and takes_s < math.inf:
            for leave_s, latest_s in self._windows(state, to, takes_s, walls):
                wait_s = leave_s - time_s
                hover_s = max(wait_s - slack_s, 0.0)
                left_s = min(slack_s - wait_s + hover_s, latest_s - leave_s)
                if not hover_s or self._may_hover(state, leave_s - hover_s, leave_s):
                    times = (leave_s + takes_s, airborne_s + hover_s, max(left_s, 0.0), hover_s)
                    self._push(State(to, to_m, cost_s + wait_s, *times, state))

    def _push(self, state: State) -> None:
        left_s = self._left_s[state.vertex]
        if state.airborne_s + left_s <= self._given.airtime_s and not self._outdone(state):
            heappush(self._queue, (state.cost_s + left_s, next(self._order), state, None))

    def _outdone(self, state: State) -> bool:
        """States are settled in order of cost, so a later one must save battery."""
        best = self._settled.get(self._key(state))
        return best is not None and best.airborne_s <= state.airborne_s + BATTERY_STEP_S

    def _key(self, state: State) -> tuple[int, float, int]:
        return state.vertex, state.height_m, bisect(self._openings_s, state.time_s)

    def _windows(self, state: State, to: int, takes_s: float, walls: int) -> Iterator[Span]:
        """The spans of time in which the move may begin."""
        barred = merged(
            (start_s - leave * takes_s, end_s - enter * takes_s)
            for bit in bits(walls)
            for enter, leave in self._inside(state.vertex, to, bit)
            for start_s, end_s in self._given.closed[bit]
        )
        open_s = state.time_s
        for start_s, end_s in (*barred, (math.inf, math.inf)):
            if open_s < start_s:
                yield open_s, start_s
            open_s = max(open_s, end_s)

    def _may_hover(self, state: State, from_s: float, to_s: float) -> bool:
        if state.height_m <= 0:
            return False
        walls = self._graph.inside[state.vertex] & self._given.between(
            state.height_m, state.height_m
        )
        spans = (
            span for bit in bits(walls & self._given.timed) for span in self._given.closed[bit]
        )
        return not any(start_s < to_s and from_s < end_s for start_s, end_s in spans)

    def _inside(self, vertex: int, to: int, bit: int) -> list[Span]:
        """The shares of a move that lie in a wall. Over terrain the speed varies, so all of it."""
        if to in (vertex, ARRIVED) or self._given.airspace.terrain:
            return [(0.0, 1.0)]
        if (vertex, to, bit) not in self._shares:
            ends, shape = self._graph.at[[vertex, to]], self._given.walls[bit].shape
            self._shares[vertex, to, bit] = shares_inside(ends, shape) or [(0.0, 1.0)]
        return self._shares[vertex, to, bit]

    def _following_s(self, vertex: int, to: int) -> float:
        if (vertex, to) not in self._over_terrain_s:
            start, end = (place_at(*self._graph.at[each]) for each in (vertex, to))
            steps = followed(self._given, start, end)
            self._over_terrain_s[vertex, to] = steps[-1][1] if steps else math.inf
        return self._over_terrain_s[vertex, to]

    def _with_risks_s(self, state: State, links: list[Link], takes_s: list[float]) -> list[float]:
        assert self._risks
        at, legs_s = self._graph.at, np.minimum(takes_s, 1e9)
        met = self._risks.met(
            at[state.vertex], at[[link[0] for link in links]], state.time_s, legs_s
        )
        costs_s: list[float] = (
            legs_s + self._given.flight.reroute_cost_s * met.sum(axis=1)
        ).tolist()
        return costs_s


def shares_inside(ends: np.ndarray, shape: shapely.Geometry) -> list[Span]:
    """The stretches of a line that lie in a shape, as shares of its length."""
    step = ends[1] - ends[0]
    parts = shapely.get_parts(shapely.intersection(shapely.linestrings(ends), shape))
    shares = ((shapely.get_coordinates(part) - ends[0]) @ step / (step @ step) for part in parts)
    return [(float(each.min()), float(each.max())) for each in shares if len(each)]


def _trail(state: State | None) -> list[State]:
    states = []
    while state:
        states.append(state)
        state = state.before
    return states[::-1]
