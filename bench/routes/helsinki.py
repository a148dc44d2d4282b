"""Shortest routes among Helsinki's zones, beside two visibility-graph libraries."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import shapely

from bench.common import ROOT, Figure
from bench.routes import peers
from tocsin.agents.drone.routing import Aircraft, Airspace, Flight, Margins, plan_route
from tocsin.agents.drone.zones import Zone
from tocsin.runtime.geo import Place

# extremitypathfinder pins numpy below 2, so the peers get an environment of their own.
ENVIRONMENT = ROOT / "build" / "route-peers"
PACKAGES = ("pyvisgraph==0.2.1", "tqdm", "extremitypathfinder[numba]==2.7.2")
PEERS = ("pyvisgraph", "extremitypathfinder", "extremitypathfinder_numba")


def figures(data: Path) -> Iterator[Figure]:
    path = data / "air/routing/helsinki_2d.json"
    problem = json.loads(path.read_text())
    theirs = {name: _peer(name, path) for name in PEERS}
    origin = Place(*problem["origin_lat_lon"])
    rings = [[origin.moved(*at) for at in ring] for ring in problem["obstacles_xy_m"]]
    outlines = [shapely.Polygon([(at.lon, at.lat) for at in ring]) for ring in rings]
    zones = [Zone(str(number), outline) for number, outline in enumerate(outlines)]
    aircraft, margins = Aircraft(endurance_min=120), Margins(side_m=0)  # They are grown already.

    began_s = time.process_time()
    airspace = Airspace(zones, margins=margins)
    airspace.prepare((-180, -90, 180, 90))
    build_s = time.process_time() - began_s

    def query(start: Any, goal: Any, airspace: Airspace = airspace) -> Any:
        return plan_route(airspace, aircraft, Flight(origin.moved(*start), origin.moved(*goal), 0))

    pairs = problem["queries_xy_m"]
    query_ms, routes = peers.timed(query, pairs)
    cold_ms, _ = peers.timed(lambda *ends: query(*ends, Airspace(zones, margins=margins)), pairs)
    lengths_m = [peers.length_m([origin.offset_to(at.place) for at in r.waypoints]) for r in routes]
    shortest_m = map(min, *(peer["lengths_m"] for peer in theirs.values()), strict=True)
    longer = max(ours / best for ours, best in zip(lengths_m, shortest_m, strict=True))

    yield Figure("build_s", build_s, "real data")
    yield Figure("query_ms", median(query_ms), "real data")
    yield Figure("query_with_no_build_ms", median(cold_ms), "real data")
    for name, peer in theirs.items():
        yield Figure(f"{name}_build_s", peer["build_s"], "real data")
        yield Figure(f"{name}_query_ms", median(peer["query_ms"]), "real data")
    best_ms = min(median(peer["query_ms"]) for peer in theirs.values())
    yield Figure("speed_vs_best_peer", best_ms / median(query_ms), "real data", at_least=20)
    plain_ms = min(median(theirs[name]["query_ms"]) for name in PEERS if "numba" not in name)
    yield Figure("speed_vs_best_peer_without_numba", plain_ms / median(query_ms), "real data")
    yield Figure("worst_excess_length", longer - 1, "real data", at_most=0.001)


def _peer(name: str, problem: Path) -> Any:
    python, ready = ENVIRONMENT / "bin/python", ENVIRONMENT / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
        ready.touch()
    command = [python, "-I", peers.__file__, problem, name]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
