from dataclasses import replace

import numpy as np
import pytest

from tocsin.models.imputation.drift import find_drift
from tocsin.models.imputation.field import Field
from tocsin.models.imputation.fill import impute, impute_latest
from tocsin.models.imputation.history import STEP_S, STEPS, History
from tocsin.runtime.geo import Place

HERE = Place(39.0, -121.0)


def network(spacing_m=300.0, step_s=60.0, steps=400, side=4, seed=0):
    """Smoke that is smooth in space and wanders in time, with a factor of its own at each site."""
    random = np.random.default_rng(seed)
    at = np.array([(i % side, i // side) for i in range(side * side)], float)
    waves = np.sin(at @ random.normal(0, 0.4, (2, 8)) + random.uniform(0, 6, 8))
    level = random.normal(0, 0.025, (steps, 8)).cumsum(axis=0) @ waves.T
    level += random.normal(0, 0.2, len(at)) + random.normal(0, 0.02, level.shape)
    return Field(80 * np.exp(level), step_s, [HERE.moved(*spacing_m * xy) for xy in at])


def with_gaps(field, seed=1):
    random, hidden = np.random.default_rng(seed), np.zeros(field.values.shape, bool)
    for _ in range(hidden.size // 150):
        start = random.integers(20, len(hidden))
        hidden[start : start + 30, random.integers(hidden.shape[1])] = True
    return replace(field, values=np.where(hidden, np.nan, field.values)), hidden


@pytest.mark.parametrize(
    ("spacing_m", "step_s", "placed"), [(300, 60, 1), (25e3, 3600, 1), (300, 60, 0)]
)
def test_it_beats_the_last_value_at_any_scale_and_its_interval_holds(spacing_m, step_s, placed):
    field = network(spacing_m, step_s)
    gappy, hidden = with_gaps(field if placed else replace(field, places=None))
    last_seen = np.maximum.accumulate(np.where(hidden, 0, np.arange(len(hidden))[:, None]))
    last_value = np.take_along_axis(field.values, last_seen, axis=0)
    live, offline = impute(gappy, live=True), impute(gappy)

    errors = [
        np.abs(v - field.values)[hidden].mean() for v in (offline.values, live.values, last_value)
    ]
    assert errors[0] < errors[1] < 0.5 * errors[2]
    for filled in (live, offline):
        assert (
            0.8
            < ((filled.lower <= field.values) & (field.values <= filled.upper))[hidden].mean()
            < 0.98
        )
        assert np.array_equal(filled.values[~hidden], field.values[~hidden])


@pytest.mark.parametrize("placed", [True, False])
def test_live_estimates_never_see_a_later_row(placed):
    gappy, _ = with_gaps(network(steps=150))
    gappy.values[:40, 3] = np.nan
    gappy = gappy if placed else replace(gappy, places=None)
    whole, cut = (
        impute(gappy, live=True),
        impute(replace(gappy, values=gappy.values[:83]), live=True),
    )
    assert np.allclose(whole.values[:83], cut.values) and np.allclose(whole.upper[:83], cut.upper)


def test_silence_beside_a_fire_reads_higher_and_most_of_all_downwind():
    field = network()
    field.values[-30:, 5] = np.nan
    burning = replace(field, fires=[(360, field.places[4])])
    winds = (replace(burning, wind_from_deg=np.full(400, deg)) for deg in (90.0, 270.0))
    calm, upwind, downwind = (impute(f, live=True).values[-1, 5] for f in (field, *winds))
    assert calm < upwind < downwind


def test_a_large_network_is_filled_in_tiles():
    field = network(steps=60, side=14)
    gappy, hidden = with_gaps(field)
    assert np.median(np.abs(impute(gappy, live=True).values / field.values - 1)[hidden]) < 0.05


@pytest.mark.parametrize(
    "values",
    [
        [[1.0]],
        [[np.nan, 2.0]],
        [[5.0], [np.nan], [5.0]],
        [[5.0, np.nan]] * 40,
        [[np.nan] * 2] * 9 + [[1, 2]],
    ],
    ids=range(5),
)
@pytest.mark.filterwarnings("error")
def test_tiny_and_constant_tables(values):
    field = Field(np.array(values, float), 60.0)
    assert np.isfinite(impute(field).values).all()
    assert np.isfinite(impute(field, live=True).values[-1]).all()
    assert np.isfinite(impute_latest(field).values).all()


def test_drift_is_found_where_it_is_and_nowhere_else():
    random = np.random.default_rng(0)
    values = (
        8 + random.normal(0, 2, (40 * 24, 1)) + random.normal(0, 1, (40 * 24, 6)) + np.arange(6)
    )
    values[:, 2] += 0.2 * np.arange(len(values)) / 24
    for live in (False, True):
        drift = find_drift(Field(values, 3600.0), live)[-1]
        assert drift == pytest.approx([0, 0, 7.8, 0, 0, 0], abs=1.6)


def test_history_holds_a_value_until_it_runs_out_and_forgets_old_ones():
    history = History()
    history.note("own", HERE, 1.0, 0, holds_s=STEP_S)
    assert np.array_equal(history.table(2 * STEP_S)[-3:, 0], [1, 1, np.nan], equal_nan=True)
    history.note("own", HERE, 2.0, (STEPS + 5) * STEP_S, holds_s=0)
    assert np.nansum(history.table((STEPS + 5) * STEP_S)) == 2
