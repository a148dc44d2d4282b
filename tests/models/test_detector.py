import shutil
from random import Random

import numpy as np
import pytest

from tocsin.models.detector import Detector
from tocsin.models.encoder import SHIPPED, Encoder, load_encoder
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Channel, Hazard

CHANNELS = [Channel(name, name) for name in ("pm25", "co", "temperature", "humidity")]
CLEAN = {"pm25": 5.0, "co": 0.1, "temperature": 20.0, "humidity": 40.0}


def hazards(*minutes, channels=CHANNELS):
    detector = Detector(channels, DetectionSettings(), None, Random(0))
    samples = [{}] * 60 + list(minutes)
    steps = (detector.step(60 * i, CLEAN | sample) for i, sample in enumerate(samples))
    return {report.hazard for assessment in steps for report in assessment.alerts}


def test_a_plume_gas_or_heat_is_a_wildfire():
    for cue in ({"pm25": 200}, {"co": 9}, {"temperature": 90}):
        assert hazards(*[cue] * 4) == {Hazard.WILDFIRE}


def test_a_glitch_fog_or_a_hot_day_is_nothing():
    assert hazards({"pm25": 900}, {"pm25": 900}, {}) == set()
    assert hazards(*[{"pm25": 400, "humidity": 99}] * 60) == set()
    assert hazards(*[{"temperature": 48}] * 60) == set()


def test_slow_haze_is_smoke_and_a_plume_under_it_is_still_a_wildfire():
    haze = [{"pm25": 5 + minute / 2} for minute in range(200)]
    assert hazards(*haze) == {Hazard.SMOKE}
    assert hazards(*haze, *[{"pm25": 300}] * 4) == {Hazard.SMOKE, Hazard.WILDFIRE}


def test_one_twin_alone_raises_nothing():
    twins = [*CHANNELS, Channel("twin", "pm25")]
    assert hazards(*[{"twin": 900}] * 30, channels=twins) == set()


def test_a_new_shape_on_an_unknown_channel_is_novel():
    detector = Detector([Channel("x")], DetectionSettings(), load_encoder(), Random(0))
    values = np.sin(np.arange(900) / 3) + np.random.default_rng(0).normal(0, 0.05, 900)
    values[850:] = np.sin(np.arange(50) * 2)
    novelty = [detector.step(i, {"x": float(x)}).novelty for i, x in enumerate(values)]
    assert np.mean(novelty[500:850]) < 0.05 and max(novelty[850:]) == 1


def test_a_damaged_model_is_refused(tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "m")
    with (tmp_path / "m/student.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(InputError, match="checksum"):
        Encoder(tmp_path / "m")


def test_training_gives_a_model_that_runs_and_beats_an_untrained_one(tmp_path):
    import torch

    from tocsin.models.training.train import train

    torch.set_num_threads(1)
    scores = train(tmp_path, steps=100).scores

    assert scores["student_retrieval"] > scores["untrained_retrieval"] + 0.05
    embeddings = Encoder(tmp_path)(np.eye(3, 32, dtype=np.float32))
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx(1, abs=1e-5)
