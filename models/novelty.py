"""How unlike anything seen before the last few samples are, over any channels.

Two banks of past patterns are searched: one keeps adapting, and one is frozen after the warm-up so
that a long event cannot become the new normal. They learn only between blocks of samples, so rows
get the same scores one at a time, as on a node, and by the thousand, as in a replay.
"""

from collections.abc import Iterator
from random import Random

import msgspec
import numpy as np
from numpy.typing import NDArray

from tocsin.models.encoder import Embed, Floats
from tocsin.models.windows import HISTORY, LEVEL_SAMPLES, SKETCH, patterns, sketch

BANK_SIZE = 64
BLOCK = 32
ENCODED_AT_ONCE = 8
LAG = 32  # A window must not be matched with itself.
OFFERED_EVERY = 2
WARM_UP_SAMPLES = 320
MEMORY_SAMPLES = 20_000
KEPT = HISTORY + LAG + BLOCK
WANDER_MAX = 10.0
SCORE_MAX = 100.0  # The first move of a flat channel is infinitely novel.
VALUE_MAX = 1e15

type Doubles = NDArray[np.float64]


class Memory(msgspec.Struct):
    """What a scorer has learnt. It holds no embedding, so it serves any model."""

    samples: int
    arrays: list[bytes]


class NoveltyScorer:
    def __init__(self, channel_count: int, embed: Embed | None, random: Random) -> None:
        self.samples = 0
        self._random = random
        self._origin = np.full(channel_count, np.nan)  # Subtracted first: float32 is coarse.
        self._recent = np.zeros((channel_count, KEPT), np.float32)
        self._moments = np.zeros((4, channel_count))  # Mean; variance; both variances of warm-up.
        self._sketches = np.zeros((channel_count, 2 * BANK_SIZE, SKETCH), np.float32)
        self._weights = np.ones(channel_count)
        self.use(embed)

    def use(self, embed: Embed | None) -> None:
        """Change the student. The banks are encoded again from their sketches, and lose nothing."""
        self._embed = embed
        width = patterns(np.zeros((1, SKETCH), np.float32), embed).shape[1]
        self._bank = np.zeros((*self._sketches.shape[:2], width), np.float32)
        self._bank_squares = np.zeros(self._sketches.shape[:2], np.float32)
        # A few at a time, or the student's scratch memory outweighs the banks.
        for start in range(0, 2 * BANK_SIZE if self.samples else 0, ENCODED_AT_ONCE):
            self._encode(list(range(start, start + ENCODED_AT_ONCE)))

    def remember(self) -> Memory:
        return Memory(self.samples, [array.tobytes() for array in self._learnt()])

    def recall(self, memory: Memory) -> None:
        if [len(data) for data in memory.arrays] == [a.nbytes for a in self._learnt()]:
            self.samples = memory.samples
            for array, data in zip(self._learnt(), memory.arrays, strict=True):
                array[...] = np.frombuffer(data, array.dtype).reshape(array.shape)
            self.use(self._embed)

    def scan(self, rows: NDArray[np.floating], stride: int = 1) -> Iterator[list[float]]:
        """Scores in deviations, a block at a time. A NaN repeats the channel's last value.

        One sample in `stride` is scored, and the others get 0.
        """
        series = np.concatenate((self._recent, self._filled(rows)), axis=1, dtype=np.float32)
        done = 0
        while done < len(rows):
            count = min(BLOCK - self.samples % BLOCK, len(rows) - done)
            scores, first = [0.0] * count, -self.samples % stride
            if first < count and self.samples >= LEVEL_SAMPLES + LAG + BLOCK:
                ends = range(KEPT + done + first, KEPT + done + count, stride)
                self._latest = self._patterns(_sketches(series, ends)), first, stride
                scores[first::stride] = self._distances(self._latest[0]).tolist()
            yield scores
            done += count
            self.samples += count
            self._recent = series[:, done : done + KEPT]
            if self.samples % BLOCK == 0:
                self._learn()

    def oddest_channel(self, row: int) -> tuple[int, float]:
        """For a row of the block just yielded: the channel most to blame, and its usual level."""
        found, first, stride = self._latest
        gaps = self._bank - found[:, (row - first) // stride, None]
        squares = np.einsum("cbd,cbd->cb", gaps, gaps) * self._weights[:, None]
        channel = int(squares[:, squares.sum(0).argmin()].argmax())
        return channel, float(self._origin[channel] + self._moments[0, channel])

    def _learnt(self) -> list[NDArray[np.floating]]:
        return [self._origin, self._recent, self._moments, self._sketches, self._weights]

    def _filled(self, rows: NDArray[np.floating]) -> Doubles:
        values: Doubles = rows.T - self._origin[:, None]
        if not (np.abs(values) < VALUE_MAX).all():
            first = rows[np.isnan(rows).argmin(0), np.arange(rows.shape[1])]
            self._origin = np.where(np.isnan(self._origin), first, self._origin)
            values = np.hstack([self._recent[:, -1:], rows.T - self._origin[:, None]])
            last = np.maximum.accumulate(np.arange(len(rows) + 1) * ~np.isnan(values), axis=1)
            values = np.take_along_axis(values, last[:, 1:], 1).clip(-VALUE_MAX, VALUE_MAX)
        return values

    def _patterns(self, sketches: Floats) -> Floats:
        found = patterns(sketches.reshape(-1, SKETCH), self._embed)
        return found.reshape(*sketches.shape[:2], -1)

    def _distances(self, found: Floats) -> Doubles:
        squares = found @ self._bank.mT
        squares *= -2
        squares += self._bank_squares[:, None]
        squares += np.einsum("cnd,cnd->cn", found, found)[..., None]
        total = self._weights @ squares.reshape(len(found), -1)
        nearest: Doubles = np.sqrt(np.abs(total.reshape(-1, 2, BANK_SIZE).min(2)))
        return np.minimum(nearest[:, 0] + nearest[:, 1], SCORE_MAX)

    def _learn(self) -> None:
        self._rescale()
        oldest = self.samples - LAG - BLOCK - LEVEL_SAMPLES
        if oldest < 0:
            return
        # Reservoir sampling: keeping the most novel patterns instead would store the anomalies.
        chosen: dict[int, int] = {}
        for step in range(0, BLOCK, OFFERED_EVERY):
            offered = min(oldest + step, MEMORY_SAMPLES) // OFFERED_EVERY
            place = offered if offered < BANK_SIZE else int(self._random.random() * offered)
            places = range(BANK_SIZE) if offered == 0 else range(place, min(place + 1, BANK_SIZE))
            for each in places:
                chosen[each] = step // OFFERED_EVERY
                if oldest + step < WARM_UP_SAMPLES:
                    chosen[each + BANK_SIZE] = chosen[each]
        if chosen:
            taken = list(chosen)
            offers = _sketches(self._recent, range(HISTORY, HISTORY + BLOCK, OFFERED_EVERY))
            self._sketches[:, taken] = offers[:, list(chosen.values())]
            for start in range(0, len(taken), ENCODED_AT_ONCE):
                self._encode(taken[start : start + ENCODED_AT_ONCE])

    def _encode(self, places: list[int]) -> None:
        self._bank[:, places] = found = self._patterns(self._sketches[:, places])
        self._bank_squares[:, places] = np.einsum("cbd,cbd->cb", found, found)

    def _rescale(self) -> None:
        """Weigh each channel by its spread, and by less if it wanders: that is no news."""
        mean, variance, warm_variance, warm_noise = self._moments
        block = self._recent[:, -BLOCK:].astype(np.float64)
        share = BLOCK / min(self.samples, MEMORY_SAMPLES)
        shift = block.sum(1) / BLOCK - mean
        mean += share * shift
        block -= mean[:, None]
        variance *= 1 - share
        variance += (1 - share) * (share * shift) ** 2 + share / BLOCK * (block * block).sum(1)
        if self.samples <= WARM_UP_SAMPLES:
            warm_variance[:] = variance
            warm_noise += share * (np.square(np.diff(block)).mean(1) / 2 - warm_noise)
        wander = np.minimum(warm_variance / (warm_noise + 1e-60), WANDER_MAX**2)
        self._weights = (np.sqrt(warm_variance * wander) + 0.1 * np.sqrt(variance) + 1e-12) ** -2


_OFFSETS = np.arange(1 - HISTORY, 1)


def _sketches(series: Floats, ends: range) -> Floats:
    histories = series.take(np.add.outer(ends, _OFFSETS), axis=1)
    return sketch(histories.reshape(-1, HISTORY)).reshape(len(series), len(ends), SKETCH)
