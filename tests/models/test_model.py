import shutil

import msgspec
import numpy as np
import pytest
from commands import tocsin, tocsin_json

from tocsin.models.encoder import Encoder, load_encoder
from tocsin.models.folder import SHIPPED, WINDOW, Inputs, Model
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Fault, Mode

WINDOWS = np.random.default_rng(0).normal(size=(50, WINDOW)).astype(np.float32)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "model")


def test_each_student_is_smaller_than_the_last_and_the_smallest_fits_8_kb():
    sizes = [len(Model.read().graphs[mode]) for mode in Mode]
    assert sizes == sorted(set(sizes), reverse=True) and sizes[-1] <= 8192


def test_the_int8_layers_give_what_onnxruntime_gives():
    hidden = WINDOWS
    for number, layer in enumerate(Model.read().int8_layers()):
        weights = np.reshape(layer.weights, (-1, layer.inputs))
        hidden = (
            np.maximum(hidden, 0) if number else hidden
        ) @ weights.T * layer.scale + layer.biases
    hidden /= np.linalg.norm(hidden, axis=1, keepdims=True)
    assert hidden == pytest.approx(load_encoder().student(Mode.ULTRA_LOW)(WINDOWS), abs=1e-4)


@pytest.mark.parametrize("name", ["fp16.onnx", "model.json"])
def test_a_damaged_model_is_refused(folder, name):
    data = (folder / name).read_bytes()
    (folder / name).write_bytes(data.replace(b"16", b"17", 1) + b" ")
    with pytest.raises(InputError, match="checksum"):
        load_encoder(folder)


def test_a_mismatched_model_is_refused():
    model = Model.read()

    def resealed(**changes):
        return Model.sealed(msgspec.structs.replace(model.manifest, **changes), model.graphs).pack()

    with pytest.raises(InputError, match="takes 32 samples"):
        Model.unpack(resealed(inputs=Inputs(window=32)))
    with pytest.raises(InputError, match="does not give"):
        Encoder(Model.unpack(resealed(dimensions=5))).student()


def test_a_node_goes_on_with_the_last_good_model(testbed, folder):
    shipped = Model.read()
    own = Model.sealed(msgspec.structs.replace(shipped.manifest, scores={}), shipped.graphs)
    own.write(folder)
    bed = testbed(detection=DetectionSettings(model=folder))
    bed.run(minutes=10)
    bed[0].power_off()
    (folder / "fp32.onnx").write_bytes(b"")
    bed[0].power_on()
    bed.run(minutes=10)

    assert any(fault.part == "model" and fault.reason for fault in bed[0].messages(Fault))
    assert bed[0].station.node.supervisor.wards["detection"].agent.encoder.model == own


def test_training_on_logs_gives_a_model_that_detect_runs(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "model"
    rows = (f"{1600000000 + 60 * i},{np.sin(i / 7) + i % 5},{i % 11 or ''}\n" for i in range(600))
    log.write_text("time,a,b\n" + "".join(rows))
    assert "log.csv" in tocsin("train", log, "--out", out, "--for-group", "lug.csv").stderr
    options = "--out", out, "--steps", 100, "--for-group", "log.csv"
    scores = tocsin_json("train", log, *options)["scores"]

    assert scores["teacher_retrieval"] > scores["untrained_retrieval"] + 0.1
    assert scores["ultra_low_retrieval"] > scores["untrained_retrieval"]
    assert Model.read(out).manifest.inputs.trained_on == ("generated series", "log.csv")
    assert tocsin_json("detect", log, "--model", out)["rows"] == 600
    assert "--force" in tocsin("train", log, "--out", out).stderr
