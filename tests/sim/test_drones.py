"""Drones in a simulated world, judged by what really happened there."""

import json
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from tocsin.agents.drone.anticipation import Anticipation, AnticipationSettings
from tocsin.agents.drone.probes import Record
from tocsin.agents.drone.sky import Outlook
from tocsin.comms.keys import Role
from tocsin.comms.operators import Operator
from tocsin.runtime import Heard
from tocsin.runtime.messages import Hazards, Level, Signed
from tocsin.runtime.messages.flight import (
    Errand,
    FlightApproval,
    FlightProposal,
    Observation,
    Seen,
    Telemetry,
)
from tocsin.runtime.messages.learning import Feedback
from tocsin.runtime.messages.public import RoadReport
from tocsin.runtime.settings import Plugin
from tocsin.sim.aircraft import SimulatedAutopilot
from tocsin.sim.run import simulate
from tocsin.sim.scenario import load_scenario

FIRE = "fires: [{at_h: 0.5, place: {east_m: -900, north_m: 0}}]\n"
DRONE = "drones: [{name: kite, place: {east_m: 600, north_m: 300}}]\n"
ZONED = "drones: [{name: kite, place: {east_m: 600, north_m: 300}, zones: zones}]\n"


class Flown:
    """One run. `script(self)` may schedule events; `bus[name][type]` is all that a node said."""

    def __init__(self, tmp_path, text, nodes_m=((0, 0),), script=lambda run: None, hours=1.0):
        rows = [f"n{number},{x},{y}" for number, (x, y) in enumerate(nodes_m)]
        (tmp_path / "n.csv").write_text("\n".join(["name,x_m,y_m", *rows]))
        (tmp_path / "zones").mkdir(exist_ok=True)
        (tmp_path / "zones/none.geojson").write_text('{"type":"FeatureCollection","features":[]}')
        (tmp_path / "s.yaml").write_text(
            f"duration_h: {hours}\nnodes: {{csv: n.csv}}\n{text}"
            "terrain: {relief_m: 0, town_radius_m: 300}\n"
            "weather: {wind_m_s: 3, wind_from_deg: 270, meander_deg: 0}\n"
        )
        self.bus, self._script = defaultdict(lambda: defaultdict(list)), script
        self.outcome = simulate(load_scenario(tmp_path / "s.yaml"), attach=self._attach)
        self.summary = self.outcome.summary
        assert self.network.crashes == []

    def at(self, time_s, action):
        self.network.loop.call_at(time_s, action)

    def place(self, east_m, north_m):
        return self.world.landscape.origin.moved(east_m, north_m)

    def heard(self, name, kind):
        return [heard for heard in self.bus[name][Heard] if type(heard.message) is kind]

    def levels(self, name):
        return {v.level for hazards in self.bus[name][Hazards] for v in hazards.verdicts}

    def errands(self):
        return [h.message.errand for h in self.heard("kite", FlightProposal) if h.message.flown]

    def track_m(self):
        return np.array([at_m for _, at_m, _ in self.outcome.tracks[0]])

    def _attach(self, network, world):
        self.network, self.world = network, world
        self.stations = {station.name: station for station in network.stations}
        network.observers.append(self._listen)
        self._script(self)

    def _listen(self, station, event):
        if event == "boot":
            said = self.bus[station.name]
            station.node.bus.tap(lambda message: said[type(message)].append(message), print)


def cry_wolf(run, name="n0"):
    run.at(1800, lambda: run.stations[name].node.bus.publish(Observation(Seen.FIRE)))


def square(run, path, east_m, north_m, half_m):
    offsets = ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))
    corners = [run.place(east_m + half_m * x, north_m + half_m * y) for x, y in offsets]
    shape = {"type": "Polygon", "coordinates": [[[at.lon, at.lat] for at in corners]]}
    Path(path).write_text(json.dumps({"type": "Feature", "geometry": shape}))


def test_a_drone_is_the_second_witness_that_a_lone_node_lacks(tmp_path):
    assert Flown(tmp_path, FIRE).levels("n0") == {Level.SUSPECTED}
    run = Flown(tmp_path, FIRE + DRONE)
    assert Level.CONFIRMED in run.levels("n0")
    assert run.errands()[0] is Errand.CHECK_FIRE
    assert run.summary["false_confirmed"] == 0


def test_arriving_is_not_witnessing(tmp_path):
    run = Flown(tmp_path, DRONE, script=cry_wolf)
    assert np.abs(run.track_m()).min() < 400
    assert run.levels("n0") == run.levels("kite") == {Level.SUSPECTED}
    assert abs(run.track_m()[-1] - (600 + 300j)) < 10


def test_nothing_flies_in_calm(tmp_path):
    assert Flown(tmp_path, DRONE).summary["drones"][0]["flights"] == 0


def test_it_carries_an_alarm_to_a_node_that_no_radio_reaches(tmp_path):
    text, nodes_m = "radio: {power_dbm: 2}\n", ((300, 300), (2800, -2500))
    assert Flown(tmp_path, text, nodes_m, cry_wolf, 1.4).levels("n1") == set()
    run = Flown(tmp_path, text + DRONE, nodes_m, cry_wolf, 1.4)
    assert Errand.CARRY_MESSAGES in run.errands()
    assert run.levels("n1") == {Level.SUSPECTED}


def test_its_reading_beside_a_node_becomes_a_label_for_that_node(tmp_path):
    text = DRONE + "node: {agents: [learning]}\n"
    run = Flown(tmp_path, text, ((0, 0), (-350, 0), (0, -700)), cry_wolf)
    labelled = {heard.message.node for heard in run.heard("n1", Feedback)}
    assert run.stations["n1"].keys.id in labelled
    assert run.stations["n2"].keys.id not in labelled


def test_a_zone_that_appears_ahead_is_flown_around(tmp_path):
    def script(run):
        cry_wolf(run)
        run.at(1850, lambda: square(run, tmp_path / "zones/new.geojson", -300, 100, 150))

    nodes_m = ((-900, 0), (0, 600))
    for text, crosses in ((DRONE, True), (ZONED, False)):
        run = Flown(tmp_path, text, nodes_m, script)
        off_m = run.track_m() - (-300 + 100j)
        assert (np.maximum(abs(off_m.real), abs(off_m.imag)).min() < 150) == crosses
        assert run.track_m().real.min() < -1000
        (tmp_path / "zones/new.geojson").unlink()


def test_a_zone_that_appears_over_it_is_left_and_never_entered_again(tmp_path):
    def cover(run):
        run.centre_m, run.covered_s = run.stations["kite"].airframe.at_m, run.network.now_s
        square(run, tmp_path / "zones/new.geojson", run.centre_m.real, run.centre_m.imag, 400)

    def script(run):
        cry_wolf(run)
        run.at(2050, lambda: cover(run))

    run = Flown(tmp_path, ZONED, ((-900, 0), (0, 600)), script)
    later = [(s, at_m - run.centre_m) for s, at_m, _ in run.outcome.tracks[0] if s > run.covered_s]
    inside_s = [s for s, off_m in later if max(abs(off_m.real), abs(off_m.imag)) < 400]
    assert 0 < max(inside_s) - run.covered_s < 60 + 60  # A poll of the feed, and the way out.
    assert abs(run.track_m()[-1] - (600 + 300j)) < 10


def test_it_finds_a_blocked_road_and_the_planners_hear_of_it(tmp_path):
    text = "people: {}\nblockages: [{at_h: 0.5, place: {east_m: 1000, north_m: -250}}]\n"
    run = Flown(tmp_path, FIRE + DRONE + text, ((0, 0), (-300, 0)), hours=1.3)
    assert Errand.PROBE_ROADS in run.errands()
    closed = [h.message.place for h in run.heard("n0", RoadReport) if h.message.closed]
    assert len(closed) == 1, "a camera that says it of every frame is reported once"
    assert closed[0].distance_m(run.place(1000, -250)) < 50


def refit(run, *more, **drone_settings):
    station = run.stations["kite"]
    drone, *others = station.config.agents
    drone = Plugin(drone.name, drone.cls, replace(drone.settings, **drone_settings))
    station.config = replace(station.config, agents=(drone, *others, *more))


@pytest.mark.parametrize(
    ("starts", "armed", "number", "signer", "started"),
    [
        ("operator", True, 1, Role.OPERATOR, 1),
        ("pilot", True, 1, Role.OPERATOR, 0),
        ("operator", False, 1, Role.OPERATOR, 0),
        ("operator", True, 2, Role.OPERATOR, 0),
        ("operator", True, 1, Role.NODE, 0),
    ],
)
def test_only_an_operators_approval_of_this_flight_starts_an_armed_drone(
    tmp_path, monkeypatch, starts, armed, number, signer, started
):
    starts_s = []

    async def start(autopilot):
        starts_s.append(autopilot.node.now_s)

    def script(run):
        refit(run, starts=starts)
        cry_wolf(run)
        kite, desk = run.stations["kite"], run.stations["n0"]
        keys = run.network.authority.enrol("duty", run.place(0, 0), signer)
        order = FlightApproval(kite.keys.id, number), kite.keys.id
        signed = Signed(Operator.of(keys).sign_all([order], 1))
        state = Telemetry(kite.keys.member.place, battery=1.0, armed=armed)
        run.at(1900, lambda: desk.node.bus.publish(signed))
        for time_s in (2000, 2010):
            run.at(time_s, lambda: kite.airframe.tell(state))

    monkeypatch.setattr(SimulatedAutopilot, "start", start)
    Flown(tmp_path, DRONE.replace("kite,", "kite, pilot_s: 9999,"), script=script, hours=0.6)
    assert len(starts_s) == started


def test_it_forecasts_on_board_advises_and_takes_the_answer(tmp_path):
    advisories, decisions = tmp_path / "advisories.json", tmp_path / "decisions.csv"

    def reject(run):
        run.advised = json.loads(advisories.read_text())["constraints"]
        decisions.write_text(f"id,decision\n{run.advised[0]['reference']['id']},reject\n")

    def script(run):
        hot, start = run.place(-300, 1500), run.world.scenario.zoned_start
        times = (start - timedelta(minutes=40 * n) for n in range(2000, 0, -1))
        rows = [f"{time.isoformat()},{hot.lat},{hot.lon}" for time in times]
        (tmp_path / "calls.csv").write_text("\n".join(["time,lat,lon", *rows]))
        files = {"events": tmp_path / "calls.csv", "advisories": advisories, "decisions": decisions}
        refit(run, Plugin("forecast", Anticipation, AnticipationSettings(timezone="UTC", **files)))
        run.at(900, lambda: reject(run))

    run = Flown(tmp_path, ZONED, script=script, hours=0.5)
    first, last = (run.bus["kite"][Outlook][index].risks[0] for index in (0, -1))
    assert first.probability > 0.8
    assert last.probability < first.probability - 0.02
    assert run.advised[0]["details"]["advisory"]["binding"] is False


def test_probes_go_where_finds_were_made_but_an_unseen_kind_of_road_gets_its_turn():
    lucky, barren, unseen, _ = Record([200, 200, 0, 0], [12, 0, 0, 0]).finds_per_km()
    assert lucky > 3 * barren
    assert unseen > 3 * barren
