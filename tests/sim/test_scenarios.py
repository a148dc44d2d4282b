import os
from datetime import UTC, datetime

import pytest
from commands import tocsin_json
from msgspec.structs import replace

from tocsin.runtime.errors import InputError
from tocsin.sim.report import write_report
from tocsin.sim.run import simulate
from tocsin.sim.scenario import load_scenario


def shortened(scenario, fire_at_h=1.0):
    """The same fire and faults, after less of the calm."""
    cut_h = scenario.fires[0].at_h - fire_at_h
    fires, faults = (
        [replace(e, at_h=e.at_h - cut_h) for e in es] for es in (scenario.fires, scenario.faults)
    )
    return replace(scenario, duration_h=fire_at_h + 0.5, fires=fires, faults=faults)


def written(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text)
    return tmp_path / "s.yaml"


def assert_confirmed_and_caught_up(outcome):
    summary = outcome.summary
    assert 0 < summary["first_suspected_s"] <= summary["first_confirmed_s"] < 1200
    trouble = ("false_confirmed", "duty_cycle_violations", "agent_crashes")
    assert [summary[key] for key in trouble] == [0, 0, 0]
    story = [moment.kind for moment in outcome.moments if moment.text.startswith("node-12 ")]
    assert story == ["brownout", "boot", "caught up"]


def test_the_demo_confirms_its_fire_and_nothing_before_it():
    assert_confirmed_and_caught_up(simulate(load_scenario(), seed=0))


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_demos_fire_is_confirmed_on_other_seeds(seed):
    assert_confirmed_and_caught_up(simulate(shortened(load_scenario()), seed))


def test_roxborough(data, examples, monkeypatch):
    monkeypatch.setenv("TOCSIN_DATA", str(data))
    assert_confirmed_and_caught_up(simulate(shortened(load_scenario(examples / "roxborough.yaml"))))


def test_two_fires_far_apart_stay_two(examples):
    summary = simulate(shortened(load_scenario(examples / "two-fires.yaml"), 0.5)).summary
    assert [(h["hazard"], h["level"]) for h in summary["hazards"]] == [
        ("wildfire", "confirmed")
    ] * 2


def test_one_seed_gives_one_trace_in_any_process(tmp_path):
    text = "duration_h: 0.6\nnodes: {count: 9}\n"
    text += "fires: [{at_h: 0.2, place: {east_m: -1000, north_m: -600}}]"

    def trace(seed, hash_seed):
        options = {"env": os.environ | {"PYTHONHASHSEED": hash_seed}, "cwd": tmp_path}
        return tocsin_json("sim", written(tmp_path, text), "--seed", seed, **options)[
            "trace_sha256"
        ]

    assert trace(1, "1") == trace(1, "2") != trace(2, "1")


def test_fog_haze_a_barbecue_and_broken_sensors_confirm_no_fire(tmp_path):
    text = """
    duration_h: 14
    nodes: {count: 9}
    fog: [{at_h: 1, for_h: 2}]
    haze: [{at_h: 5, for_h: 5, pm25_ug_m3: 120}]
    small_sources: [{at_h: 4, place: {east_m: -30, north_m: -20}}]
    faults:
      - {at_h: 1, node: node-01, kind: stuck_sensor}
      - {at_h: 1, node: node-02, kind: dead_sensor}
    """
    outcome = simulate(load_scenario(written(tmp_path, text)))
    confirmed = [moment.text.split()[0] for moment in outcome.moments if moment.kind == "confirmed"]
    assert confirmed == ["Smoke"]


def test_a_confirmation_with_no_fire_is_counted_as_false(tmp_path):
    text = "duration_h: 1\nnodes: {count: 9}\nhaze: [{at_h: 0.3, rise_h: 0.01, pm25_ug_m3: 900}]"
    assert simulate(load_scenario(written(tmp_path, text))).summary["false_confirmed"] >= 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("fires: [{at_h: 1, place: {east_m: 9000}}]", "off the map"),
        ("fires: [{at_h: 1, place: {}}]", "nothing to burn"),
        ("fires: [{at_h: 30, place: {}}]", "after the end"),
        ("faults: [{at_h: 1, node: node-1, kind: power_cut}]", "did you mean 'node-"),
        ("nodes: {csv: none.csv}", "No such file"),
    ],
)
def test_bad_scenarios_are_explained(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        simulate(load_scenario(written(tmp_path, text)))


@pytest.mark.parametrize(
    "trouble",
    [
        "dust: [{at_h: 0.4, pm25_ug_m3: 400}]",
        "fireworks: [{at_h: 0.4, place: {east_m: -300}}]",
        "small_sources: [{at_h: 0.4, pm25_g_h: 80, place: {east_m: -35}}]",
    ],
)
def test_a_plume_across_two_nodes_is_suspected_and_not_confirmed(tmp_path, trouble):
    text = "duration_h: 1.3\nnodes: {count: 2, spacing_m: 30, jitter_m: 0}\n"
    text += "weather: {wind_m_s: 1, wind_from_deg: 270, meander_deg: 5}\n"
    hazards = simulate(load_scenario(written(tmp_path, text + trouble))).summary["hazards"]
    fires = [(h["level"], len(h["witnesses"])) for h in hazards if h["hazard"] == "wildfire"]
    assert fires == [("suspected", 2)]


def test_katrina_reaches_the_village_through_the_mesh(data, examples, monkeypatch, tmp_path, page):
    monkeypatch.setenv("TOCSIN_DATA", str(data))
    scenario = load_scenario(examples / "coast.yaml")
    outcome = simulate(replace(scenario, start=datetime(2005, 8, 25, tzinfo=UTC), duration_h=108))

    summary = outcome.summary
    assert summary["surge_peak_m"] == 1.346
    assert summary["surge_notified_lead_h"] > max(summary["surge_confirmed_lead_h"], 12)
    assert (summary["false_confirmed"], summary["agent_crashes"]) == (0, 0)
    texts = [moment.text for moment in outcome.moments]
    assert any(text.startswith("Surge suspected, and people are told. buoy") for text in texts)
    assert "All 6 running nodes know of the surge" in texts

    page.goto(write_report(outcome, tmp_path).as_uri())
    page.wait_for_selector("body[data-ready]")
    assert "Wave height" in page.inner_text("body") and "fire" not in page.inner_text("body")
