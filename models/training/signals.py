"""Generated series to learn from: random mixtures of what sensors see."""

import math

import torch
from torch import Tensor


def generate(count: int, length: int) -> Tensor:
    """Wander, cycles, steps, plumes, bursts and noise, at every time scale."""
    time = torch.arange(length, dtype=torch.float32)

    def between(low: float, high: float) -> Tensor:
        """One number for each series, evenly spread over the orders of magnitude."""
        return low * (high / low) ** torch.rand(count, 1)

    def sometimes(share: float) -> Tensor:
        return torch.rand(count, 1) < share

    def noise() -> Tensor:
        return torch.randn(count, length)

    def events(rate: Tensor) -> Tensor:
        return (torch.rand(count, length) < rate) * noise().exp()

    def filtered(series: Tensor, response: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(series, 2 * length) * torch.fft.rfft(response, 2 * length)
        result: Tensor = torch.fft.irfft(spectrum)[:, :length]
        return result

    def smooth(samples: Tensor) -> Tensor:
        bell = (-0.5 * ((time - 3 * samples) / samples) ** 2).clamp(min=-30).exp()
        return _unit(torch.fft.irfft(torch.fft.rfft(noise()) * torch.fft.rfft(bell), length))

    def decay(low: float, high: float) -> Tensor:
        return (-time / between(low, high)).clamp(min=-30).exp()

    phase = (
        time / between(3, 400) + torch.rand(count, 1) + between(1e-3, 0.2) * smooth(between(20, 60))
    )
    richness = torch.rand(count, 1)
    cycle = torch.sin(2 * math.pi * phase)
    for order in range(2, 7):
        weight = richness ** (order - 1) * torch.randn(count, 1)
        cycle += weight * torch.sin(2 * math.pi * (order * phase + torch.rand(count, 1)))
    switched = torch.sigmoid((smooth(between(2, 40)) + torch.randn(count, 1)) * between(2, 100))
    parts = [
        filtered(noise(), decay(1, 300)),
        smooth(between(1, 40)),
        smooth(between(5, 40)),
        torch.where(sometimes(0.25), torch.tanh(4 * (cycle - 0.7)), cycle),
        switched,
        (events(between(0.002, 0.03)) * noise().sign()).cumsum(1),
        filtered(events(between(0.003, 0.2)), decay(0.2, 30)),
        noise() * (between(0.05, 1.5) * smooth(between(3, 60))).exp(),
    ]
    mixed = between(1e-3, 0.3) * noise()
    for part in parts:
        mixed += _unit(part) * between(0.15, 1) * sometimes(0.3)
    mixed = _unit(mixed)
    mixed = torch.where(sometimes(0.15), (mixed * between(0.3, 1.2)).clamp(max=8).exp(), mixed)
    step = between(0.05, 1)
    mixed = torch.where(sometimes(0.1), (mixed / step).round() * step, mixed)
    return torch.where(sometimes(0.3), -mixed, mixed)


def _unit(series: Tensor) -> Tensor:
    return (series - series.mean(1, keepdim=True)) / (series.std(1, keepdim=True) + 1e-6)
