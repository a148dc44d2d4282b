"""A small run of the mesh benchmark, so that its gains cannot be lost unnoticed."""

import pytest

from bench import mesh
from bench.meshes.ground import Ground
from bench.meshes.nodes import heal_s


@pytest.fixture
def ground(monkeypatch):
    monkeypatch.setitem(mesh.ALERTS, 30, 100)
    return Ground.fresh(30, seed=100)


def test_alerts_reach_more_nodes_than_a_tuned_flood_on_less_airtime(ground):
    figures = mesh.alert_figures([ground], seed=0)
    assert figures["alert_reach"] >= max(0.995, figures["flood_reach"])
    assert figures["alert_airtime_vs_flood"] >= 1.2


def test_batched_readings_take_a_third_of_a_floods_airtime(ground):
    assert mesh.routine_figures([ground], seed=0)["routine_airtime_vs_flood"] >= 3


def test_verdicts_agree_soon_after_sides_that_had_forgotten_each_other_meet(ground):
    assert 0 < heal_s(ground, seed=0) <= 600


def test_nodes_that_only_a_one_way_link_leads_to_plead_the_long_way_round(monkeypatch):
    monkeypatch.setitem(mesh.ALERTS, 30, 40)
    ground = Ground.fresh(30, seed=1)
    assert ground.connected().sum() > ground.connected(two_way=True).sum()
    assert mesh.alert_figures([ground], seed=0)["alert_reach"] >= 0.99
