from random import Random

import numpy as np
import pytest

from tocsin.models.anomaly import AnomalyWatch
from tocsin.models.calibration import DAY_S, Peaks
from tocsin.models.detector import Detector
from tocsin.models.encoder import load_encoder
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.messages import Channel, Mode

CHANNELS = [Channel("x"), Channel("y")]


def signal(rows, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.1, (rows, 2))
    return noise + np.column_stack([np.sin(np.arange(rows) / 3), np.full(rows, 1000)])


def watch(alarms_per_month=1):
    return AnomalyWatch(CHANNELS, alarms_per_month, load_encoder().student(), Random(0))


def scan(watcher, rows, spacing_s=600):
    return watcher.scan([spacing_s * i for i in range(len(rows))], rows)


def test_rows_score_the_same_one_by_one_as_in_bulk_and_need_no_later_row():
    rows = signal(700)
    rows[:40, 1] = rows[300:310, 0] = np.nan
    live = watch()
    one_by_one = [live.scan([i], rows[i : i + 1])[0][0] for i in range(600)]
    assert one_by_one == pytest.approx(scan(watch(), rows)[0][:600], abs=0.01)


def test_only_the_encoder_sees_a_new_shape_at_the_same_level_and_spread():
    steps = np.arange(2000)
    sawtooth = np.where(steps < 1800, steps, -steps) % 11  # It turns to run backwards.
    rows = sawtooth[:, None] / 3 + signal(2000)[:, 1:]

    def contrast(embed):
        scores, _ = scan(AnomalyWatch(CHANNELS[:1], 1, embed, Random(0)), rows)
        return np.median(scores[1900:]) / max(scores[500:1800])

    assert contrast(load_encoder().student()) > 1.2 > contrast(None)


def test_an_anomaly_names_its_channel():
    rows = signal(3000)
    rows[2950:, 1] += 3
    time_s, reason = scan(watch(), rows)[1][-1]
    assert time_s == 2950 * 600 and reason.startswith("y follows") and "usual 1000" in reason


def test_a_long_event_does_not_become_normal():
    rows = signal(3000)
    rows[1000:, 1] += 2
    scores, _ = scan(watch(), rows)
    assert min(scores[2500:]) > 2 * max(scores[500:1000])


@pytest.mark.parametrize("rate", [0.5, 3])
def test_the_threshold_gives_the_stated_rate_of_alarms(rate):
    peaks, alarms = Peaks(), 0
    for peak in np.random.default_rng(1).lognormal(size=6000).tolist():
        alarms += peak > (peaks.threshold(rate, 30) or np.inf)
        peaks.add(peak, DAY_S)
        peaks.close()
    assert alarms / 200 == pytest.approx(rate, rel=0.25)
    assert len(peaks.peaks) == 365


def test_a_change_of_mode_keeps_the_bank_and_raises_no_alarm():
    detector = Detector(CHANNELS, DetectionSettings(), load_encoder(), Random(0))
    rows, modes = signal(4000), [Mode.LOW, Mode.ULTRA_LOW, Mode.NORMAL]
    rows[3900:, 1] += 3
    found = []
    for i, (x, y) in enumerate(rows.tolist()):
        if i >= 2000 and i % 100 == 0:
            detector.switch(modes[i // 100 % 3])
        found.append(detector.step(60.0 * i, {"x": x, "y": y}))

    assert not any(assessment.anomaly for assessment in found[2000:3900])
    assert np.mean([assessment.novelty for assessment in found[2000:3900]]) < 0.05
    assert any(assessment.anomaly for assessment in found[3900:3950])


def test_what_was_learnt_survives_a_restart():
    rows, before, after = signal(900), watch(), watch()
    scan(before, rows[:800])
    after.scorer.recall(before.scorer.remember())
    following = [next(each.scorer.scan(rows[800:])) for each in (before, after)]
    assert following[1] == pytest.approx(following[0], abs=0.01) and min(following[1]) > 0


def test_flat_empty_and_huge_channels_give_finite_scores():
    rows = np.column_stack([np.zeros(600), np.full(600, np.nan)])
    rows[500] = (1e38, -1e38)
    assert np.isfinite(scan(watch(), rows)[0]).all()
