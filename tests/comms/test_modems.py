"""Each serial link behind the node's own link agent, against a fake modem on a pseudo-terminal."""

import asyncio
import json
import math
from contextlib import asynccontextmanager
from random import Random

import pytest
from fake_modems import FakeMeshtastic, FakeRak, FakeRNode, FakeRockBlock
from flood import keeping_under

from tocsin.agents import link as link_agent
from tocsin.comms.keys import Authority
from tocsin.comms.links import pieces
from tocsin.comms.links.meshtastic import MeshtasticLink
from tocsin.comms.links.rak3172 import RakLink
from tocsin.comms.links.rnode import RNodeLink
from tocsin.comms.links.rockblock import RockBlockLink
from tocsin.runtime.geo import Place
from tocsin.runtime.host import HostPlatform
from tocsin.runtime.messages import Fault, FrameIn, FrameOut, FrameSent, LinkState
from tocsin.runtime.node import Node
from tocsin.runtime.settings import Plugin

FAST_LORA = {"frequency_mhz": 869.525, "spreading_factor": 7, "bandwidth_khz": 500}
MODEMS = {
    "rnode": (FakeRNode, RNodeLink, FAST_LORA),
    "rak3172": (FakeRak, RakLink, {"region": "US915", "data_rate": 3}),
    "rockblock": (FakeRockBlock, RockBlockLink, {}),
    "meshtastic": (FakeMeshtastic, MeshtasticLink, {"region": "us", "preset": "short_turbo"}),
}
# Every byte that means something to one of the protocols.
AWKWARD = b"\xc0\xdb\xdc\xdd\x94\xc3\r\nOK\r\n\x00\x11\x13\xff"


class Rig:
    def __init__(self, node, modem):
        self.node, self.modem, self.messages = node, modem, []
        node.bus.tap(self.messages.append, print)

    def seen(self, kind):
        return [message for message in self.messages if type(message) is kind]

    async def until(self, condition):
        async with asyncio.timeout(90):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def up(self, up=True):
        await self.until(lambda: [state.up for state in self.seen(LinkState)][-1:] == [up])

    async def fault(self, words):
        await self.until(lambda: any(words in (fault.reason or "") for fault in self.seen(Fault)))

    async def send(self, frame):
        """Whether the link says that it went."""
        count = len(self.seen(FrameSent))
        self.node.bus.publish(FrameOut(0, frame))
        await self.until(lambda: len(self.seen(FrameSent)) > count)
        return not self.seen(FrameSent)[-1].failed

    async def get_through(self, frame):
        """As the mesh does: try again once the link is up."""
        for _ in range(20):
            await self.up()
            if await self.send(frame):
                assert self.modem.sent[-1].endswith(frame)
                return
            await asyncio.sleep(0.05)
        pytest.fail("the link never recovered")


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(link_agent, "RETRY_MIN_S", 0.02)
    monkeypatch.setattr(link_agent, "RETRY_MAX_S", 0.1)

    @asynccontextmanager
    async def build(name, state=(), patience_s=20.0, **settings):
        fake, link, defaults = MODEMS[name]
        for wait in ("reply_timeout_s", "event_timeout_s", "session_timeout_s"):
            monkeypatch.setattr(link, wait, patience_s, raising=False)
        monkeypatch.setattr(link, "busy_wait_s", 0.02, raising=False)
        with fake(tmp_path / "tty") as modem:
            vars(modem).update(state)
            agent = Plugin("link", link_agent.LinkAgent, (0, Authority().enrol("n", Place(0, 0))))
            device = Plugin.of(link, device=modem.path, **defaults | settings)
            rig = Rig(Node("n", HostPlatform(tmp_path), [agent], [device]), modem)
            rig.node.start()
            yield rig
            await rig.node.stop()

    return build


@pytest.mark.parametrize("name", MODEMS)
async def test_a_link_outlasts_garbage_silence_a_reset_in_mid_send_and_unplugging(
    rig, name, caplog
):
    async with rig(name, patience_s=1.0) as rig:
        await rig.get_through(AWKWARD)

        rig.modem.garbage(300)
        await rig.get_through(b"after garbage")

        rig.modem.silent = True
        assert not await rig.send(b"into silence")
        await rig.up(False)
        rig.modem.silent = False
        await rig.get_through(b"after silence")

        rig.modem.reset_in_mid_send = True
        assert not await rig.send(b"cut short")
        await rig.get_through(b"after a reset")

        rig.modem.unplug()
        await rig.up(False)
        rig.modem.boot()
        rig.modem.plug_in()
        await rig.get_through(b"after unplugging")

        assert not any(b"silence" in each and b"into" in each for each in rig.modem.sent)
        assert rig.seen(Fault)[-1].reason is None
    assert "crashed" not in caplog.text


@pytest.mark.parametrize("name", ["rnode", "meshtastic"])
async def test_frames_are_received_whole_with_their_signal(rig, name):
    async with rig(name) as rig:
        await rig.up()
        rig.modem.write(b"INFO | some log line\r\n")
        rig.modem.hear(AWKWARD * 14)
        await rig.until(lambda: any(each.rssi_dbm for each in rig.seen(FrameIn)))
        assert rig.seen(FrameIn)[-1] == FrameIn(0, AWKWARD * 14, -118.0)


@pytest.mark.parametrize("name", MODEMS)
async def test_a_modem_that_babbles_fills_no_memory(rig, name):
    replies = b"OK\r\n\xc0\x24a\xc0" * 2000
    async with rig(name, patience_s=1.0) as r:
        await r.up()
        with keeping_under(30_000):
            await asyncio.to_thread(r.modem.pour, replies + b"x" * 60_000)
        r.modem.write(b"\r\n\xc0")
        await r.get_through(b"frame")


async def test_an_rnode_is_tuned_and_a_setting_that_it_refuses_is_named(rig):
    async with rig("rnode", power_dbm=27) as rig:
        await rig.fault("asked for power 27, but it set 22")
        assert int.from_bytes(rig.modem.settings[1]) == pytest.approx(869_525_000, abs=100)
        assert rig.modem.settings[6] == b"\0"


async def test_an_idle_rnode_that_restarts_in_silence_is_set_up_again(rig, monkeypatch):
    monkeypatch.setattr(RNodeLink, "check_every_s", 0.1)
    async with rig("rnode") as rig:
        await rig.up()
        rig.modem.boot()
        await rig.until(lambda: rig.modem.settings[6] == b"\1")


async def test_meshtastic_sends_one_hop_and_hears_only_its_own_port_by_radio(rig, data):
    vectors = json.loads((data / "mesh/meshtastic_frames.json").read_text())
    async with rig("meshtastic", channel=1) as rig:
        await rig.get_through(bytes(231))
        packet = rig.modem.last_packet
        assert (packet.hop_limit, packet.want_ack, packet.channel) == (0, False, 1)
        rig.modem.hear(b"chat", portnum=1)
        rig.modem.hear(b"far away", via_mqtt=True)
        rig.modem.write(bytes.fromhex(next(v["hex"] for v in vectors if "rx_rssi" in v["what"])))
        await rig.until(lambda: rig.seen(FrameIn))
        assert rig.seen(FrameIn) == [FrameIn(0, b"hello", -118.0)]


async def test_a_meshtastic_region_newer_than_the_library_is_named(rig):
    async with rig("meshtastic", {"region": 99}) as r:
        await r.fault("it is set to 99 and SHORT_TURBO")


async def test_a_meshtastic_device_in_another_region_is_not_used(rig):
    async with rig("meshtastic", {"region": "EU_433"}) as rig:
        await rig.fault("set to EU_433 and SHORT_TURBO")


@pytest.mark.parametrize(
    ("region", "rate", "cap"),
    [("US915", 0, 11), ("US915", 1, 53), ("EU868", 0, 51), ("EU868", 3, 115)],
)
async def test_lorawan_pieces_fit_the_data_rate_and_join_again(rig, region, rate, cap):
    frame, joiner = Random(0).randbytes(240), pieces.Joiner()
    async with rig("rak3172", {"busy": 3, "split": False}, region=region, data_rate=rate) as rig:
        await rig.up()
        assert await rig.send(frame)
    assert max(map(len, rig.modem.sent)) == cap
    assert (rig.modem.settings["ADR"], rig.modem.settings["CFM"]) == (0, 0)
    heard = [rig.modem.sent[-1], *rig.modem.sent[::-1]]
    assert [joiner.add("eui", piece) for piece in heard] == [None] * (len(heard) - 1) + [frame]


async def test_with_no_gateway_joining_slows_down(rig):
    async with rig("rak3172", {"gateway_near": False}) as rig:
        await rig.fault("could not join")
        began_s = rig.node.now_s
        await asyncio.sleep(1.5)
        # The gaps are 0.02 s, and then four times longer each.
        assert rig.modem.joins <= 3 + math.log((rig.node.now_s - began_s) / 0.02, 4)


@pytest.mark.parametrize(("status", "words"), [(32, "no satellite"), (15, "line rental")])
async def test_a_failed_satellite_session_is_no_delivery(rig, status, words):
    async with rig("rockblock", {"status": status}) as rig:
        await rig.up()
        assert not await rig.send(bytes(340))
        await rig.fault(words)
        rig.modem.status = 2
        await rig.get_through(bytes(range(256)))
