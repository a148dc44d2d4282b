from pathlib import Path
from typing import Literal

import pytest

from tocsin.agents.config import load_node_config
from tocsin.power.battery import Chemistry
from tocsin.runtime.config import load_config
from tocsin.runtime.errors import InputError
from tocsin.runtime.settings import Positive, Section
from tocsin.sim.scenario import load_scenario


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "node.yaml").write_text(text)
        return load_node_config(tmp_path / "node.yaml")

    return load


def test_every_mistake_is_reported_at_once_with_its_line_and_the_nearest_key(load, tmp_path):
    with pytest.raises(InputError) as error:
        load(
            "sampling:\n  calm: 60\npower:\n  idle_w: -1\n  "
            "battery: {chemistry: lifepo}\nlinks: [mqt]\n"
        )

    assert str(error.value).replace(f"{tmp_path}/", "").splitlines() == [
        "node.yaml:2: sampling.calm: unknown key; did you mean 'calm_s'?",
        "node.yaml:4: power.idle_w: cannot use '-1': Expected float > 0.0",
        "node.yaml:5: power.battery.chemistry: 'lifepo' is not known; did you mean 'lifepo4'?",
        "node.yaml:6: links[0]: unknown link 'mqt'; did you mean 'mqtt'?",
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name: a\nname: b", ":2: name: given twice"),
        ("name: [a\n", "not valid YAML"),
        ("- a", "expected `key: value`"),
        ("sampling: {calm_s: 5}", "shorter than fastest_s"),
        ("sampling: {calm_s: 2 min}", "expected a plain number"),
        ("sampling: {calm_s: .nan}", "expected a plain number"),
        ("consensus: {witnesses: 1}", "Expected int >= 2"),
        ("links: [{use: mqtt}]", "links[0].host: is required"),
        ("links: [{use: mqtt, host: a, password: b}]", "did you mean 'password_file'"),
        ("links: [{use: mqtt, host: a, prefix: a/#}]", "prefix"),
        ("agents: [missing.py]", "cannot load missing.py"),
        ("version: 2\nlater: 1", "version: 2 is from a newer Tocsin"),
        ("without: [imputaton]", "did you mean 'imputation'"),
        ("name: " + "[" * 5000, "nested too deeply"),
        ("#" * 2_000_000, "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_configs_are_explained(load, text, complaint):
    with pytest.raises(InputError) as error:
        load(text)
    assert complaint in str(error.value)


def test_values_are_read_as_people_mean_them(load, tmp_path):
    config = load(
        "\ufeffname: no\r\npower: {battery: {chemistry: Li_Ion}, idle_w: 1e0}\r\nkeys:\r\n"
    )

    assert (config.name, config.keys, config.power.idle_w) == ("no", None, 1.0)
    assert config.power.battery.chemistry is Chemistry.LI_ION
    assert config.state_dir == tmp_path / "state/node"


def test_a_users_file_brings_its_own_settings(load, examples):
    assert (
        load(f"agents: [{{use: {examples}/frost.py, below_c: 2}}]").agents[0].settings.below_c == 2
    )
    with pytest.raises(InputError, match="did you mean 'below_c'"):
        load(f"agents: [{{use: {examples}/frost.py, bellow_c: 2}}]")


def test_a_time_needs_no_seconds_and_a_day_no_time(tmp_path):
    def start(text):
        (tmp_path / "plan.yaml").write_text(f"start: {text}")
        return load_scenario(tmp_path / "plan.yaml").zoned_start.isoformat()

    assert start("2027-08-01") == "2027-08-01T00:00:00+00:00"
    assert start("2027-08-01 12:30-07:00") == "2027-08-01T12:30:00-07:00"
    with pytest.raises(InputError, match="write a time like"):
        start("01/08/2027")


type Tone = Literal["wail", "yelp"]
type Several[T] = tuple[T, ...]


class HornSettings(Section, frozen=True):
    tones: Several[Tone] = ()
    seconds: None | Positive = None  # noqa: RUF036
    folder: Path | None = None


def test_settings_may_be_annotated_with_type_aliases_and_none_in_any_place(tmp_path):
    (path := tmp_path / "horn.yaml").write_text("tones: [WAIL, yelp]\nseconds: 2.5\nfolder: a")
    assert load_config(path, HornSettings) == HornSettings(("wail", "yelp"), 2.5, tmp_path / "a")
    path.write_text("tones: wale\nseconds: 0")
    with pytest.raises(InputError, match=r"(?s)did you mean 'wail'.*Expected float > 0"):
        load_config(path, HornSettings)
