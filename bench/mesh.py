"""Tocsin's gossip beside managed flooding, on the same channel, layouts and traffic."""

import sys
from collections.abc import Iterator
from random import Random

import numpy as np

from bench.common import Figure, data_folder, publish
from bench.meshes.flood import TUNED, Rules, flood
from bench.meshes.ground import ROUGH, Ground, alerts, owed_delays_s, readings
from bench.meshes.nodes import BODY_BYTES, Reading, gossip, heal_s
from tocsin.comms.roster import SIGNATURE_BYTES
from tocsin.runtime.messages import Report

SIZES = (10, 30, 100)
FRESH_LAYOUTS = {10: 3, 30: 3, 100: 2}
ALERTS = {10: 300, 30: 300, 100: 150}
SIGNED_BYTES = BODY_BYTES[Report] + SIGNATURE_BYTES
# Meshtasticator's reach in per cent and transmissions a message, by nodes and hop limit.
MESHTASTICATOR = {
    (10, 3): (96.8, 5.4),
    (10, 7): (98.1, 5.7),
    (30, 3): (81.5, 8.9),
    (30, 7): (92.7, 12.9),
    (100, 3): (45.7, 12.3),
    (100, 7): (81.0, 29.0),
}
SOURCE = "simulation"


def baseline(saved: dict[int, Ground], seed: int) -> Iterator[Figure]:
    gaps = []
    for (nodes, hop_limit), (reach_pct, per_message) in MESHTASTICATOR.items():
        traffic = alerts(range(nodes), 500, seed)
        outcome = flood(saved[nodes], traffic, BODY_BYTES[Report], Rules(hop_limit), seed)
        reached_pct = 100 * np.isfinite(outcome.delays_s).sum() / (500 * (nodes - 1))
        gaps.append((reached_pct - reach_pct, outcome.transmissions / 500 / per_message - 1))
    points, share = np.abs(gaps).max(axis=0)
    yield Figure("flood_reach_gap_points", points, SOURCE, at_most=4)
    yield Figure("flood_transmissions_gap", share, SOURCE, at_most=0.15)


def alert_figures(grounds: list[Ground], seed: int) -> dict[str, float]:
    """Pooled over the layouts."""
    ours, two_way, theirs, totals = [], [], [], np.zeros(5)
    for ground in grounds:
        nodes, connected = len(ground.positions_m), ground.connected()
        traffic = alerts(range(nodes), ALERTS[nodes], seed)
        outcome = gossip(ground, traffic, Report, seed)
        signed, bare = (
            flood(ground, traffic, n, TUNED, seed) for n in (SIGNED_BYTES, BODY_BYTES[Report])
        )
        ours.append(owed_delays_s(outcome, traffic, connected))
        two_way.append(owed_delays_s(outcome, traffic, ground.connected(two_way=True)))
        theirs.append(owed_delays_s(signed, traffic, connected))
        totals += (
            outcome.airtime_s,
            signed.airtime_s,
            bare.airtime_s,
            outcome.cpu_s,
            outcome.transmissions,
        )
    airtime_s, signed_s, bare_s, cpu_s, transmissions = totals
    return {
        "alert_reach": reach(ours),
        "alert_reach_two_way": reach(two_way),
        "flood_reach": reach(theirs),
        "alert_p95_s": p95_s(ours),
        "alert_airtime_vs_flood": signed_s / airtime_s,
        "alert_airtime_vs_unsigned_flood": bare_s / airtime_s,
        "cpu_ms_per_transmission": 1000 * cpu_s / transmissions,
    }


def routine_figures(grounds: list[Ground], seed: int) -> dict[str, float]:
    ours, theirs, airtimes_s = [], [], np.zeros(2)
    for ground in grounds:
        traffic, connected = readings(len(ground.positions_m), 36, seed), ground.connected()
        outcome = gossip(ground, traffic, Reading, seed)
        flooded = flood(ground, traffic, BODY_BYTES[Reading], TUNED, seed)
        ours.append(owed_delays_s(outcome, traffic, connected))
        theirs.append(owed_delays_s(flooded, traffic, connected))
        airtimes_s += (outcome.airtime_s, flooded.airtime_s)
    our_cost, their_cost = airtimes_s / (reach(ours), reach(theirs))
    return {
        "routine_airtime_vs_flood": their_cost / our_cost,
        "routine_p95_s": p95_s(ours),
        "routine_reach": reach(ours),
        "routine_flood_reach": reach(theirs),
    }


def damage_figures(grounds: list[Ground], seed: int) -> dict[str, float]:
    ours, two_way, theirs, heals_s = [], [], [], []
    for number, ground in enumerate(grounds):
        nodes = len(ground.positions_m)
        dead = Random(f"dead {seed} {number}").sample(range(nodes), nodes * 2 // 5)
        traffic = alerts(set(range(nodes)) - set(dead), 20, seed + number)
        outcome, connected = gossip(ground, traffic, Report, seed, dead), ground.connected(dead)
        flooded = flood(ground, traffic, SIGNED_BYTES, TUNED, seed, dead)
        ours.append(owed_delays_s(outcome, traffic, connected))
        two_way.append(owed_delays_s(outcome, traffic, ground.connected(dead, two_way=True)))
        theirs.append(owed_delays_s(flooded, traffic, connected))
        heals_s += [heal_s(ground, seed + 2 * number + sides) for sides in (0, 1)]
    return {
        "reach_after_40pct_loss": reach(ours),
        "reach_after_40pct_loss_two_way": reach(two_way),
        "flood_reach_after_40pct_loss": reach(theirs),
        "partition_agree_max_s": max(heals_s),
        "partition_agree_median_s": float(np.median(heals_s)),
    }


def reach(delays_s: list[np.ndarray]) -> float:
    return float(np.isfinite(np.concatenate(delays_s)).mean())


def p95_s(delays_s: list[np.ndarray]) -> float:
    pooled = np.concatenate(delays_s)
    return float(np.percentile(pooled[np.isfinite(pooled)], 95))


def targets(key: str, nodes: int) -> dict[str, float]:
    anywhere = {
        "alert_reach": {"at_least": 0.995},
        "alert_airtime_vs_flood": {"at_least": 1.3 if nodes == 30 else 1.0},
        "reach_after_40pct_loss": {"at_least": 0.99},
        "partition_agree_max_s": {"at_most": 600},
    }
    at_30 = {
        "alert_p95_s": {"at_most": 30},
        "routine_airtime_vs_flood": {"at_least": 3},
        "routine_p95_s": {"at_most": 360},
        "cpu_ms_per_transmission": {"at_most": 0.3},
    }
    return (anywhere | (at_30 if nodes == 30 else {})).get(key, {})


def measure(seed: int) -> Iterator[Figure]:
    """A key without a suffix is for 30 nodes on the reference channel."""
    saved = {nodes: Ground.saved(data_folder(), nodes) for nodes in SIZES}
    yield from baseline(saved, seed)
    for rough in (False, True):
        for nodes in SIZES:
            print(f"{nodes} nodes{', rough channel' * rough}", file=sys.stderr)
            fresh = [Ground.fresh(nodes, 10 * seed + n) for n in range(FRESH_LAYOUTS[nodes])]
            grounds = [saved[nodes], *fresh]
            if rough:
                grounds = [g.under(ROUGH, seed + n) for n, g in enumerate(grounds[:2])]
            figures = alert_figures(grounds, seed) | damage_figures(grounds, seed)
            if nodes == 30:
                figures |= routine_figures(grounds, seed)
            suffix = f"_{nodes}" * (nodes != 30) + "_rough" * rough
            for key, value in figures.items():
                yield Figure(key + suffix, value, SOURCE, **({} if rough else targets(key, nodes)))


if __name__ == "__main__":
    publish(measure(seed=int(sys.argv[1]) if sys.argv[1:] else 1))
