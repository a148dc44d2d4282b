"""Unlabelled windows to learn from, and the distortions that must not change their meaning."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample


def generate(count: int, length: int) -> Tensor:
    """Random mixtures of what sensors see: wander, cycles, steps, plumes, spikes and noise."""
    time = torch.linspace(0, 1, length)

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count, 1)

    since = (time - uniform(0, 1)).clamp(min=0)
    parts = torch.stack(
        [
            torch.randn(count, length).cumsum(1) / length**0.5,
            torch.sin(2 * torch.pi * (uniform(-1.5, 2).exp() * time + uniform(0, 1))),
            torch.sigmoid((time - uniform(0, 1)) * uniform(5, 100)),
            (1 - (-since * uniform(5, 60)).exp()) * (-since * uniform(1, 15)).exp() * 2,
            (torch.rand(count, length) < 0.03) * torch.rand(count, length) * 3,
            torch.randn(count, length) * uniform(0, 0.6),
        ]
    )
    weights = torch.randn(len(parts), count, 1) * (torch.rand(len(parts), count, 1) < 0.45)
    return (parts * weights).sum(0) + 0.02 * torch.randn(count, length)


def standardise(windows: Tensor) -> Tensor:
    centred = windows - windows.mean(1, keepdim=True)
    return centred / (centred.std(1, keepdim=True, correction=0) + 1e-6)


def view(series: Tensor, window: int) -> Tensor:
    """A cropped, time-warped and noisy look at each series."""
    count = len(series)
    steps = 1 + 0.3 * torch.rand(count, window)
    positions = steps.cumsum(1) / steps.sum(1, keepdim=True)
    span = 0.8 + 0.2 * torch.rand(count, 1)
    x = 2 * (positions * span + (1 - span) * torch.rand(count, 1)) - 1
    grid = torch.stack([x, torch.zeros_like(x)], dim=-1)[:, None]
    windows = standardise(grid_sample(series[:, None, None], grid, align_corners=True)[:, 0, 0])
    return standardise(windows + 0.15 * torch.rand(count, 1) * torch.randn(count, window))
