"""The delay forecast, learnt together by counters on a town's busiest roads, and crisis flow."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import batched
from random import Random

import numpy as np

from bench.common import Figure, data_folder, publish
from bench.frames import frame_bytes
from bench.traffic import Counted, busiest_links, daily, drive
from tocsin.agents.evacuation.agent import PlannerSettings, load_town
from tocsin.agents.evacuation.roads import Array, Indexes, Roads
from tocsin.agents.evacuation.town import Town
from tocsin.models.encoder import load_encoder
from tocsin.models.federated.delay import DELAY, HORIZON_MIN, Minute, Segment
from tocsin.models.federated.learner import EXAMPLES_MIN, Examples, Learner, Recipe
from tocsin.models.federated.network import federate
from tocsin.models.flow import FlowWatch

TOWNS = {
    "roxborough": ("roads.osm.pbf", "households.csv"),
    "paradise": ("roads_2018-11-07.graphml", "origins.csv"),
}
SEGMENTS = 24
NEAREST = 4
RUNS, TRAINING_RUNS = 6, 2
BATCHES = 5  # One alone can put any of the methods first.
ROUNDS = 24
DENSE_ROUNDS_MAX = 72
LOCAL_STEPS = (1, 3, 10, 30)
MISSED_MAX = 0.02  # Each counter misses its own share of cars, up to this.
CONVERGED = 1.02  # Of the training loss that the last round reaches.
DENSE = Recipe(DELAY.weight_count)
SOURCE = "real roads, simulated traffic"

type Watched = tuple[list[Minute], Array]  # With the true delays.


def watch_road(roads: Roads, link: int, place: int, runs: list[Counted]) -> list[Watched]:
    """What one node makes of each run, once its counters have seen two ordinary days."""
    random, per_s = np.random.default_rng(place), roads.vehicles_per_s[link]
    seen = 1 - random.uniform(0, MISSED_MAX, 2)

    def count(segment: Segment, entered: Array, left: Array) -> list[Minute]:
        counts = random.binomial(np.column_stack([entered, left]).astype(int), seen)
        return [segment.step(*minute) for minute in counts.tolist()]

    settled, calm = Segment(roads.travel_s[link], 3600 * per_s), daily(per_s, 2 * 1440, random)
    count(settled, calm, calm)
    return [
        (count(deepcopy(settled), run.entered[:, place], run.left[:, place]), run.delay_s[:, place])
        for run in runs
    ]


class Trial:
    def __init__(self, roads: Roads, links: Indexes, watched: list[list[Watched]]) -> None:
        self.examples = [
            Examples.of([m.example for run, _ in runs[:TRAINING_RUNS] for m in run if m.example])
            for runs in watched
        ]
        self.tests = [
            [
                (minute, truth_s)
                for run, truths_s in runs[TRAINING_RUNS:]
                for minute, truth_s in zip(run, truths_s[HORIZON_MIN:], strict=False)
                if not np.isnan(truth_s)
            ]
            for runs in watched
        ]
        self.taught = [each for each in self.examples if len(each.change) >= EXAMPLES_MIN]
        at_m = roads.junctions_m[roads.head[links]]
        apart_m = np.abs(at_m[:, None] - at_m) + np.diag(np.full(len(links), np.inf))
        hears = apart_m.argsort().argsort() < NEAREST
        self.neighbours = [np.flatnonzero(row).tolist() for row in hears | hears.T]

    def error_s(self, weights: Sequence[Array]) -> float:
        pairs = zip(self.tests, weights, strict=True)
        return float(np.mean([abs(m.forecast_s(w) - s) for test, w in pairs for m, s in test]))

    def sparse(self, recipe: Recipe = DELAY) -> tuple[list[Learner], float]:
        """The learners, and the bytes that each sent on average."""
        sent = []

        def count(round_number: int, sender: int, update: bytes) -> bytes:
            sent.append(frame_bytes(update))
            return update

        learners = federate(self.examples, self.neighbours, ROUNDS, count, recipe)
        return learners, sum(sent) / len(learners)

    def alone(self) -> list[Array]:
        nobody: list[list[int]] = [[] for _ in self.examples]
        return [each.adopted for each in federate(self.examples, nobody, ROUNDS, recipe=DENSE)]

    def fedavg(self, local_steps: int) -> list[Array]:
        """Each round's weights, with the same kind of local step, averaged by a server."""
        learners = [Learner(DENSE._replace(steps=local_steps)) for _ in self.taught]
        sizes, history = [len(e.change) for e in self.taught], [np.zeros(DENSE.weight_count)]
        for _ in range(DENSE_ROUNDS_MAX):
            for learner, examples in zip(learners, self.taught, strict=True):
                learner.weights = history[-1]
                learner.train(examples)
            history.append(np.average([e.weights for e in learners], axis=0, weights=sizes))
        return history[1:]

    def measure(self) -> dict[str, float]:
        learners, sent_bytes = self.sparse()
        pooled = Examples(*map(np.concatenate, zip(*self.taught, strict=True)))
        stopped = []
        for history in map(self.fedavg, LOCAL_STEPS):
            losses = np.array(list(map(pooled.loss, history)))
            last = int((losses <= CONVERGED * losses[-1]).argmax())
            stopped.append((last + 1, history[last]))
        rounds, dense = min(stopped, key=lambda each: each[0])
        # Only the nodes with something to teach upload, and the downloads are free.
        round_bytes = frame_bytes(bytes(4 * DENSE.weight_count)) * len(self.taught) / SEGMENTS
        shared = [
            (each.mask & learners[other].mask).sum() / each.mask.sum()
            for each, others in zip(learners, self.neighbours, strict=True)
            for other in others
        ]
        return {
            "error_s": self.error_s([each.adopted for each in learners]),
            "last_value_error_s": self.error_s([0 * dense] * SEGMENTS),
            "local_error_s": self.error_s(self.alone()),
            "dense_error_s": self.error_s([dense] * SEGMENTS),
            "bytes": sent_bytes,
            "dense_rounds": rounds,
            "dense_bytes": rounds * round_bytes,
            "one_step_dense_bytes": stopped[0][0] * round_bytes,
            "mask_shared": float(np.mean(shared)),
        }


def forecast_figures(town: Town, links: Indexes, runs: list[Counted]) -> list[Figure]:
    """Within each batch, each pair of runs takes its turn as the training data."""
    trials = []
    for batch in map(list, batched(runs, RUNS, strict=True)):
        watched = [watch_road(town.roads, link, place, batch) for place, link in enumerate(links)]
        for turn in range(0, RUNS, TRAINING_RUNS):
            rotated = [each[turn:] + each[:turn] for each in watched]
            trials.append(Trial(town.roads, links, rotated).measure())
    mean = {key: float(np.mean([trial[key] for trial in trials])) for key in trials[0]}
    return [
        *(Figure(key, value, SOURCE) for key, value in mean.items()),
        Figure("error_vs_local", mean["error_s"] / mean["local_error_s"], SOURCE, at_most=1),
        Figure("error_vs_dense", mean["error_s"] / mean["dense_error_s"], SOURCE, at_most=1.02),
        Figure("bytes_vs_dense", mean["dense_bytes"] / mean["bytes"], SOURCE, at_least=14),
    ]


def crisis_figures(town: Town, links: Indexes, runs: list[Counted]) -> list[Figure]:
    """Each road has a week of two rush hours a day, and then an evacuation at any hour."""
    random, noticed, false = np.random.default_rng(0), [], []
    for place, link in enumerate(links):
        watch, run = FlowWatch(load_encoder().student(), Random(place)), runs[place % len(runs)]
        calm = 7 * 1440 + int(random.integers(1440))
        entered = daily(town.roads.vehicles_per_s[link], calm + len(run.entered), random)
        left = entered.copy()
        entered[calm:] += run.entered[:, place]
        left[calm:] += run.left[:, place]
        crisis = list(map(watch.step, 60.0 * np.arange(len(left)), entered, left, strict=True))
        noticed.append(any(crisis[calm:]))
        false.append(np.mean(crisis[2 * 1440 : calm]))
    return [
        Figure("crises_noticed", float(np.mean(noticed)), SOURCE),
        Figure("calm_time_called_crisis", float(np.mean(false)), SOURCE),
    ]


def figures() -> list[Figure]:
    found = []
    for name, (roads, origins) in TOWNS.items():
        folder = data_folder() / "evac" / name
        town = load_town(PlannerSettings(folder / roads, folder / origins, folder / "exits.csv"))[0]
        links = busiest_links(town, SEGMENTS)
        runs = [drive(town, links, seed) for seed in range(BATCHES * RUNS)]
        for figure in (*forecast_figures(town, links, runs), *crisis_figures(town, links, runs)):
            found.append(figure._replace(key=f"{name}_{figure.key}"))
    worst = min(figure.value for figure in found if figure.key.endswith("bytes_vs_dense"))
    return [*found, Figure("bytes_vs_dense", worst, SOURCE, at_least=14)]


def main() -> None:
    publish(figures())


if __name__ == "__main__":
    main()
