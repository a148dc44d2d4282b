from itertools import islice

import networkx
import numpy as np
import pytest
from msgspec.structs import replace

from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.sites import Site
from tocsin.sim.draft import Draft
from tocsin.sim.ignitions import Threat
from tocsin.sim.landscape import GENERATED_CENTRE, Landscape, TerrainSettings
from tocsin.sim.radio import Channel, RadioSettings
from tocsin.sim.scenario import Risk, Scenario, Wind, load_scenario
from tocsin.sim.siting.place import place_nodes
from tocsin.sim.siting.search import Search, _skeleton

HILLS = Scenario(terrain=TerrainSettings(size_m=3000, town_radius_m=300, relief_m=400))
PLAIN = Scenario(terrain=TerrainSettings(size_m=3000, town_radius_m=300, relief_m=0))


def sites_at(points_m):
    return [Site(f"{n}", GENERATED_CENTRE.moved(at.real, at.imag)) for n, at in enumerate(points_m)]


@pytest.mark.parametrize(("from_deg", "side"), [(270, -1), (90, 1)])
def test_threatening_fires_start_upwind_of_the_homes(from_deg, side):
    threat = Threat(replace(PLAIN, risk=Risk(winds=(Wind(from_deg, 6),))))
    fires_m = threat.landscape.metres(f.place for f in islice(threat.ignitions("test", 10), 60))
    assert np.mean(np.sign(fires_m.real) == side) > 0.75


def test_placed_nodes_beat_a_grid_and_outlive_any_loss_in_the_simulators_channel():
    placement = place_nodes(HILLS, 8, fires=90)
    landscape, summary = placement.threat.landscape, placement.summary()
    positions_m = [landscape.origin.offset_to(site.place) for site in placement.sites]
    mesh = networkx.DiGraph(Channel(HILLS.radio, positions_m, 0, landscape).links)
    assert len(mesh) == 8
    assert networkx.is_biconnected(mesh.to_undirected(reciprocal=True))
    assert summary["corroboration_s"] < summary["grid"]["corroboration_s"]
    assert summary["curve"][-1]["detection_s"] < summary["curve"][0]["detection_s"]


@pytest.mark.parametrize(("ridge_m", "chosen"), [(0, True), (200, False)])
def test_the_best_site_is_given_up_if_a_ridge_cuts_it_off(ridge_m, chosen):
    ground_m = np.zeros((50, 50))
    ground_m[:, 24:26] = ridge_m
    terrain = Landscape(Place(39, -121), ground_m, np.ones((50, 50), np.int16))
    points_m = np.array([300, -300, -300 + 200j, -400 - 200j])
    seen_s = np.array([[100], [900], [900], [900]], np.int16)
    sites = Search(points_m, seen_s, RadioSettings(), terrain, 2, 0).best(3, 5)
    assert (len(sites), 0 in sites) == (3, chosen)


@pytest.mark.parametrize("chance", [0.05, 0.1, 0.2, 0.6])
def test_a_skeleton_has_the_weak_points_of_its_mesh(chance):
    def parts(graph):
        return sorted(map(sorted, networkx.biconnected_components(graph)))

    for seed in range(50):
        mesh = networkx.gnp_random_graph(20, chance, seed)
        assert parts(_skeleton(networkx.to_numpy_array(mesh) > 0)) == parts(mesh)


def test_candidates_in_a_ring_are_all_needed_and_a_spur_is_left_out():
    ring_m = 850 * np.exp(2j * np.pi * np.arange(7) / 7)
    placement = place_nodes(PLAIN, 8, sites_at([*ring_m, 1490, 9000]), fires=10)
    assert sorted(site.name for site in placement.sites) == list("0123456")
    assert "off the map" in placement.notes[0]
    assert "Only 7 of 8" in placement.notes[1]


def test_candidates_in_a_line_are_refused():
    with pytest.raises(InputError, match="stays connected"):
        place_nodes(PLAIN, 4, sites_at([-1200, -400, 400, 1200]), fires=10)


def test_a_scenario_saved_elsewhere_still_finds_its_files(tmp_path, examples, monkeypatch):
    monkeypatch.setenv("SITES", str(examples))
    (tmp_path / "idle.py").write_text("from tocsin.runtime import Agent\nclass Idle(Agent): ...\n")
    source = tmp_path / "town.yaml"
    source.write_text("nodes:\n  csv: ${SITES}/sites.csv\nnode: {agents: ['idle.py:Idle']}\n")
    (out := tmp_path / "a/b").mkdir(parents=True)
    (out / "town.yaml").write_text(Draft.of(source).changed({"radio.power_dbm": 14}).text(out))
    scenario = load_scenario(out / "town.yaml")
    assert scenario.nodes.csv.samefile(examples / "sites.csv")
    assert (scenario.node.agents[0].name, scenario.radio.power_dbm) == ("Idle", 14)
