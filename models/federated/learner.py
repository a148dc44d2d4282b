"""One node's part in the training: step on its own data, and average with its neighbours.

An update holds the few weights that have moved furthest from what the node last said, as single
bytes. Whatever it leaves out or rounds away stays in that difference, and goes in a later one.
They are values, not differences, so a lost update is made good by the next.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TOP_K = 4
QUANTUM = 1 / 128
EXAMPLES_MIN = 24
SILENT_ROUNDS_MAX = 24
REPEAT_ROUNDS = 16  # Even a settled weight is said again, for newcomers.
STEP_FIRST, STEP_LAST = 3.0, 0.3
SMOOTH_ERROR = 0.05
DAMPING = 2.0
TRUST_MEDIANS = 1.5

type Array = NDArray[np.float64]


class Examples(NamedTuple):
    signs: Array
    change: Array  # Of the logarithm.
    weight: Array

    @classmethod
    def of(cls, pairs: Sequence[tuple[Sequence[float], float]]) -> Examples:
        """From signs and changes, all of one weight."""
        signs, change = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return cls(np.array(signs), np.array(change), np.ones(len(pairs)))

    def loss(self, weights: Array) -> float:
        return float(np.average(np.abs(self.change - self.signs @ weights), weights=self.weight))


class Recipe(NamedTuple):
    """What differs from one forecast to another."""

    weight_count: int
    top_k: int = TOP_K
    news_min: float = 2 * QUANTUM  # A weight that has moved less is not worth a frame.
    steps: int = 1  # On its own data, in each round.
    kept: int | None = None  # If set, neighbours agree on so many weights, and the rest are zero.
    trusting: bool = False  # With too few examples to judge by, adopt the neighbours' weights.


class Learner:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, count = recipe, recipe.weight_count
        self.mask = np.ones(count, bool)
        self.weights = np.zeros(count)  # The candidate, which the network agrees on.
        self.adopted = np.zeros(count)  # What this node forecasts with.
        self.rounds = 0
        self._said = np.zeros(count)
        self._unsaid_rounds = np.zeros(count)
        self._peers: dict[Hashable, tuple[Array, int]] = {}

    def recall(self, weights: Sequence[Sequence[float]], rounds: int) -> None:
        """Go on from a stored candidate and adopted model, unless they are of another shape."""
        if [len(each) for each in weights] == [self.recipe.weight_count] * 2:
            self.weights, self.adopted = np.array(weights)
            self.rounds = rounds

    def hear(self, peer: Hashable, update: bytes) -> None:
        """Take in a neighbour's update. A malformed one is ignored."""
        count = self.recipe.weight_count
        mask_bytes = -(-count // 8)
        mask = np.unpackbits(np.frombuffer(update[:mask_bytes], np.uint8), count=count)
        values = np.frombuffer(update[mask_bytes:], np.int8)
        if len(values) == mask.sum():
            known = self._peers.get(peer, (np.full(count, np.nan),))[0]
            known[mask == 1] = values * QUANTUM
            self._peers[peer] = (known, self.rounds)

    def train(self, examples: Examples) -> bytes | None:
        """One round. Returns the update to send, if there is anything to say."""
        self.rounds += 1
        self.weights = self._average()
        if len(examples.change) >= EXAMPLES_MIN:
            step = max(STEP_FIRST / self.rounds**0.75, STEP_LAST)
            for _ in range(self.recipe.steps):
                stepped = self.weights + step * self._direction(examples)
                self.weights = np.clip(stepped, -1, 127 * QUANTUM)
            self.weights = self._pruned(self.weights)
            if examples.loss(self.weights) < examples.loss(self.adopted):
                self.adopted = self.weights
        elif self.recipe.trusting:
            self.weights = self.adopted = self._pruned(self.weights)
        return self._update()

    def _pruned(self, weights: Array) -> Array:
        """The mask is the weights that are largest here and next door, so it needs no message."""
        if self.recipe.kept:
            known = [weights, *(known for known, _ in self._peers.values())]
            sizes = np.nansum(np.abs(known), axis=0)
            self.mask = (-sizes).argsort(kind="stable").argsort() < self.recipe.kept
        return weights * self.mask

    def _average(self) -> Array:
        """Each neighbour has one vote, and can pull no further than the typical one does."""
        self._peers = {
            peer: heard
            for peer, heard in self._peers.items()
            if self.rounds - heard[1] <= SILENT_ROUNDS_MAX
        }
        if not self._peers:
            return self.weights
        pulls = np.nan_to_num(np.array([known for known, _ in self._peers.values()]) - self.weights)
        lengths = np.linalg.norm(pulls, axis=1) + 1e-12
        limit = TRUST_MEDIANS * np.sort(lengths)[(len(lengths) - 1) // 2]
        # Past the limit a pull fades, so that a liar gains nothing by lying more.
        trust = np.minimum(limit / lengths, 1.0) ** 2
        return np.asarray(self.weights + trust @ pulls / (len(pulls) + 1))

    def _direction(self, examples: Examples) -> Array:
        """A damped Newton step on the absolute error.

        It is scaled by the site's own data, so a quiet site or one with few hours pulls as hard
        as any other, and is not drowned out.
        """
        error = examples.change - examples.signs @ self.weights
        weighted = examples.signs.T * examples.weight / np.maximum(np.abs(error), SMOOTH_ERROR)
        curvature = weighted @ examples.signs
        curvature += DAMPING * np.trace(curvature) / len(curvature) * np.eye(len(curvature))
        if not curvature.any():
            return np.zeros(len(curvature))
        return np.asarray(np.linalg.solve(curvature, weighted @ error), float)

    def _update(self) -> bytes | None:
        self._unsaid_rounds += self.mask
        news_min = self.recipe.news_min
        news = np.abs(self.weights - self._said) + news_min / REPEAT_ROUNDS * self._unsaid_rounds
        if news.max() < news_min:
            return None
        chosen = np.sort(np.argsort(-news)[: self.recipe.top_k])
        values = np.round(self.weights[chosen] / QUANTUM).astype(np.int8)
        self._said[chosen], self._unsaid_rounds[chosen] = values * QUANTUM, 0
        return np.packbits(np.isin(np.arange(len(news)), chosen)).tobytes() + values.tobytes()
