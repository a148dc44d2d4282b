"""Federated forecasting, with the Camp Fire's stations as nodes that hear their six nearest."""

import numpy as np

from bench.camp_fire import distances_km, read_field
from bench.common import Figure, publish
from bench.frames import frame_bytes
from tocsin.comms.airtime import LoraSettings
from tocsin.comms.budget import FILL_MAX, Tier
from tocsin.models.federated.forecaster import (
    HORIZON_H,
    WEIGHT_COUNT,
    examples_of,
    forecast,
)
from tocsin.models.federated.learner import Examples, Learner
from tocsin.models.federated.network import federate

TRAINING_H = 180
ROUNDS = 72
NEAREST = 6
FIRST_SOLAR_HOUR = 0.0  # 08:00 UTC in California.
SEEDS = range(5)

FIELD = read_field()
COUNT = FIELD.values.shape[1]
EXAMPLES = [examples_of(column[:TRAINING_H], FIRST_SOLAR_HOUR) for column in FIELD.values.T]
HEARS = np.zeros((COUNT, COUNT), bool)
HEARS[np.arange(COUNT)[:, None], np.argsort(distances_km(FIELD))[:, 1 : NEAREST + 1]] = True
NEIGHBOURS = [np.flatnonzero(row).tolist() for row in HEARS | HEARS.T]


def skill(learners: list[Learner], stations: np.ndarray) -> float:
    ours = last_value = 0.0
    for station in stations:
        hourly = FIELD.values[:, station]
        expected = forecast(learners[station].adopted, hourly, FIRST_SOLAR_HOUR)
        truth, made = hourly[TRAINING_H + HORIZON_H :], slice(TRAINING_H, -HORIZON_H)
        ours += np.nansum(np.abs(expected[made] - truth))
        last_value += np.nansum(np.abs(hourly[made] - truth))
    return 1 - ours / last_value


def with_faults(clean: list[Learner], share: float, kind: str, seed: int) -> float:
    """The sound nodes' skill, over what those same nodes reach when nothing goes wrong."""
    random = np.random.default_rng(seed)
    faulty = random.random(COUNT).argsort() < round(share * COUNT)
    lie = (
        random.choice([-127, 127], WEIGHT_COUNT)
        if kind == "wild"
        else -np.round(128 * clean[0].weights)
    )

    def on_air(round_number: int, sender: int, update: bytes) -> bytes | None:
        if kind == "packets":
            return None if random.random() < share else update
        if not faulty[sender]:
            return update
        return None if kind == "dead" else b"\xff" + lie.astype(np.int8).tobytes()

    sound = np.arange(COUNT) if kind == "packets" else np.flatnonzero(~faulty)
    return skill(federate(EXAMPLES, NEIGHBOURS, ROUNDS, on_air), sound) / skill(clean, sound)


def main() -> None:
    sent: list[list[int]] = [[] for _ in range(COUNT)]
    everyone = np.arange(COUNT)

    def count(round_number: int, sender: int, update: bytes) -> bytes:
        sent[sender].append(frame_bytes(update))
        return update

    learners = federate(EXAMPLES, NEIGHBOURS, ROUNDS, count)
    pooled = federate([Examples(*map(np.concatenate, zip(*EXAMPLES, strict=True)))], [[]], ROUNDS)
    busiest = max(sent, key=sum)
    airtime_s = sum(map(LoraSettings().airtime_s, busiest))
    dense_bytes = ROUNDS * frame_bytes(bytes(4 * WEIGHT_COUNT))

    def mean_with(share: float, kind: str) -> float:
        return float(np.mean([with_faults(learners, share, kind, seed) for seed in SEEDS]))

    real = "real data"
    publish(
        [
            Figure("skill", skill(learners, everyone), real, at_least=0.12),
            Figure("local_skill", skill(federate(EXAMPLES, [[]] * COUNT, ROUNDS), everyone), real),
            Figure("pooled_skill", skill(pooled * COUNT, everyone), real),
            Figure("bytes_per_node", sum(busiest), real, at_most=2000),
            Figure("mean_bytes_per_node", float(np.mean(list(map(sum, sent)))), real),
            Figure("bytes_vs_dense", dense_bytes / np.mean(list(map(sum, sent))), real),
            Figure("skill_after_40pct_loss", mean_with(0.4, "dead"), real, at_least=0.95),
            Figure("skill_at_40pct_packet_loss", mean_with(0.4, "packets"), real, at_least=0.95),
            Figure(
                "skill_with_10pct_poisoned",
                min(mean_with(0.1, k) for k in ("wild", "reversed")),
                real,
                at_least=0.85,
            ),
            Figure("lora_1pct_hours", airtime_s / (36 * FILL_MAX[Tier.BULK]), "datasheet"),
        ]
    )


if __name__ == "__main__":
    main()
