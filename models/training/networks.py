"""The teacher, and the students that are small enough for a node."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, scaled_dot_product_attention

from tocsin.models.folder import WINDOW
from tocsin.runtime.messages import Mode

DIMENSIONS = 32
WIDTH = 48
HEADS = 2
DILATIONS = (1, 2, 4)
FEATURES = 128
HIDDEN_WIDTHS = {Mode.NORMAL: (128, 80), Mode.LOW: (96, 64), Mode.ULTRA_LOW: (72, 56)}


class MultiScale(nn.Module):
    """Convolutions side by side, each reaching twice as far as the last."""

    def __init__(self) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH // len(DILATIONS), 3, padding=reach, dilation=reach)
            for reach in DILATIONS
        )

    def forward(self, hidden: Tensor) -> Tensor:
        active = gelu(hidden)
        return hidden + torch.cat([branch(active) for branch in self.branches], dim=1)


class SparseAttention(nn.Module):
    """Each sample attends to its neighbours and to every fourth one, if they were measured."""

    def __init__(self) -> None:
        super().__init__()
        apart = (torch.arange(WINDOW)[:, None] - torch.arange(WINDOW)).abs()
        self.reachable, self.itself = (apart <= 1) | (apart % 4 == 0), apart == 0
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        parts = self.project(hidden.mT).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        allowed = self.reachable & present[:, None, None] | self.itself
        attended = scaled_dot_product_attention(parts[0], parts[1], parts[2], allowed)
        return hidden + attended.mT.flatten(1, 2)


class Teacher(nn.Module):
    """Group 0 is no group. The others let it set aside what is peculiar to a site."""

    def __init__(self, groups: int = 0) -> None:
        super().__init__()
        self.stem = nn.Conv1d(2, WIDTH, 3, padding=1)
        self.group = nn.Embedding(groups + 1, WIDTH, padding_idx=0)
        nn.init.zeros_(self.group.weight)
        self.convolutions = nn.Sequential(MultiScale(), MultiScale())
        self.attention = SparseAttention()
        self.pool = nn.Sequential(
            nn.GELU(), nn.AvgPool1d(2), nn.Flatten(), nn.Linear(WIDTH * WINDOW // 2, FEATURES)
        )
        self.head = nn.Linear(FEATURES, DIMENSIONS)

    def features(self, windows: Tensor, groups: Tensor | None = None) -> Tensor:
        """A NaN in `windows` is a missing sample."""
        present = ~windows.isnan()
        hidden = self.stem(torch.stack([windows.nan_to_num(), present.float()], dim=1))
        if groups is not None:
            hidden = hidden + self.group(groups)[..., None]
        return gelu(self.pool(self.attention(self.convolutions(hidden), present)))

    def forward(self, windows: Tensor, groups: Tensor | None = None) -> Tensor:
        return normalize(self.head(self.features(windows, groups)))


class Student(nn.Module):
    def __init__(self, mode: Mode) -> None:
        super().__init__()
        widths = (WINDOW, *HIDDEN_WIDTHS[mode], DIMENSIONS)
        self.dense = [nn.Linear(*shape) for shape in pairwise(widths)]
        self.layers = nn.Sequential(*[part for d in self.dense for part in (d, nn.ReLU())][:-1])

    def forward(self, windows: Tensor) -> Tensor:
        return normalize(self.layers(windows))
