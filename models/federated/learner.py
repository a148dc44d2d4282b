"""One node's part in the training: step on its own data, and average with its neighbours.

An update holds the few weights that have moved furthest from what the node last said, as single
bytes. Whatever it leaves out or rounds away stays in that difference, and goes in a later one.
They are values, not differences, so a lost update is made good by the next.
"""

from collections.abc import Hashable

import numpy as np

from tocsin.models.federated.forecaster import WEIGHT_COUNT, Array, Examples

TOP_K = 4
QUANTUM = 1 / 128
EXAMPLES_MIN = 24
SILENT_ROUNDS_MAX = 24
REPEAT_PER_ROUND = QUANTUM / 8  # Even a settled weight is said again, for newcomers.
STEP_FIRST, STEP_LAST = 3.0, 0.3
SMOOTH_ERROR = 0.05
DAMPING = 2.0
TRUST_MEDIANS = 1.5
MASK_BYTES = -(-WEIGHT_COUNT // 8)


class Learner:
    def __init__(self) -> None:
        self.weights = np.zeros(WEIGHT_COUNT)  # The candidate, which the network agrees on.
        self.adopted = np.zeros(WEIGHT_COUNT)  # What this node forecasts with.
        self.rounds = 0
        self._said = np.zeros(WEIGHT_COUNT)
        self._unsaid_rounds = np.zeros(WEIGHT_COUNT)
        self._peers: dict[Hashable, tuple[Array, int]] = {}

    def hear(self, peer: Hashable, update: bytes) -> None:
        """Take in a neighbour's update. A malformed one is ignored."""
        mask = np.unpackbits(np.frombuffer(update[:MASK_BYTES], np.uint8), count=WEIGHT_COUNT)
        values = np.frombuffer(update[MASK_BYTES:], np.int8)
        if len(values) == mask.sum():
            known = self._peers.get(peer, (np.full(WEIGHT_COUNT, np.nan),))[0]
            known[mask == 1] = values * QUANTUM
            self._peers[peer] = (known, self.rounds)

    def train(self, examples: Examples) -> bytes | None:
        """One round. Returns the update to send, if there is anything to say."""
        self.rounds += 1
        self.weights = self._average()
        if len(examples.change) >= EXAMPLES_MIN:
            step = max(STEP_FIRST / self.rounds**0.75, STEP_LAST)
            self.weights = np.clip(
                self.weights + step * self._direction(examples), -1, 127 * QUANTUM
            )
            if examples.loss(self.weights) < examples.loss(self.adopted):
                self.adopted = self.weights
        return self._update()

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
        curvature += DAMPING * np.trace(curvature) / WEIGHT_COUNT * np.eye(WEIGHT_COUNT)
        return np.asarray(np.linalg.solve(curvature, weighted @ error), float)

    def _update(self) -> bytes | None:
        self._unsaid_rounds += 1
        news = np.abs(self.weights - self._said) + REPEAT_PER_ROUND * self._unsaid_rounds
        if news.max() < 2 * QUANTUM:
            return None
        chosen = np.sort(np.argsort(-news)[:TOP_K])
        values = np.round(self.weights[chosen] / QUANTUM).astype(np.int8)
        self._said[chosen], self._unsaid_rounds[chosen] = values * QUANTUM, 0
        return np.packbits(np.isin(np.arange(WEIGHT_COUNT), chosen)).tobytes() + values.tobytes()
