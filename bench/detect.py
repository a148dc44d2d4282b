"""The detector beside river and stumpy: `detect [PART...]`, of anomaly, probe, surge and fire."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import torch
from sklearn.metrics import average_precision_score

from bench import datasets, fire, peers, probe, surge
from bench.common import Figure, data_folder, publish
from bench.datasets import Series
from tocsin.models.anomaly import DECAY_SAMPLES, AnomalyWatch
from tocsin.models.detector import Detector
from tocsin.models.encoder import Embed, load_encoder
from tocsin.models.folder import Model
from tocsin.models.novelty import NoveltyScorer
from tocsin.models.replay import replay
from tocsin.models.settings import DetectionSettings
from tocsin.models.training.networks import Student
from tocsin.models.training.train import train
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Channel, Mode

REAL = "real data"
TIMED_ROWS = 4000


def log_of(series: Series) -> Log:
    channels = [Channel(f"x{number}") for number in range(series.values.shape[1])]
    return Log(channels, 60.0 * np.arange(len(series.values)), series.values.astype(np.float32))


def auc_pr(sets: list[Series], scores: list[np.ndarray]) -> float:
    pairs = zip(sets, scores, strict=True)
    each = [average_precision_score(s.labels[s.warm_up :], x[s.warm_up :]) for s, x in pairs]
    return float(np.mean(each))


def decayed(scores: np.ndarray) -> np.ndarray:
    """What Tocsin does to its own scores, offered to the peers."""
    ages = np.arange(len(scores)) / DECAY_SAMPLES
    return np.maximum.accumulate(np.log(np.maximum(scores, 1e-12)) + ages) - ages


def untrained(mode: Mode, seed: int) -> Embed:
    torch.manual_seed(seed)
    return probe.embedder(Student(mode))


def quality(name: str, sets: list[Series], target: float) -> list[Figure]:
    def watched(embed: Embed | None) -> float:
        logs = map(log_of, sets)
        scans = (
            AnomalyWatch(g.channels, 1, embed, Random(0)).scan(g.times_s, g.values) for g in logs
        )
        return auc_pr(sets, [np.array(scores) for scores, _ in scans])

    def undecayed(embed: Embed | None) -> float:
        scans = (NoveltyScorer(s.values.shape[1], embed, Random(0)).scan(s.values) for s in sets)
        return auc_pr(sets, [np.concatenate(list(scan)) for scan in scans])

    ours = auc_pr(sets, [replay([log_of(series)])[0].scores for series in sets])
    controls = {"no_encoder": None, "untrained": untrained(Mode.NORMAL, 0)}
    without = {control: watched(embed) for control, embed in controls.items()}
    figures = [
        Figure(f"{name}_auc_pr", ours, REAL, at_least=target),
        Figure(f"{name}_undecayed", undecayed(load_encoder().student()), REAL),
        *(Figure(f"{name}_{control}", value, REAL) for control, value in without.items()),
        *(Figure(f"{name}_{c}_undecayed", undecayed(embed), REAL) for c, embed in controls.items()),
    ]
    if name == "nab":
        figures.append(Figure("encoder_gain", ours - max(without.values()), REAL, at_least=0.03))
    for peer in (peers.half_space_trees, peers.gaussian, peers.stumpi, peers.robust_z):
        scores = [peer(series) for series in sets]
        figures.append(Figure(f"{name}_{peer.__name__}", auc_pr(sets, scores), REAL))
        helped = auc_pr(sets, list(map(decayed, scores)))
        figures.append(Figure(f"{name}_{peer.__name__}_decayed", helped, REAL))
    return figures


def cost(series: Series) -> list[Figure]:
    def cpu_us(work: Callable[[], object]) -> float:
        def once() -> float:
            began_s = time.process_time()
            work()
            return time.process_time() - began_s

        return 1e6 * min(once() for _ in range(3)) / TIMED_ROWS

    def live(mode: Mode) -> None:
        detector = Detector(log.channels, DetectionSettings(), load_encoder(), Random(0), mode=mode)
        for time_s, (value,) in zip(log.times_s.tolist(), log.values.tolist(), strict=True):
            detector.step(time_s, {"x0": value})

    def unbatched() -> None:
        watch = AnomalyWatch(log.channels, 1, load_encoder().student(), Random(0))
        for row, time_s in enumerate(log.times_s.tolist()):
            watch.scan([time_s], log.values[row : row + 1])

    series = series._replace(values=series.values[:TIMED_ROWS])
    log = log_of(series)
    ours_us, trees_us = (
        cpu_us(lambda: replay([log])),
        cpu_us(lambda: peers.half_space_trees(series)),
    )
    return [
        Figure("cpu_vs_halfspacetrees", trees_us / ours_us, "measured", at_least=2),
        Figure("replay_us", ours_us, "measured"),
        Figure("halfspacetrees_us", trees_us, "measured"),
        Figure("stumpi_us", cpu_us(lambda: peers.stumpi(series)), "measured"),
        Figure("live_one_sample_us", cpu_us(unbatched), "measured"),
        *(Figure(f"live_{mode}_us", cpu_us(lambda m=mode: live(m)), "measured") for mode in Mode),
    ]


def anomaly(folder: Path) -> list[Figure]:
    nab, skab = list(datasets.nab(folder / "nab")), list(datasets.skab(folder / "skab"))
    timed = next(series for series in nab if len(series.values) >= TIMED_ROWS)
    return [*cost(timed), *quality("nab", nab, 0.37), *quality("skab", skab, 0.83)]


def probes(folder: Path) -> list[Figure]:
    """The teacher is not shipped, so it is trained again, as `make weights` trains it."""
    embeds = [load_encoder().student(Mode.ULTRA_LOW), probe.embedder(train().teacher)]
    embeds += [untrained(Mode.ULTRA_LOW, seed) for seed in range(3)]
    student, teacher, *chance = (probe.mean_accuracy(folder / "ucr", embed) for embed in embeds)
    kept = (student - np.mean(chance)) / (teacher - np.mean(chance))
    return [
        Figure("probe_accuracy", student, REAL, at_least=0.88),
        Figure("probe_teacher", teacher, REAL),
        Figure("probe_untrained", np.mean(chance), REAL),
        Figure("probe_gain_kept", kept, REAL, at_least=0.9),
        Figure("student_bytes", len(Model.read().graphs[Mode.ULTRA_LOW]), "measured", at_most=8192),
    ]


PARTS = {
    "anomaly": anomaly,
    "probe": probes,
    "surge": surge.figures,
    "fire": lambda _: fire.figures(),
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    publish([f for part in sys.argv[1:] or PARTS for f in PARTS[part](data_folder() / "detect")])
