"""Route choice as a QUBO, under simulated quantum annealing: one destination for each zone."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from tocsin.agents.evacuation.nearest import route_the_rest
from tocsin.agents.evacuation.roads import Array, Indexes, plane
from tocsin.agents.evacuation.town import Route, Town
from tocsin.agents.evacuation.traffic import drive

ZONES = 40
CHOICES_PER_ZONE = 5
READS = 20
READS_DRIVEN = 3
URGENT_S = 1800.0  # A home that the fire reaches this soon counts double.
LATE_S = 4 * 3600.0  # What it costs to send a vehicle onto a road that will have burnt.
LANGUAGE_S = 600.0  # What it costs to shelter a household where nobody speaks its language.
OVERFLOW_S = 600.0


def annealed(town: Town, seed: int = 0) -> list[Route]:
    import dimod
    from dwave.samplers import PathIntegralAnnealingSampler

    choices, zone = _choices(town, seed)
    if not choices:
        return []
    energy = _energy(town, choices)
    # One weight for all zones would freeze the small ones long before the large.
    swing = (
        np.diag(energy) + 2 * (energy - np.diag(np.diag(energy))) @ (1 / np.bincount(zone))[zone]
    )
    penalty = np.array([1.5 * swing[zone == z].max() + 1 for z in zone])
    one_each = (zone[:, None] == zone) * penalty - 2 * np.diag(penalty)
    model = dimod.BinaryQuadraticModel(energy + one_each, "BINARY")
    sampler = PathIntegralAnnealingSampler()  # type: ignore[no-untyped-call]
    reads = sampler.sample(model, num_reads=READS, seed=seed)

    columns = [reads.variables.index(variable) for variable in range(len(zone))]
    repaired = np.unique(
        [_repair(read[columns], zone, energy) for read in reads.record.sample], axis=0
    )
    # The energy knows no queue that the fire overtakes, so the best few are tried in traffic.
    best = sorted(repaired, key=lambda chosen: energy[np.ix_(chosen, chosen)].sum())[:READS_DRIVEN]
    plans = [
        route_the_rest(town, [route for c in chosen for route in choices[c]]) for chosen in best
    ]
    return max(plans, key=lambda routes: drive(town, routes).safe.sum())


def _choices(town: Town, seed: int) -> tuple[list[list[Route]], Indexes]:
    """For each zone and nearby destination, the routes of its homes; and each choice's zone."""
    homes = np.flatnonzero((town.origin_at >= 0) & (town.vehicles > 0))
    points = plane(town.roads.junctions_m[town.origin_at[homes]])
    if not len(homes):
        return [], homes
    distinct = np.unique(points, axis=0)
    seeds = np.random.default_rng(seed).permutation(distinct)[:ZONES]
    with warnings.catch_warnings(action="ignore"):  # An empty zone does no harm.
        members = kmeans2(points, seeds, minit="matrix")[1]
    trees = [town.roads.quickest(town.cost_s, [at]) for at in town.destination_at.tolist()]
    choices, zones = [], []
    for zone in np.unique(members):
        inside = homes[members == zone].tolist()
        cost_s = np.array([tree.cost[town.origin_at[inside]] for tree in trees])
        reached = np.isfinite(cost_s).sum(axis=1)
        ranked = np.lexsort((np.nan_to_num(cost_s, posinf=0).sum(axis=1), -reached))
        for d in (d for d in ranked[:CHOICES_PER_ZONE].tolist() if reached[d] == reached.max() > 0):
            starts = [
                (o, town.origin_at[o]) for o, s in zip(inside, cost_s[d], strict=True) if s < np.inf
            ]
            choices.append(
                [Route(o, d, trees[d].links_from(at), town.origins[o].vehicles) for o, at in starts]
            )
            zones.append(zone)
    return choices, np.unique(zones, return_inverse=True)[1]


def _energy(town: Town, choices: list[list[Route]]) -> Array:
    """Vehicle-seconds: each choice's own on the diagonal, and off it what two cost together."""
    roads, cost_s = town.roads, town.cost_s
    load = np.zeros((len(choices), len(roads.tail)))
    sheltered = np.zeros((len(choices), len(town.destinations)))
    own = np.zeros(len(choices))
    for choice, routes in enumerate(choices):
        for origin, destination, path, vehicles in routes:
            links, spoken = list(path), town.destinations[destination].languages
            load[choice, links] += vehicles
            sheltered[choice, destination] += vehicles
            urgency = 1 + URGENT_S / max(town.unsafe_s[links[:1]].min(initial=np.inf), URGENT_S)
            late = (np.cumsum(roads.travel_s[links]) > town.unsafe_s[links]).any()
            unheard = bool(spoken) and town.origins[origin].language not in {"", *spoken}
            own[choice] += vehicles * (
                urgency * cost_s[links].sum() + LATE_S * late + LANGUAGE_S * unheard
            )
    # A queue of n vehicles waits n² / 2 headways.
    shared = (load / roads.vehicles_per_s / 2) @ load.T
    # The fuller a shelter, the dearer. What overflows all the same is sent on afterwards.
    per_place = [
        0 if d.capacity is None else OVERFLOW_S / 2 / max(d.capacity, 1) for d in town.destinations
    ]
    return np.asarray(np.diag(own) + shared + (sheltered * per_place) @ sheltered.T)


def _repair(read: np.ndarray, zone: Indexes, energy: Array) -> Indexes:
    """A read may give a zone no destination, or two. Those zones take their best one."""
    read = read.astype(float)
    for broken in np.flatnonzero(np.bincount(zone, read) != 1):
        options = np.flatnonzero(zone == broken)
        read[options] = 0
        read[options[np.argmin(np.diag(energy)[options] + 2 * energy[options] @ read)]] = 1
    return np.flatnonzero(read)
