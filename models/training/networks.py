"""The teacher, and the student that is small enough for a node."""

from torch import Tensor, nn
from torch.nn.functional import normalize

WINDOW = 32
DIMENSIONS = 16
TEACHER_WIDTH = 48


class Teacher(nn.Module):
    """Dilated convolutions, each seeing twice as far as the last."""

    def __init__(self) -> None:
        super().__init__()
        width = TEACHER_WIDTH
        self.stem = nn.Conv1d(1, width, 5, padding=2)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.GELU(), nn.Conv1d(width, width, 3, padding=reach, dilation=reach))
            for reach in (1, 2, 4, 8)
        )
        self.pool = nn.Sequential(nn.GELU(), nn.AdaptiveAvgPool1d(4), nn.Flatten())
        self.head = nn.Linear(4 * width, DIMENSIONS)

    def features(self, windows: Tensor) -> Tensor:
        hidden = self.stem(windows[:, None])
        for block in self.blocks:
            hidden = hidden + block(hidden)
        pooled: Tensor = self.pool(hidden)
        return pooled

    def forward(self, windows: Tensor) -> Tensor:
        return normalize(self.head(self.features(windows)))


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(WINDOW, 64),
            nn.ReLU(),
            nn.Linear(64, 48),
            nn.ReLU(),
            nn.Linear(48, DIMENSIONS),
        )

    def forward(self, windows: Tensor) -> Tensor:
        return normalize(self.layers(windows))
