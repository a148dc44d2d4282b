"""Train a teacher with no labels, and distil a student for each inference mode from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tocsin.models.encoder import Encoder
from tocsin.models.folder import Inputs, Model
from tocsin.models.training.export import export
from tocsin.models.training.networks import Student, Teacher
from tocsin.models.training.tasks import Tasks, Weights
from tocsin.models.training.views import Pool, gather, held, view
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Mode

STEPS = 2000
BATCH = 128
STRETCHES_PER_STEP = 40
LESSONS_PER_STEP = 3  # The students' steps are cheap.
TEST_STRETCHES = 1000

type Progress = Callable[[float], None]
type Teach = Callable[[Tensor], Tensor]


class Trained(NamedTuple):
    model: Model
    teacher: Teacher


def train(
    logs: Sequence[Log] = (),
    steps: int = STEPS,
    seed: int = 0,
    groups: bool = False,
    for_log: int | None = None,
    weights: Weights | None = None,
    progress: Progress = lambda share: None,
) -> Trained:
    """With no logs, on generated series alone.

    `groups` gives each log a group embedding. The students then learn the teacher's view with no
    group, or with that of `logs[for_log]`.
    """
    groups, group = groups or for_log is not None, 0 if for_log is None else for_log + 1
    torch.manual_seed(seed)
    pool = gather(logs, STRETCHES_PER_STEP * min(max(steps, 100), STEPS))
    pool = Pool(pool.stretches, pool.groups * groups)
    teacher = Teacher(len(logs) * groups)
    tasks = Tasks(teacher, weights or Weights())
    _optimise(tasks, lambda: tasks(pool.draw(BATCH)), steps, lambda share: progress(0.75 * share))

    students = {mode: Student(mode) for mode in Mode}

    def teach(windows: Tensor) -> Tensor:
        return teacher.forward(windows, torch.full((len(windows),), group))

    _distil(teach, students, pool, steps, lambda share: progress(0.75 + 0.25 * share))
    inputs = Inputs(trained_on=("generated series", *(log.name for log in logs)))
    test = gather(logs, 2 * TEST_STRETCHES).draw(TEST_STRETCHES)
    scores = _scores(teach, Encoder(export(students, inputs, {})), test.stretches)
    return Trained(export(students, inputs, scores), teacher)


def _optimise(network: nn.Module, loss: Callable[[], Tensor], steps: int, tell: Progress) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps + 1)
    for step in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        optimiser.step()
        schedule.step()
        tell(step / steps)


def _distil(
    teach: Teach, students: dict[Mode, Student], pool: Pool, steps: int, tell: Progress
) -> None:
    """All learn the teacher's own embedding, so a change of mode changes a score but little."""
    windows = view(pool.stretches.repeat(2, 1))
    with torch.no_grad():
        targets = torch.cat([teach(part) for part in torch.split(windows, 1024)])
    windows = held(windows)

    def loss() -> Tensor:
        chosen = torch.randint(len(windows), (2 * BATCH,))
        cosines = [(s(windows[chosen]) * targets[chosen]).sum(1) for s in students.values()]
        return 1 - torch.stack(cosines).mean()

    _optimise(nn.ModuleList(students.values()), loss, LESSONS_PER_STEP * steps, tell)


@torch.no_grad()
def _scores(teach: Teach, encoder: Encoder, stretches: Tensor) -> dict[str, float]:
    """Retrieval is how often a view's nearest neighbour is the other view of its own stretch."""
    views = view(stretches.repeat(2, 1))

    def retrieval(embeddings: Tensor) -> float:
        first, second = embeddings.chunk(2)
        found = stretches[(first @ second.T).argmax(1)].nan_to_num()
        return float((found == stretches.nan_to_num()).all(1).float().mean())

    scores = {
        "untrained_retrieval": retrieval(Student(Mode.ULTRA_LOW)(held(views))),
        "teacher_retrieval": retrieval(taught := teach(views)),
    }
    for mode in Mode:
        embeddings = torch.from_numpy(encoder.student(mode)(held(views).numpy()))
        scores[f"{mode}_retrieval"] = retrieval(embeddings)
        scores[f"{mode}_cosine_to_teacher"] = float((embeddings * taught).sum(1).mean())
    return {name: round(score, 3) for name, score in scores.items()}
