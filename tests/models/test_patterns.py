import csv
import hashlib
import math
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.models.encoder import load_encoder
from tocsin.models.patterns.agreement import VOCABULARY, agree, code_of, foretold, summarise
from tocsin.models.patterns.events import Events
from tocsin.models.patterns.files import read_events
from tocsin.models.patterns.miner import mine
from tocsin.models.patterns.ranking import rank
from tocsin.models.patterns.shapes import Shapes
from tocsin.models.patterns.symbols import TIDAL_DAY_S, Symbolizer
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import UNITS, Outgoing
from tocsin.runtime.messages.learning import AgreedPattern, PatternSummary, Tally

HOUR_S = 3600
GAPS = st.sampled_from([1, 2, 3, math.inf])


def supports(events, *limits):
    mined = mine(events, *limits)
    return {
        "".join(events.names[i] for i in p): n
        for p, n in zip(mined.items, mined.support, strict=True)
    }


def matches(timed, gap):
    """Every choice of events, by brute force: the first one's place, and what they spell."""
    for length in range(1, len(timed) + 1):
        for chosen in combinations(range(len(timed)), length):
            if all(0 < timed[b][0] - timed[a][0] <= gap for a, b in pairwise(chosen)):
                yield chosen[0], "".join(timed[i][1] for i in chosen)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text("abc", max_size=7), max_size=6), st.integers(1, 3), GAPS)
def test_sequences_agree_with_brute_force(sequences, least, gap):
    counts = Counter(w for s in sequences for w in {w for _, w in matches(list(enumerate(s)), gap)})
    assert supports(Events.of_sequences(sequences), least, gap) == {
        w: n for w, n in counts.items() if n >= least
    }


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sets(st.tuples(st.integers(0, 9), st.sampled_from("abc")), max_size=9),
    st.integers(1, 3),
    GAPS,
)
def test_a_stream_with_ties_agrees_with_brute_force(events, least, gap):
    counts = Counter(word for _, word in set(matches(sorted(events), gap)))
    assert supports(Events.of_stream(events), least, gap) == {
        w: n for w, n in counts.items() if n >= least
    }


def test_every_published_digest_matches(data):
    for row in csv.DictReader((data / "patterns/expected.csv").read_text().splitlines()):
        events = read_events([data / f"patterns/{row['dataset']}.txt"])
        mined = mine(events, int(row["min_count"]), float(row["max_gap"] or math.inf))
        found = zip(mined.items, mined.support, strict=True)
        lines = [f"{' '.join(events.names[i] for i in p)}:{n}\n" for p, n in found if len(p) > 1]
        assert hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()[:16] == row["sha256_16"]


@pytest.mark.parametrize("sequence", [[str(n) for n in range(40)], ["a"] * 500])
def test_an_explosion_is_refused(sequence):
    with pytest.raises(InputError, match="raise --min-count"):
        mine(Events.of_sequences([sequence]), 1)


def storms(seed=0):
    random = np.random.default_rng(seed)
    falls = np.arange(14) * 900.0 * HOUR_S
    rises = [(t + (5 + i % 5) * HOUR_S, "water rises") for i, t in enumerate(falls) if i % 5 != 2]
    noise = [(t, "air is hot") for t in random.uniform(0, falls[-1], 100)]
    return [(t, "pressure falls fast") for t in falls] + rises + noise


def test_a_pattern_is_measured_ranked_and_said():
    events = Events.of_stream(storms())
    best = rank(events, mine(events, 3, 12 * HOUR_S), 12 * HOUR_S)[0]

    hours = [5 + i % 5 for i in range(14) if i % 5 != 2]
    assert best.sentence() == "pressure falls fast, then water rises within 9 h: 11 of 14 times"
    assert best.duration_mean / HOUR_S == pytest.approx(np.mean(hours))
    assert best.duration_variance / HOUR_S**2 == pytest.approx(np.var(hours))
    assert (best.significant, best.later_support, best.later_tries) == (True, 3, 4)
    assert best.predictive_power == pytest.approx(0.75, abs=0.01)


def test_two_nodes_must_find_a_precursor_and_shuffled_events_give_none():
    gap_s, random = 12 * HOUR_S, np.random.default_rng(0)
    one, other = (summarise(storms(seed), gap_s, 3) for seed in (1, 2))
    assert agree({1: one}, gap_s) == agree({1: one, 2: other}, 1800) == ()
    assert agree({1: one, 2: other}, gap_s) == agree({2: other, 1: one}, gap_s)
    assert (
        str(*agree({1: one, 2: other}, gap_s))
        == "pressure falls fast, then water rises: 22 of 28 times"
    )
    shuffled = [(random.uniform(0, 12_000 * HOUR_S), symbol) for _, symbol in storms()]
    assert summarise(shuffled, gap_s, 3).tallies == ()


def test_a_lead_up_is_noticed_only_in_order_and_in_time():
    precursor = AgreedPattern(("a", "b", "c"), 1, 1, (1, 2))
    assert foretold([precursor], [(0, "a"), (5, "x"), (9, "b")], 10)
    assert not foretold([precursor], [(0, "a"), (11, "b")], 10)
    assert not foretold([precursor], [(0, "b"), (1, "a")], 10)


def test_the_fullest_summary_fits_a_frame_and_codes_are_distinct():
    Outgoing.of(PatternSummary(86_400, (Tally((0xFFFF,) * 3, 0xFFFF, 0xFFFF),) * 6), 0)
    assert len(set(map(code_of, VOCABULARY))) == len(VOCABULARY)


@pytest.mark.parametrize("step_s", [360, 3600])
def test_symbols_do_not_depend_on_datum_tide_or_sampling(step_s):
    times_s = np.arange(0, 6 * 86_400, step_s)
    level = 12 + np.sin(4 * np.pi * times_s / TIDAL_DAY_S) + 0.45 * (times_s > 4 * 86_400)
    symbolizer = Symbolizer()
    assert [
        s
        for t, m in zip(times_s, level, strict=True)
        for s in symbolizer.step(t, {"water_level": m})
    ] == ["water rises"]


def test_a_shape_is_named_with_its_encoder():
    encoder, noise = load_encoder(), np.random.default_rng(0).normal(0, 1, 400)
    shapes = Shapes(encoder)
    (symbol,) = [s for i, x in enumerate(noise) for s in shapes.step({"pm25": x - 40 * (i > 301)})]
    assert symbol.startswith("pm25 steps down (encoder ")
    assert symbol in [name for quantity in UNITS for name in shapes.names(quantity)]
