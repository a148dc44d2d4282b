import numpy as np
import pytest

from tocsin.models.federated.forecaster import SMOKE, WEIGHT_COUNT, examples_of, signs_of
from tocsin.models.federated.learner import Examples, Learner
from tocsin.models.federated.network import federate

TRUTH = np.linspace(-0.3, 0.4, WEIGHT_COUNT)
RING = [[(i + step) % 20 for step in (-3, -2, -1, 1, 2, 3)] for i in range(20)]


def site(seed, truth=TRUTH):
    random = np.random.default_rng(seed)
    signs = random.normal(0, 0.3, (30, WEIGHT_COUNT))
    return Examples(signs, signs @ truth + random.normal(0, 0.25, 30), np.ones(30))


SITES = [site(seed) for seed in range(20)]


def error(learners):
    return np.mean([np.linalg.norm(learner.weights - TRUTH) for learner in learners])


def test_together_they_learn_better_than_alone_even_losing_half_the_updates():
    random = np.random.default_rng(0)
    lossy = federate(
        SITES, RING, 60, lambda _, __, update: update if random.random() < 0.5 else None
    )
    assert error(lossy) < 0.6 * error(federate(SITES, [[]] * 20, 60))


def test_a_poisoned_node_moves_the_others_little():
    poisoned = federate(
        SITES, RING, 60, lambda _, sender, u: u if sender else b"\xff" + b"\x7f" * 8
    )
    assert error(poisoned[1:]) < 1.2 * error(federate(SITES, RING, 60)[1:])


def test_a_node_adopts_only_what_does_better_on_its_own_data():
    odd = site(0, -TRUTH)
    learner = federate([odd, *SITES[1:]], RING, 60)[0]
    assert odd.loss(learner.adopted) <= odd.loss(np.zeros(WEIGHT_COUNT)) < odd.loss(learner.weights)


def test_updates_are_sparse_and_damaged_ones_ignored():
    learner = Learner(SMOKE)
    for junk in (b"", b"\xff", b"\x01\x02\x03"):
        learner.hear("peer", junk)
    assert len(learner.train(SITES[0])) == 5
    assert np.isfinite(learner.weights).all()


def test_signs_use_no_later_hour_and_a_label_outweighs_the_sensor():
    hourly = np.random.default_rng(0).uniform(0, 100, 200)
    hourly[50:60] = np.nan
    assert np.allclose(signs_of(hourly, 3)[:120], signs_of(hourly[:120], 3))
    labelled = examples_of(np.zeros(10), 0, {9: 20.0})
    assert (labelled.change[-1], labelled.weight[-1]) == (pytest.approx(np.log(2)), 5)
