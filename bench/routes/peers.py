"""Times the peers on the Helsinki problem. It runs in their own environment, without Tocsin."""

import json
import math
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

REPEATS = 5

type Query = Callable[[Any, Any], list[Any]]


def timed(query: Query, pairs: list[Any]) -> tuple[list[float], list[Any]]:
    """Each query's least CPU time in ms over several rounds, and its answer."""
    best_ms, answers = [math.inf] * len(pairs), []
    for _ in range(REPEATS):
        answers = []
        for index, (start, goal) in enumerate(pairs):
            began_s = time.process_time()
            answers.append(query(start, goal))
            best_ms[index] = min(best_ms[index], 1000 * (time.process_time() - began_s))
    return best_ms, answers


def length_m(points: list[Any]) -> float:
    return sum(math.dist(one, other) for one, other in pairwise(points))


def pyvisgraph(obstacles: list[Any]) -> Query:
    from pyvisgraph import Point, VisGraph

    graph = VisGraph()
    graph.build([[Point(*at) for at in ring] for ring in obstacles], status=False)
    return lambda start, goal: [
        (at.x, at.y) for at in graph.shortest_path(Point(*start), Point(*goal))
    ]


def extremitypathfinder(obstacles: list[Any]) -> Query:
    from extremitypathfinder import PolygonEnvironment

    def clockwise(ring: list[Any]) -> list[Any]:
        area = sum(a[0] * b[1] - a[1] * b[0] for a, b in pairwise([*ring, ring[0]]))
        return ring if area < 0 else ring[::-1]

    world, far = PolygonEnvironment(), 1e5
    world.store([(-far, -far), (far, -far), (far, far), (-far, far)], [*map(clockwise, obstacles)])
    return lambda start, goal: world.find_shortest_path(tuple(start), tuple(goal), verify=False)[0]


if __name__ == "__main__":
    problem = json.loads(Path(sys.argv[1]).read_text())
    if sys.argv[2] == "extremitypathfinder":
        sys.modules["numba"] = None  # As it installs by default.
    rings = [ring[:-1] if ring[0] == ring[-1] else ring for ring in problem["obstacles_xy_m"]]
    began_s = time.process_time()
    query = (pyvisgraph if sys.argv[2] == "pyvisgraph" else extremitypathfinder)(rings)
    build_s = time.process_time() - began_s
    query_ms, paths = timed(query, problem["queries_xy_m"])
    print(
        json.dumps({"build_s": build_s, "query_ms": query_ms, "lengths_m": [*map(length_m, paths)]})
    )
