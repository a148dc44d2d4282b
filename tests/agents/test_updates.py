"""Signed updates, their rollback, and safe mode."""

import msgspec
import pytest

from tocsin.agents.sensing import Sensing
from tocsin.agents.updates import config_update
from tocsin.comms.keys import Authority
from tocsin.comms.updates import sign_update
from tocsin.models.folder import Model
from tocsin.runtime import Agent
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Fault, Level, Mode, Notice, Signed


@pytest.fixture
def send(tmp_path):
    def to_first_node(bed, text=None, model=None, version=1, authority=None):
        (tmp_path / "changes.yaml").write_text(text or "")
        content = model.pack() if model else config_update(tmp_path / "changes.yaml")
        name, authority = "model" if model else "config", authority or bed.network.authority
        bed[0].publish(Signed(sign_update(authority, name, content, version)))

    return to_first_node


def setup_of(probe):
    return probe.station.node.supervisor.wards["sensing"].plugin.settings


def notices(probe):
    return [heard.message.text for heard in probe.heard(Notice)]


def test_a_config_crosses_the_mesh_changes_only_its_keys_and_is_kept(testbed, send):
    bed = testbed(nodes=3)
    send(bed, "sampling: {calm_s: 60}", authority=Authority())
    bed.run(minutes=10)
    assert setup_of(bed[0]).config.sampling.calm_s == 120

    send(bed, "sampling: {calm_s: 60}\npower: {battery: {capacity_wh: 63}}")
    bed.run(hours=1)
    for _ in range(4):  # Once it is kept, power cuts do not undo it.
        bed[2].power_off()
        bed[2].power_on()
    for probe in bed:
        config = setup_of(probe).config
        assert (config.sampling.calm_s, config.sampling.fastest_s) == (60, 15)
        assert config.power.battery.capacity_wh == 63 and not notices(probe)
    assert [probe.station.node.boots for probe in bed] == [2, 2, 6]


def test_a_config_that_blinds_the_node_is_rolled_back_to_the_last_good_one(testbed, send):
    bed = testbed(nodes=2)
    send(bed, "sampling: {calm_s: 60}")
    bed.run(hours=1)
    send(bed, "sampling: {fastest_s: 9000, calm_s: 9000}", version=2)
    bed.run(hours=2)
    assert [setup_of(probe).config.sampling.calm_s for probe in bed] == [60, 60]
    assert {heard.origin for heard in bed[0].heard(Notice)} == {1, 2}
    assert set(notices(bed[0])) == {"config update rolled back: too few samples were taken"}


def test_an_update_is_rolled_back_after_a_crash_or_failed_starts(testbed, send, monkeypatch):
    bed = testbed()
    send(bed, "sampling: {calm_s: 60}")
    bed.run(minutes=2)
    for _ in range(3):
        assert setup_of(bed[0]).config.sampling.calm_s == 60
        bed[0].power_off()
        bed[0].power_on()
    assert setup_of(bed[0]).config.sampling.calm_s == 120

    start, bed.allow_crashes = Sensing.start, True
    monkeypatch.setattr(
        Sensing, "start", lambda s: start(s) or 1 / (s.settings.config.sampling.calm_s - 70)
    )
    send(bed, "sampling: {calm_s: 70}", version=2)
    bed.run(minutes=5)
    assert setup_of(bed[0]).config.sampling.calm_s == 120 and len(bed.network.crashes) == 1


def test_a_sound_model_is_kept_and_one_that_does_not_run_is_rolled_back(testbed, send):
    shipped, bed = Model.read(), testbed()
    good = Model.sealed(msgspec.structs.replace(shipped.manifest, scores={}), shipped.graphs)
    send(bed, model=good)
    bed.run(hours=1)
    send(bed, model=Model.sealed(good.manifest, good.graphs | {Mode.ULTRA_LOW: b"junk"}), version=2)
    bed.run(minutes=10)
    assert setup_of(bed[0]).model == good.pack()
    assert notices(bed[0])[-1].startswith("model update rolled back")


@pytest.mark.parametrize(
    "text", ["", "agents: [x.py]", "detection: {model: m}", "sampling: {calm_s: fast}", "links: []"]
)
def test_an_update_holds_only_settings(tmp_path, text):
    (tmp_path / "changes.yaml").write_text(text)
    with pytest.raises(InputError):
        config_update(tmp_path / "changes.yaml")


class Mine(Agent):
    pass


def test_repeated_failed_starts_lead_to_a_safe_mode_that_still_alerts(testbed):
    bed = testbed(Mine, nodes=2)
    for _ in range(5):
        assert "Mine" in bed[0].station.node.supervisor.wards
        bed[0].power_off()
        bed[0].power_on()
    assert "Mine" not in bed[0].station.node.supervisor.wards
    bed.run(minutes=20)
    assert any(fault.part == "safe mode" for fault in bed[0].messages(Fault))
    assert "safe mode" in notices(bed[1])[-1]

    bed[0].air.update(pm25=400, co=5)
    bed.run(minutes=10)
    assert [verdict.level for verdict in bed[1].hazards] == [Level.SUSPECTED]
    bed[0].air.update(pm25=5, co=0.15)
    bed.run(hours=7)
    assert "Mine" in bed[0].station.node.supervisor.wards and notices(bed[1])[-1] == ""
