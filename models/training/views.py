"""Stretches of series to learn from, and the distortions that must not change their meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tocsin.models.folder import SCALES, WINDOW
from tocsin.models.training.signals import generate
from tocsin.runtime.errors import InputError
from tocsin.runtime.logs import Log

STRETCH = 2 * WINDOW
GENERATED_LENGTH = STRETCH * max(SCALES)
CROP_SAMPLES = 1.5
WARP = 0.12
JITTER_SAMPLES = 0.05
NOISE = 0.15
MASKED_VIEWS = 0.15
MASKED_SAMPLES = 0.12


class Pool(NamedTuple):
    stretches: Tensor  # NaN is missing.
    groups: Tensor  # 0 for generated, else the log's number.

    def draw(self, count: int) -> Pool:
        chosen = torch.randint(len(self.groups), (count,))
        return Pool(self.stretches[chosen], self.groups[chosen])


def gather(logs: Sequence[Log], count: int) -> Pool:
    """From the logs and generated in equal parts, so that a short log cannot narrow the model."""
    parts = [_cut(generate(count // len(SCALES), GENERATED_LENGTH))]
    for log in logs:
        channels = torch.from_numpy(np.ascontiguousarray(log.values.T))
        parts.append(_cut(channels, count // len(logs) // len(SCALES)))
    if logs and not any(map(len, parts[1:])):
        raise InputError(f"{logs[0].name}: too little to learn from; give {STRETCH} rows that vary")
    groups = [torch.full((len(part),), number) for number, part in enumerate(parts)]
    return Pool(torch.cat(parts), torch.cat(groups))


def _cut(series: Tensor, count: int | None = None) -> Tensor:
    """`count` stretches at each scale that the rows of `series` are long enough for."""
    count, found = count or len(series), [torch.empty(0, STRETCH)]
    for scale in SCALES:
        if (slack := series.shape[1] - scale * STRETCH) >= 0:
            places = torch.randint(slack + 1, (count, 1)) + torch.arange(scale * STRETCH)
            cut = series[torch.randint(len(series), (count, 1)), places]
            found.append(cut.reshape(-1, STRETCH, scale).nanmean(2))
    stretches = standardise(torch.cat(found))
    varied = stretches.nan_to_num().square().mean(1) > 0.7  # Neither flat nor mostly missing.
    return stretches[varied]


def standardise(windows: Tensor) -> Tensor:
    centred = windows - windows.nanmean(1, keepdim=True)
    return centred / (centred.square().nanmean(1, keepdim=True).sqrt() + 1e-9)


def view(stretches: Tensor) -> Tensor:
    """A cropped, time-warped, jittered, noisy and sometimes masked look at each stretch."""
    count = len(stretches)
    pace = (WARP * torch.randn(count, 1)).exp() * (1 + JITTER_SAMPLES * torch.randn(count, WINDOW))
    places = pace.cumsum(1)
    places += STRETCH / 2 - places.mean(1, keepdim=True)
    places = (places + CROP_SAMPLES * (2 * torch.rand(count, 1) - 1)).clamp(0, STRETCH - 1)
    # Blending neighbours smooths, so half the views take the nearest sample as it is.
    places = torch.where(torch.rand(count, 1) < 0.5, places.round(), places)
    before, after = (stretches.gather(1, near.long()) for near in (places.floor(), places.ceil()))
    windows = standardise(torch.lerp(before, after, places.frac()))
    windows += NOISE * torch.rand(count, 1) ** 2 * torch.randn(count, WINDOW)
    return standardise(masked(windows, MASKED_SAMPLES * (torch.rand(count, 1) < MASKED_VIEWS)))


def masked(windows: Tensor, share: Tensor | float) -> Tensor:
    return windows.masked_fill(torch.rand(windows.shape) < share, torch.nan)


def held(windows: Tensor) -> Tensor:
    """What a student is given: a missing sample repeats the one before it."""
    last = (torch.arange(WINDOW) * ~windows.isnan()).cummax(1).values
    return standardise(windows.gather(1, last).nan_to_num())
