"""What the teacher learns from, with no labels."""

from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tocsin.models.folder import WINDOW
from tocsin.models.training.networks import FEATURES, Teacher
from tocsin.models.training.views import Pool, masked, view

TEMPERATURE = 0.12
SEGMENTS = 4
ORDERS = torch.tensor(list(permutations(range(SEGMENTS))))
HIDDEN_SHARE = 0.25
SIDE_BATCH = 48


class Weights(NamedTuple):
    """Of each task in the loss. `make bench NAME=ablation` weighs the choices."""

    contrastive: float = 1.0
    jigsaw: float = 0.2
    reconstruction: float = 0.0


class Tasks(nn.Module):
    def __init__(self, teacher: Teacher, weights: Weights) -> None:
        super().__init__()
        self.teacher = teacher
        self.order_head = nn.Linear(FEATURES, len(ORDERS))
        self.sample_head = nn.Linear(FEATURES, WINDOW)
        self._weights = weights

    def forward(self, batch: Pool) -> Tensor:
        # Students are taught with no group, so the teacher must often do without one.
        groups = batch.groups * (torch.rand(len(batch.groups)) < 0.5)
        tasks = (self._contrastive, self._jigsaw, self._reconstruction)
        weighted = zip(self._weights, tasks, strict=True)
        return torch.stack([w * task(batch.stretches, groups) for w, task in weighted if w]).sum()

    def _contrastive(self, stretches: Tensor, groups: Tensor) -> Tensor:
        """NT-Xent: two views of a stretch must find each other among the whole batch."""
        embeddings = self.teacher(view(stretches.repeat(2, 1)), groups.repeat(2))
        similarity = (embeddings @ embeddings.T / TEMPERATURE).fill_diagonal_(-torch.inf)
        return cross_entropy(similarity, torch.arange(2 * len(groups)).roll(len(groups)))

    def _jigsaw(self, stretches: Tensor, groups: Tensor) -> Tensor:
        """Recover the order of shuffled segments."""
        segments = view(stretches[:SIDE_BATCH]).reshape(-1, SEGMENTS, WINDOW // SEGMENTS)
        chosen = torch.randint(len(ORDERS), (len(segments),))
        shuffled = segments[torch.arange(len(segments))[:, None], ORDERS[chosen]].flatten(1)
        features = self.teacher.features(shuffled, groups[:SIDE_BATCH])
        return cross_entropy(self.order_head(features), chosen)

    def _reconstruction(self, stretches: Tensor, groups: Tensor) -> Tensor:
        """Recover hidden samples."""
        windows = view(stretches[:SIDE_BATCH])
        shown = masked(windows, HIDDEN_SHARE)
        guess = self.sample_head(self.teacher.features(shown, groups[:SIDE_BATCH]))
        errors: Tensor = (guess - windows.nan_to_num())[shown.isnan() & ~windows.isnan()]
        return errors.square().mean()
