"""How much a frozen encoder knows: a ridge classifier on its pooled embeddings of the UCR sets."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.datasets import ucr
from tocsin.models.encoder import Embed
from tocsin.models.windows import HISTORY, shapes, sketch

SHORTEST = 64
STRIDE = 4


def embedder(network: torch.nn.Module) -> Embed:
    return torch.no_grad()(lambda windows: network(torch.from_numpy(windows)).numpy())


def accuracies(folder: Path, embed: Embed) -> dict[str, float]:
    """On each set's own split. Only the embedding is used, without level or spread."""
    found = {}
    for path in sorted(folder.glob("*_TRAIN.ts.gz")):
        test_path = path.with_name(path.name.replace("TRAIN", "TEST"))
        probe = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        probe.fit(*_features(path, embed))
        found[path.name.partition("_")[0]] = probe.score(*_features(test_path, embed))
    return found


def mean_accuracy(folder: Path, embed: Embed) -> float:
    return float(np.mean(list(accuracies(folder, embed).values())))


def _features(path: Path, embed: Embed) -> tuple[np.ndarray, list[str]]:
    cases, classes = _sketches(path)
    rows = []
    for sketches in cases:
        flat = sketches.reshape(-1, sketches.shape[2])
        embeddings = shapes(flat, embed)[0].reshape(len(sketches), -1)
        rows.append(np.concatenate([embeddings.mean(0), embeddings.max(0)]))
    return np.array(rows), classes


@cache
def _sketches(path: Path) -> tuple[list[np.ndarray], list[str]]:
    cases, classes = ucr(path)
    found = []
    for case in cases:
        places = np.linspace(0, len(case) - 1, max(len(case), SHORTEST))
        case = np.column_stack([np.interp(places, range(len(case)), c) for c in case.T])
        padded = np.pad(case.astype(np.float32), ((HISTORY - 1, 0), (0, 0)), "edge")
        histories = sliding_window_view(padded, HISTORY, axis=0)[STRIDE - 1 :: STRIDE]
        found.append(sketch(histories.reshape(-1, HISTORY)).reshape(*histories.shape[:2], -1))
    return found, classes
