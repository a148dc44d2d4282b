"""Train a teacher with no labels, distil a student from it, and write a model folder."""

import hashlib
import warnings
from collections.abc import Callable, Iterable
from itertools import permutations
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tocsin.models.encoder import MANIFEST_NAME, STUDENT_NAME, Manifest
from tocsin.models.training.networks import DIMENSIONS, TEACHER_WIDTH, WINDOW, Student, Teacher
from tocsin.models.training.signals import generate, view

BATCH = 128
SERIES_LENGTH = 40
TEMPERATURE = 0.15
SEGMENTS = 4
ORDERS = torch.tensor(list(permutations(range(SEGMENTS))))


def train(folder: Path, steps: int = 1500, seed: int = 0) -> Manifest:
    torch.manual_seed(seed)
    teacher, student = Teacher(), Student()
    jigsaw_head = nn.Linear(4 * TEACHER_WIDTH, len(ORDERS))
    untrained_retrieval = _retrieval(student)

    def teacher_loss() -> Tensor:
        series = generate(BATCH, SERIES_LENGTH)
        return _contrastive_loss(teacher, series) + 0.3 * _jigsaw_loss(teacher, jigsaw_head, series)

    def student_loss() -> Tensor:
        windows = view(generate(2 * BATCH, SERIES_LENGTH), WINDOW)
        with torch.no_grad():
            target = teacher(windows)
        loss: Tensor = 1 - (student(windows) * target).sum(1).mean()
        return loss

    _optimise([*teacher.parameters(), *jigsaw_head.parameters()], teacher_loss, steps)
    _optimise(student.parameters(), student_loss, 2 * steps)
    scores = {
        "student_cosine_to_teacher": 1 - student_loss().item(),
        "teacher_retrieval": _retrieval(teacher),
        "student_retrieval": _retrieval(student),
        "untrained_retrieval": untrained_retrieval,
    }
    return _export(student, {name: round(score, 3) for name, score in scores.items()}, folder)


def _optimise(parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int) -> None:
    optimiser = torch.optim.AdamW(parameters)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        optimiser.step()
        schedule.step()


def _contrastive_loss(teacher: Teacher, series: Tensor) -> Tensor:
    """NT-Xent: two views of a series must find each other among the whole batch."""
    embeddings = teacher(view(series.repeat(2, 1), WINDOW))
    similarity = (embeddings @ embeddings.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    return cross_entropy(similarity, torch.arange(2 * len(series)).roll(len(series)))


def _jigsaw_loss(teacher: Teacher, head: nn.Module, series: Tensor) -> Tensor:
    """Recover the order of shuffled segments."""
    chosen = torch.randint(len(ORDERS), (len(series),))
    segments = view(series, WINDOW).reshape(len(series), SEGMENTS, -1)
    shuffled = segments[torch.arange(len(series))[:, None], ORDERS[chosen]].flatten(1)
    return cross_entropy(head(teacher.features(shuffled)), chosen)


@torch.no_grad()
def _retrieval(network: nn.Module) -> float:
    """How often a view's nearest neighbour, among 1,000 fresh series, is its own other view."""
    series = generate(1000, SERIES_LENGTH)
    nearest = (network(view(series, WINDOW)) @ network(view(series, WINDOW)).T).argmax(1)
    return float((nearest == torch.arange(len(series))).float().mean())


def _export(student: Student, scores: dict[str, float], folder: Path) -> Manifest:
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            student,
            (torch.zeros(1, WINDOW),),
            folder / STUDENT_NAME,
            input_names=["window"],
            output_names=["embedding"],
            dynamic_axes={"window": {0: "channels"}},
            opset_version=17,
            dynamo=False,  # The newer exporter writes the paths of source files into the model.
        )
    checksum = hashlib.sha256((folder / STUDENT_NAME).read_bytes()).hexdigest()
    manifest = Manifest(1, WINDOW, DIMENSIONS, checksum, scores)
    (folder / MANIFEST_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return manifest
