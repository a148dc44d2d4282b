"""Train a whole network's learners on recorded data, passing updates as the mesh would."""

from collections.abc import Callable, Sequence

from tocsin.models.federated.forecaster import SMOKE
from tocsin.models.federated.learner import Examples, Learner, Recipe

# From the round, the sender and its update, to what is on the air. None is silence.
type Tamper = Callable[[int, int, bytes], bytes | None]


def federate(
    examples: Sequence[Examples],
    neighbours: Sequence[Sequence[int]],
    rounds: int,
    on_air: Tamper = lambda round_number, sender, update: update,
    recipe: Recipe = SMOKE,
) -> list[Learner]:
    """`neighbours[i]` are the nodes that hear node i. `on_air` can count, drop or forge updates."""
    learners = [Learner(recipe) for _ in examples]
    for round_number in range(rounds):
        for sender, learner in enumerate(learners):
            update = learner.train(examples[sender])
            if update and (sent := on_air(round_number, sender, update)):
                for hearer in neighbours[sender]:
                    learners[hearer].hear(sender, sent)
    return learners
