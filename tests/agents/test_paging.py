"""Pagers and sirens on whole nodes, in virtual time, on one shared text channel."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tocsin.agents.paging.pager import Pager, _fitted
from tocsin.agents.paging.siren import Siren
from tocsin.agents.warning.agent import Warner
from tocsin.comms.answers import acknowledge, dismiss
from tocsin.comms.links.base import LinkTraits, TextLink
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Fault, Hazard, Outgoing, Report, Signed
from tocsin.runtime.messages.people import Drill, DrillResult, Step
from tocsin.runtime.messages.public import Action, Order, PublicWarning, Reminder
from tocsin.runtime.settings import Plugin
from tocsin.sim.devices import AirSensor, LoraLink, SupplyGauge

PUBLIC, VOLUNTEERS = 0, 1
AIRTIME_S = 1.5


class Town:
    """Every node has a pager, and the first a siren too."""

    jammed = False

    def __init__(self, testbed, relay, nodes=3, duty_cycle=0.1, delegated=False, **pager):
        self.texts, ports, town = [], {}, self

        class Radio(TextLink):
            traits = LinkTraits(airtime_s=lambda _: AIRTIME_S, duty_cycle=duty_cycle)

            async def run(self, port):
                ports[port.node_id] = port
                port.connected()
                try:
                    await asyncio.Future()
                finally:
                    del ports[port.node_id]

            async def send(self, frame):
                pass

            async def send_text(self, channel, text):
                if town.jammed:
                    raise DeviceError("did not take the frame")
                town.texts.append((channel, text, self.node.id))
                await asyncio.sleep(AIRTIME_S)
                for port in (port for n, port in ports.items() if n != self.node.id):
                    port.received_text(channel, "!00000001", text, channel == VOLUNTEERS)

        self.ports, self.relay = ports, relay
        relay.write_text("1")
        self.bed = bed = testbed(nodes=nodes, spacing_m=150, without=("detection",))
        self.ann = bed.operator("ann")
        agents = (
            Plugin.of(Pager, volunteers_channel=VOLUNTEERS, public_channel=PUBLIC, **pager),
            Plugin.of(Warner, area="Upper Ridge", delegated=delegated),
        )
        for probe in bed:
            siren = (Plugin.of(Siren, file=relay),) * (probe is bed[0])
            config = probe.station.config
            links = (*config.links, Plugin.of(Radio))
            probe.station.config = replace(config, agents=agents + siren, links=links)
            probe.power_off()
            probe.power_on()
        bed.run(minutes=3)

    def witness(self, *indexes, hazard=Hazard.WILDFIRE, seconds=60):
        for index in indexes:
            self.bed[index].publish(Outgoing.of(Report(hazard), hazard))
        self.bed.run(seconds)

    def order(self, *commands, seconds=60):
        for command in commands:
            self.bed[1].publish(Signed(self.ann.sign(*command)))
        self.bed.run(seconds)

    def reply(self, text, sender="!a1b2c3d4", channel=VOLUNTEERS, private=True):
        for port in self.ports.values():
            self.bed.act(lambda port=port: port.received_text(channel, sender, text, private))
        self.bed.run(60)

    def said(self, channel, words=""):
        return [text for on, text, _ in self.texts if on == channel and words in text]

    def said_within(self, minutes, channel, words=""):
        before = len(self.said(channel, words))
        self.bed.run(minutes=minutes)
        return len(self.said(channel, words)) - before


@pytest.fixture
def town(testbed, tmp_path, monkeypatch):
    for device in (AirSensor, LoraLink, SupplyGauge):  # Or all would be an exercise.
        monkeypatch.setattr(device, "simulated", False)
    return lambda **settings: Town(testbed, tmp_path / "relay", **settings)


def test_suspicion_and_regional_smoke_are_quiet_unless_asked_for(town):
    quiet, eager = town(), town(suspected=True)
    quiet.witness(0, 1, hazard=Hazard.SMOKE)
    for each in (quiet, eager):
        each.witness(0)
    assert (quiet.texts, quiet.relay.read_text()) == ([], "0")
    assert eager.said(VOLUNTEERS, "SUSPECTED") and not eager.said(PUBLIC)


def test_ten_nodes_page_as_one_until_a_phone_answers(town):
    town = town(nodes=10, volunteers={"A1B2C3D4": "Bob"})
    town.witness(0, 1)
    assert "EXERCISE" not in town.texts[0][1]
    assert town.said(VOLUNTEERS)[0].startswith("Wildfire near node-0: CONFIRMED. Reply ACK")
    assert 8 <= town.said_within(20, VOLUNTEERS) <= 11
    assert 3 <= len(town.said(PUBLIC)) <= 5

    town.reply("is that an ack?")
    town.reply("ACK", sender="!0badf00d")
    town.reply("ACK", channel=PUBLIC, private=False)
    town.reply("ACK", private=False)
    assert town.said_within(3, VOLUNTEERS, "CONFIRMED")
    town.reply(" Ack, on my way")
    assert all(probe.hazards[0].answered_by.startswith("Bob via") for probe in town.bed)
    assert 1 <= len(town.said(VOLUNTEERS, "has it")) <= 3
    town.witness(2)
    town.bed[3].power_off()
    town.bed[3].power_on()
    assert town.said_within(26 * 60, VOLUNTEERS) == 0


def test_paging_outlives_its_sender_and_its_witnesses(town):
    town = town()
    town.witness(0, 1)
    town.bed.run(minutes=10)
    town.bed[[n for on, _, n in town.texts if on == VOLUNTEERS][-1] - 1].power_off()
    assert town.said_within(4, VOLUNTEERS)
    assert town.said_within(60, VOLUNTEERS, "no more reports")
    town.reply("ack")
    assert town.said_within(10, VOLUNTEERS) == 0


def test_a_page_that_could_not_go_out_before_the_witnesses_burnt_still_does(town):
    town = town()
    town.jammed = True
    town.witness(0, 1)
    for probe in (town.bed[0], town.bed[1]):
        probe.power_off()
    town.bed.run(minutes=70)
    town.bed[2].power_off()
    town.bed[2].power_on()
    town.jammed = False
    assert town.said_within(10, VOLUNTEERS, "no more reports")
    town.reply("ack")
    assert town.said_within(10, VOLUNTEERS) == 0


def test_paging_goes_on_when_one_of_two_witnesses_burns(town):
    town = town()
    town.witness(0, 1, seconds=1800)
    town.witness(0, seconds=1900)
    assert town.said_within(6, VOLUNTEERS, "fewer reports") >= 2
    town.reply("ack")
    assert town.said(VOLUNTEERS, "has it") and town.said_within(90, VOLUNTEERS) == 0


def test_a_dismissal_ends_it_all_and_a_new_witness_begins_it_again(town):
    town = town(delegated=True)
    town.witness(0, 1)
    assert town.relay.read_text() == "1" and town.said(PUBLIC, "LEAVE NOW")
    town.order(acknowledge(town.bed[1].hazards[0]), seconds=20)
    town.order(*dismiss(town.bed[1].heard(Report)))
    assert town.relay.read_text() == "0"
    assert town.said(PUBLIC, "dismissed") and town.said(PUBLIC, "has ended")
    town.witness(0, 1)  # Their routine renewals.
    pages = len(town.said(VOLUNTEERS, "CONFIRMED"))
    assert town.said_within(30, PUBLIC, "LEAVE NOW") == 0
    assert len(town.said(VOLUNTEERS, "CONFIRMED")) == pages
    town.witness(2)
    assert town.relay.read_text() == "1" and len(town.said(VOLUNTEERS, "CONFIRMED")) > pages


def test_the_siren_rests_and_repeats_until_acknowledged_and_a_dead_relay_is_a_fault(town):
    town = town()
    town.relay.unlink()
    town.witness(0, 1)
    assert (
        "cannot write" in [f for f in town.bed[0].messages(Fault) if f.part == "siren"][-1].reason
    )
    town.relay.write_text("0")

    def after(minutes):
        town.bed.run(minutes=minutes)
        return town.relay.read_text()

    assert [after(1), after(3), after(10), after(3)] == ["1", "0", "1", "0"]
    town.reply("ACK")
    assert {after(1) for _ in range(20)} == {"0"}


def test_only_approved_warnings_go_out_and_an_exercise_says_so(town):
    town = town(languages=("en-US", "es-US"))
    town.witness(0, 1, seconds=240)
    assert town.bed[0].messages(PublicWarning) and not town.said(PUBLIC, "LEAVE")
    order = Order.of(Action.EVACUATE, Hazard.WILDFIRE, town.bed[0].hazards[0].place, 900, "Dell")
    town.order((replace(order, exercise=True), 1))
    assert {text[:9] for text in town.said(PUBLIC, "LEAVE")} == {"EXERCISE."}
    assert town.relay.read_text() == "0"
    town.order((order, 2))
    assert "Wildfire near Dell. LEAVE NOW.\a" in town.said(PUBLIC) and town.said(PUBLIC, "SALGA")
    assert town.relay.read_text() == "1"
    town.order((replace(order, action=Action.CANCEL), 2), (replace(order, action=Action.CANCEL), 1))
    assert town.said_within(40, PUBLIC, "LEAVE") == 0
    town.bed[0].publish(Reminder("Actual", "es-US", "meshtastic", "Salga"))
    assert town.said_within(10, PUBLIC, "Salga") == 1
    query = "SELECT count(*) FROM alerts WHERE verdict LIKE '%actual warning%'"
    assert town.bed[2].station.disk.execute(query).fetchone() == (3,)


def test_a_drill_is_marked_raises_no_hazard_and_needs_an_operator(town):
    town = town()
    town.bed[2].publish(Outgoing.of(Drill(True, True), 6))
    assert town.said_within(2, VOLUNTEERS) == 0
    town.order((Drill(public=True, siren=True), 7))
    town.reply("ACK")
    assert all(text.startswith("EXERCISE. Tocsin drill 7") for _, text, _ in town.texts)
    results = {h.message.step for h in town.bed[1].heard(DrillResult) if h.message.worked}
    assert results == {Step.PAGE, Step.PUBLIC_TEXT, Step.SIREN, Step.ACKNOWLEDGEMENT}
    assert (town.said_within(10, VOLUNTEERS), town.bed[0].hazards) == (0, ())


def test_pages_keep_to_the_duty_cycle(town):
    town = town(nodes=2, duty_cycle=0.01, every_s=5)
    town.witness(0, 1, seconds=3000)
    sent = [sum(n == probe.id for *_, n in town.texts) for probe in town.bed]
    assert max(sent) * AIRTIME_S <= 36 and sum(sent) >= 4


@settings(derandomize=True, max_examples=60)
@given(st.text(min_size=100, max_size=300))
def test_any_text_fits_a_message_and_rings_no_bell(text):
    assert len(_fitted(text).encode()) < 200 and _fitted(text).isprintable()
