"""Planning on the mesh, and traffic as it happens."""

import dataclasses
import os

import numpy as np
import pytest
from commands import running_node, tocsin, tocsin_json
from small_town import write_town

from tocsin.agents.evacuation.agent import Planner, load_town
from tocsin.agents.evacuation.belief import Sign, fire_caution, road_state
from tocsin.agents.evacuation.queues import Queues
from tocsin.agents.evacuation.roadside import Roadside
from tocsin.agents.evacuation.zones import ZonePlanner
from tocsin.runtime.messages import Heard, Outgoing, Sample
from tocsin.runtime.messages.public import Evacuation, RoadReport, ZonePlan
from tocsin.runtime.settings import Plugin
from tocsin.sim.harness import ORIGIN
from tocsin.sim.people import PeopleSettings, warned_s
from tocsin.sim.report import write_report
from tocsin.sim.run import simulate
from tocsin.sim.scenario import load_scenario

WEST, EAST = 0, 1


@pytest.fixture
def files(tmp_path):
    return write_town(tmp_path)


@pytest.fixture
def burning(testbed, files):
    bed = testbed(
        Plugin("evacuation", Planner, files), nodes=[(0, 2000 + 300 * i) for i in range(4)]
    )
    bed.run(minutes=20)
    assert not bed[0].messages(Evacuation)
    for probe in bed:
        probe.air |= {"pm25": 600, "co": 6}
    bed.run(minutes=15)
    return bed


def followed(*probes):
    return {
        (e.generation, e.planner, e.exits) for e in (p.messages(Evacuation)[-1] for p in probes)
    }


def heard(report, role="node", sent_s=0):
    return Heard(report, 1, "", role, ORIGIN, 0, 1, sent_s)


def test_one_plan_holds_without_flapping_and_outlives_its_planner(burning):
    ((_, planner, exits),) = followed(*burning)
    assert exits == bytes([WEST])
    burning[planner - 1].power_off()
    survivors = [probe for probe in burning if probe.id != planner]
    burning.run(minutes=80)

    ((generation, successor, _),) = followed(*survivors)
    assert (generation, successor != planner) == (2, True)
    assert {e.exits for probe in survivors for e in probe.messages(Evacuation)} == {exits}


def test_news_on_one_side_of_a_partition_leads_to_one_plan_when_it_heals(burning):
    burning.partition(burning[0], burning[1])
    burning[0].publish(Outgoing.of(RoadReport("west rd", closed=True), 0))
    burning.run(minutes=10)
    assert [probe.messages(Evacuation)[-1].destination for probe in burning] == [
        "east",
        "east",
        "west",
        "west",
    ]

    burning.partition()
    burning.run(minutes=25)
    assert [exits for _, _, exits in followed(*burning)] == [bytes([EAST])]


def test_a_queue_that_a_roadside_node_counts_sends_the_town_the_other_way(testbed, files):
    road = Plugin.of(Roadside, length_m=500, place=ORIGIN.moved(-700, 0))
    bed = testbed(road, Plugin("evacuation", Planner, files), nodes=[(0, 2000), (0, 2300)])
    bed.run(minutes=20)
    for probe in bed:
        probe.air |= {"pm25": 600, "co": 6}
    for entered, left in [(4, 4)] * 15 + [(14, 6)] * 15:
        bed[0].publish(Sample({"vehicles_in": entered, "vehicles_out": left}))
        bed.run(minutes=1)
    destinations = [evacuation.destination for evacuation in bed[1].messages(Evacuation)]
    assert (destinations[0], destinations[-1]) == ("west", "east")


def test_a_plan_that_leads_nowhere_is_not_followed(burning, files):
    burning[0].publish(Outgoing.of(ZonePlan(load_town(files)[2], 1000, bytes([7])), 0))
    burning.run(minutes=10)
    assert {e.exits for probe in burning for e in probe.messages(Evacuation)} == {bytes([WEST])}
    assert min(generation for generation, _, _ in followed(*burning)) > 1000


def test_only_an_operator_closes_and_a_report_spreads_and_ages(files):
    roads, report = load_town(files)[0].roads, RoadReport("West Road", closed=True)

    def by_name(values):
        return {name: float(value) for name, value in zip(roads.names, values, strict=True)}

    unsafe_s, caution = road_state(roads, [heard(report)], 1800)
    assert np.isinf(unsafe_s).all()
    assert by_name(caution) == {
        "West Road": pytest.approx(1 + 900 / by_name(roads.travel_s)["West Road"]),
        "Main Street": 1.5,
        "East Road": 1,
        "Hill Street": 1.5,
    }
    assert by_name(road_state(roads, [heard(report, "operator")], 0)[0])["West Road"] == 0
    assert np.isinf(road_state(roads, [heard(report, "operator")], 7 * 3600)[0]).all()


def test_a_blockage_costs_half_an_hour_however_short_its_piece_of_road(files):
    roads = load_town(files)[0].roads
    roads = dataclasses.replace(roads, travel_s=roads.travel_s / 100)
    caution = road_state(roads, [heard(RoadReport("West Road", closed=True))], 0)[1]
    west = roads.names.index("West Road")
    assert (caution[west] - 1) * roads.travel_s[west] == pytest.approx(1800)


def test_flames_make_the_roads_downwind_dearer(files):
    roads = load_town(files)[0].roads
    west = roads.names.index("West Road")
    from_east, from_west = (
        fire_caution(roads, [Sign(ORIGIN, True)], deg)[west] for deg in (90, 270)
    )
    assert from_east > 2.5 * from_west


def test_nobody_is_sent_through_flames_to_save_half_an_hour(files):
    town, zones, _ = load_town(files)
    roads = town.roads
    slow = np.where(np.array(roads.names) == "East Road", 12.0, 1.0)
    flames = fire_caution(roads, [Sign(ORIGIN.moved(-1200, 0), True)], 0)
    town = town.threatened(town.unsafe_s, slow)
    assert ZonePlanner(town, zones).improve() == bytes([WEST])
    assert ZonePlanner(town.threatened(town.unsafe_s, flames), zones).improve() == bytes([EAST])


def test_a_queue_spills_back_and_the_fire_catches_whoever_is_still_there(files):
    town = load_town(files)[0]
    roads = town.roads
    tree = roads.quickest(roads.travel_s, [town.destination_at[EAST]])
    hill, main, _ = tree.links_from(town.origin_at[0])
    links = np.arange(len(roads.tail))
    narrowed = dataclasses.replace(roads, vehicles_per_s=np.where(links == main, 0.05, 0.5))
    burns_s = np.where(links == hill, 600, np.inf)
    queues = Queues(narrowed, burns_s, lambda _, junction, __: tree.link[junction], 100)
    for vehicle in range(100):
        queues.start(vehicle, town.origin_at[0])
    while queues.now_s < 500:
        queues.step()
    assert len(queues.on_link[main]) == pytest.approx(300 / 7.5, abs=1)
    assert queues.waiting()[hill] > 20
    while not queues.idle:
        queues.step()
    assert 20 < queues.caught.sum() == 100 - np.isfinite(queues.out_s).sum()


def test_translation_warns_the_others_sooner_and_nobody_later(files):
    people = PeopleSettings(files.roads, files.origins, files.exits)
    group_of = np.arange(2000) % 4
    english, every = (
        warned_s(people, group_of, languages, np.zeros(2000), np.random.default_rng(0))
        for languages in (["en-US"], ["en-US", "es-US", "zh-Hans"])
    )
    assert (every <= english).all()
    assert every[group_of == 2].mean() < english[group_of == 2].mean() / 2


def test_a_simulated_town_drives_out_and_the_report_shows_it(files, page, tmp_path):
    (tmp_path / "s.yaml").write_text("""
    duration_h: 1.6
    nodes: {count: 9, spacing_m: 400, centre: {east_m: -600, north_m: -900}}
    fires: [{at_h: 0.3, place: {east_m: -1500, north_m: -1400}}]
    people: {roads: t.osm, origins: o.csv, exits: e.csv}
    """)
    outcome = simulate(load_scenario(tmp_path / "s.yaml"))
    town = outcome.summary["evacuation"]
    assert town["plans"] >= 1 and town["out"] > 150
    assert sum(group["households"] for group in town["groups"]) == 200

    page.goto(write_report(outcome, tmp_path).as_uri())
    page.wait_for_selector("body[data-ready]")
    assert page.locator("#people .chart").count() == 4
    assert page.get_attribute(".roads .moving", "d")


def test_an_operator_closes_a_road_that_must_exist(files, examples, tmp_path):
    town, key = tmp_path / "town", tmp_path / "duty.key"
    tocsin_json("init", examples / "sites.csv", "--out", town)
    config, env = town / "ridge/plain.yaml", os.environ | {"TOCSIN_PASSPHRASE": "correct horse"}
    config.write_text("keys: keys\n")
    via = ("--key", key, "--via", config)
    with running_node(config):
        tocsin_json("mesh", "operator", town, "duty", *via, env=env)
        close = ("road", "close", "--roads", files.roads, *via)
        assert tocsin_json(*close, "west rd", env=env)["links"] == 2
        assert "did you mean 'west road'" in tocsin(*close, "Wset Road", env=env).stderr
