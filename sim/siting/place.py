"""From a budget of nodes to their sites, judged on fires that did not choose them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count as counter
from typing import Any, NamedTuple, Self

import numpy as np

from tocsin.runtime.blas import one_blas_thread
from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import Site
from tocsin.sim.fuels import WATER
from tocsin.sim.ignitions import Threat
from tocsin.sim.landscape import Points
from tocsin.sim.scenario import Scenario
from tocsin.sim.siting.grids import ranked_grids
from tocsin.sim.siting.search import Search
from tocsin.sim.siting.sightings import HORIZON_S, Seconds, Sightings, nth_soonest_s

NODES_MAX = 300
CANDIDATES_MAX = 30_000
FIRES, FIRES_MAX = 2000, 10_000
FIRES_PER_WIND = 25
HELD_OUT_SHARE = 1 / 4  # On top of those that choose.
BUDGET_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.25, 1.5)  # The points of the curve.
SWEEPS, CURVE_SWEEPS = 60, 12
FIRES_EFFORT = 0.7  # Of the progress bar.


class Score(NamedTuple):
    """Means over fires, in which one that is missed counts as `HORIZON_S`."""

    detection_s: float
    corroboration_s: float  # Until there are witnesses enough to confirm it.
    missed: float

    @classmethod
    def of(cls, seen_s: Seconds, witnesses: int) -> Self:
        first_s, last_s = nth_soonest_s(seen_s, 1), nth_soonest_s(seen_s, witnesses)
        missed = float(np.mean(first_s >= HORIZON_S))
        return cls(round(float(first_s.mean())), round(float(last_s.mean())), round(missed, 3))


class Step(NamedTuple):
    nodes: int
    placed: Score
    grid: Score  # The best of several even grids.


@dataclass(frozen=True)
class Placement:
    sites: list[Site]
    links: list[tuple[int, int]]
    curve: list[Step]
    threat: Threat
    held_out: Sightings
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """Ready to print as JSON."""
        step = next(step for step in self.curve if step.nodes == len(self.sites))
        return {
            "nodes": step.nodes,
            **step.placed._asdict(),
            "grid": step.grid._asdict(),
            "detection_time_vs_grid": round(step.grid.detection_s / step.placed.detection_s, 2),
            "held_out_fires": len(self.held_out.fires_m),
            "sites": [
                {"name": name, "lat": round(at.lat, 6), "lon": round(at.lon, 6)}
                for name, at, _ in self.sites
            ],
            "links": [[self.sites[end].name for end in link] for link in self.links],
            "curve": [
                {"nodes": nodes, **placed._asdict(), "grid": grid._asdict()}
                for nodes, placed, grid in self.curve
            ],
            "notes": self.notes,
        }


@one_blas_thread()
def place_nodes(
    scenario: Scenario,
    budget: int,
    candidates: Sequence[Site] | None = None,
    fires: int = FIRES,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> Placement:
    """With no `candidates`, a node may stand anywhere on land."""
    if not (1 <= budget <= NODES_MAX and 1 <= fires <= FIRES_MAX):
        raise InputError(f"place 1 to {NODES_MAX} nodes, against 1 to {FIRES_MAX:,} fires")
    threat, notes = Threat(scenario), list[str]()
    landscape, witnesses = threat.landscape, scenario.node.consensus.witnesses
    if candidates is not None:
        candidates = _on_map(candidates, threat, notes)
    spare, burnt = max(round(fires * HELD_OUT_SHARE), 1), counter(1)

    def done() -> None:
        progress(FIRES_EFFORT * next(burnt) / (fires + spare))

    winds = max(fires // FIRES_PER_WIND, 10)
    known = Sightings.of(threat, f"{seed} choosing", fires, winds, done)
    held_out = Sightings.of(threat, f"{seed} judging", spare, winds // 2, done)
    points_m = landscape.metres(s.place for s in candidates) if candidates else _land(threat, known)
    search = Search(points_m, known.at(points_m), scenario.radio, landscape, witnesses, seed)

    counts = sorted({max(round(budget * share), min(budget, 3)) for share in BUDGET_SHARES})
    chosen, sites, curve = list[int](), list[int](), dict[int, Step]()
    for number, count in enumerate(counts, start=1):
        sites = search.best(count, SWEEPS if count == budget else CURVE_SWEEPS, sites)
        chosen = sites if count == budget else chosen
        grid_m = ranked_grids(threat, held_out, len(sites))[0][1]
        scores = (Score.of(held_out.at(at_m), witnesses) for at_m in (points_m[sites], grid_m))
        if count <= budget or len(sites) not in curve:
            curve[len(sites)] = Step(len(sites), *scores)
        progress(FIRES_EFFORT + (1 - FIRES_EFFORT) * number / len(counts))

    if len(chosen) < budget:
        fix = "add sites between them, or raise radio.antenna_height_m"
        if len(chosen) < min(budget, len(points_m), 3):
            raise InputError(f"no mesh of these sites stays connected after one loss; {fix}")
        why = f"no more can join a mesh that outlives any one loss; {fix}"
        why = why if len(chosen) < len(points_m) else "there are no more sites"
        notes.append(f"Only {len(chosen)} of {budget} nodes are placed: {why}.")
    chosen = sorted(chosen, key=lambda site: (-points_m[site].imag, points_m[site].real))
    named = [
        candidates[site] if candidates else Site(f"node-{n:02}", landscape.place(points_m[site]))
        for n, site in enumerate(chosen, start=1)
    ]
    links = [(one, other) for one, other in np.argwhere(np.triu(search.mesh(chosen))).tolist()]
    return Placement(named, links, list(curve.values()), threat, held_out, notes)


def _on_map(candidates: Sequence[Site], threat: Threat, notes: list[str]) -> list[Site]:
    if len(candidates) > CANDIDATES_MAX:
        raise InputError(f"over {CANDIDATES_MAX:,} candidate sites; thin them out")
    landscape = threat.landscape
    kept = [s for s in candidates if landscape.cell(*landscape.origin.offset_to(s.place))]
    if not kept:
        raise InputError("no candidate site is on the map; check their lat and lon")
    if len(kept) < len(candidates):
        notes.append(f"{len(candidates) - len(kept)} candidate sites are off the map.")
    return kept


def _land(threat: Threat, sightings: Sightings) -> Points:
    landscape, lattice_m = threat.landscape, sightings.lattice_m
    fuel = [landscape.fuel[landscape.cell(at_m.real, at_m.imag)] for at_m in lattice_m.tolist()]
    return lattice_m[~np.isin(fuel, (0, WATER))]
