"""Route choice as a QUBO, under simulated quantum annealing: one destination for each zone."""

import numpy as np

from tocsin.agents.evacuation.nearest import route_the_rest
from tocsin.agents.evacuation.roads import Array, Indexes
from tocsin.agents.evacuation.town import Route, Town
from tocsin.agents.evacuation.traffic import drive
from tocsin.agents.evacuation.zones import choices_of, energy_of, zones_of

READS = 20
READS_DRIVEN = 3


def annealed(town: Town, seed: int = 1) -> list[Route]:
    """To the sampler, a seed of 0 means a random one."""
    import dimod
    from dwave.samplers import PathIntegralAnnealingSampler

    choices, zone = choices_of(town, zones_of(town))
    if not choices:
        return []
    energy, zone = energy_of(town, choices), np.unique(zone, return_inverse=True)[1]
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
        route_the_rest(town, [route for c in chosen for route in choices[c].routes(town)])
        for chosen in best
    ]
    return min(plans, key=lambda routes: drive(town, routes).merit)


def _repair(read: np.ndarray, zone: Indexes, energy: Array) -> Indexes:
    """A read may give a zone no destination, or two. Those zones take their best one."""
    read = read.astype(float)
    for broken in np.flatnonzero(np.bincount(zone, read) != 1):
        options = np.flatnonzero(zone == broken)
        read[options] = 0
        read[options[np.argmin(np.diag(energy)[options] + 2 * energy[options] @ read)]] = 1
    return np.flatnonzero(read)
