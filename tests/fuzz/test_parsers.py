"""Every parser gives a result or its documented error, whatever it is fed."""

from contextlib import suppress
from random import Random

import pytest
from fuzz import files, options, wires  # noqa: F401 (they fill the table)
from fuzz.table import TARGETS, damaged
from hypothesis import Phase, given, settings
from hypothesis import strategies as st


@pytest.mark.parametrize("name", TARGETS)
def test_any_damage_gives_a_result_or_the_documented_error(name, tmp_path):
    run, seeds, refusals = TARGETS[name]
    for seed in seeds:
        run(seed, tmp_path)

    @settings(derandomize=True, max_examples=60, deadline=None, phases=[Phase.generate])
    @given(st.sampled_from(seeds), st.lists(st.integers().map(Random), min_size=1, max_size=3))
    def survives(data, randoms):
        for random in randoms:
            data = damaged(data, random)
        with suppress(*refusals):
            run(data, tmp_path)

    survives()
