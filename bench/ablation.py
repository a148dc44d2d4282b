"""Which of the teacher's tasks earn their place: `ablation [STEPS] [SEEDS]`."""

import sys

import numpy as np
import torch

from bench.common import Figure, data_folder, publish
from bench.probe import mean_accuracy
from tocsin.models.encoder import Encoder
from tocsin.models.training.tasks import Weights
from tocsin.models.training.train import train
from tocsin.runtime.messages import Mode

CHOICES = {
    "contrastive": Weights(1, 0, 0),
    "contrastive_jigsaw": Weights(1, 0.2, 0),
    "contrastive_reconstruction": Weights(1, 0, 1),
    "jigsaw": Weights(0, 1, 0),
}


def main(steps: int = 600, seeds: int = 2) -> None:
    torch.set_num_threads(1)
    folder, figures = data_folder() / "detect/ucr", []
    for name, weights in CHOICES.items():
        models = [train(steps=steps, seed=seed, weights=weights).model for seed in range(seeds)]
        students = [Encoder(model).student(Mode.ULTRA_LOW) for model in models]
        accuracy = np.mean([mean_accuracy(folder, student) for student in students])
        retrieval = np.mean([model.manifest.scores["ultra_low_retrieval"] for model in models])
        figures.append(Figure(f"{name}_probe_accuracy", accuracy, "real data"))
        figures.append(Figure(f"{name}_retrieval", retrieval, "simulation"))
        print(name, round(accuracy, 3), round(retrieval, 3), file=sys.stderr)
    publish(figures)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
