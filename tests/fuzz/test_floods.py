"""A flood on a live input leaves nothing behind, and what is sound still gets through."""

import asyncio
from random import Random
from types import SimpleNamespace
from unittest.mock import Mock

import aiohttp
import pytest
from commands import free_port
from flood import keeping_under
from fuzz.wires import ANN, BOB, NODE, PACKETS, RECORD, hear, packed
from wired import Wired

from tocsin.agents.drone.mavlink.connection import WAITING_MAX
from tocsin.comms.frames import Frame
from tocsin.comms.keyring import Keyring
from tocsin.comms.links import pieces, webhook
from tocsin.power.drivers.vedirect import BlockReader


def test_an_hour_of_noise_on_the_radio_is_counted_and_draws_few_answers():
    net, random = Wired([ANN]), Random(0)
    mesh, lane = net[0], net[0].lanes[0]
    with keeping_under(100_000):
        for _ in range(360):
            for header in range(0x10, 0x24):  # Each key's number, and a later version.
                mesh.receive(lane, bytes([header]) + random.randbytes(99), None, net.now_s)
            net.run(10)
    assert mesh.counts.total() >= 7200 and len(net.frames) < 60
    sound = Keyring(BOB).seal(Frame(BOB.id, 1, [(RECORD, 0)]))
    assert mesh.receive(lane, sound, None, net.now_s)


def test_unfinished_lorawan_frames_are_forgotten():
    joiner = pieces.Joiner()
    with keeping_under(500 * pieces.DEVICES_MAX):
        for device in range(5 * pieces.DEVICES_MAX):
            joiner.add(str(device), b"\0a")
    assert [joiner.add("a", piece) for piece in pieces.cut(b"frame", 4, 0)] == [None, b"frame"]


@pytest.mark.parametrize("noise", [b"x", b"\r\nV\t1", b":A"])
def test_a_charge_controller_that_never_ends_its_block_is_forgotten(noise):
    reader = BlockReader()
    with keeping_under(20_000):
        assert not list(reader.feed(noise * 30_000))


async def test_an_autopilot_that_chatters_fills_no_exchange():
    line = hear(packed(PACKETS[0]))._connection
    async with line.exchange() as exchange:
        line.datagram_received(packed(PACKETS[1]) * 4 * WAITING_MAX, None)
        assert exchange._waiting.qsize() == WAITING_MAX


async def test_the_satellite_webhook_outlasts_bad_and_oversized_requests():
    settings, up, frames = webhook.WebhookSettings(port=free_port()), asyncio.Event(), Mock()
    port = SimpleNamespace(connected=up.set, received=frames)
    serving = asyncio.create_task(webhook.RockBlockWebhook(NODE, settings).run(port))
    await asyncio.wait_for(up.wait(), 60)

    async def post(data):
        async with client.post(webhook.PATH, data=data) as response:
            return response.status

    async with aiohttp.ClientSession(f"http://127.0.0.1:{settings.port}") as client:
        flood = [{"data": "c0"}, {"data": "c0" * webhook.BODY_MAX_BYTES}] * 100
        assert await asyncio.gather(*map(post, flood)) == [400, 413] * 100
        assert await post({"data": "c0", "transmit_time": "27-01-13 10:00:00"}) == 200
    assert [call.args[0] for call in frames.call_args_list] == [b"\xc0"]
    serving.cancel()
    await asyncio.wait([serving])
