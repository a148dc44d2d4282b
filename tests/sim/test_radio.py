import asyncio

import numpy as np
import pytest

from tocsin.runtime.geo import Place
from tocsin.sim.landscape import Landscape
from tocsin.sim.loop import VirtualLoop
from tocsin.sim.radio import Channel, RadioSettings

REFERENCE = RadioSettings(frequency_mhz=908.75, power_dbm=30, shadowing_db=0)


def exchange(positions_east_m, *sends, settings=REFERENCE):
    """Sends are (sender, start). Returns who heard whom, and the channel."""
    channel, heard = Channel(settings, [(x, 0) for x in positions_east_m], seed=0), set()
    for index, radio in enumerate(channel.radios):
        radio.listener = lambda frame, rssi, index=index: heard.add((index, frame[0]))

    async def send(sender, start_s):
        await asyncio.sleep(start_s)
        await channel.send(channel.radios[sender], bytes([sender]) * 56)

    async def main():
        await asyncio.gather(*(send(*each) for each in sends))

    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(main())
    return heard, channel


def test_the_reference_channel_reaches_2013_metres():
    assert REFERENCE.loss_model_db == pytest.approx((147.852, 44.9), abs=1e-3)
    assert exchange([0, 2010, 2020], (0, 0))[0] == {(1, 0)}


def test_hidden_senders_collide_unless_one_is_much_stronger():
    assert exchange([0, 1500, 3000], (0, 0), (2, 0.3))[0] == set()
    assert exchange([0, 1000, 3000], (0, 0), (2, 0.3))[0] == {(1, 0)}


def test_a_sender_hears_nothing_but_waits_for_a_frame_that_it_senses():
    assert exchange([0, 500], (0, 0), (1, 0.001))[0] == set()
    assert exchange([0, 500], (0, 0), (1, 0.3))[0] == {(0, 1), (1, 0)}


def test_the_monitor_sees_a_broken_duty_cycle():
    strict = RadioSettings(duty_cycle=0.001)
    _, channel = exchange([0], *((0, 10 * n) for n in range(7)), settings=strict)
    assert channel.duty_cycle_violations() == 2


@pytest.mark.parametrize(("ridge_m", "linked"), [(0, True), (60, False)])
def test_a_ridge_cuts_a_link_that_an_even_slope_does_not(ridge_m, linked):
    ground_m = np.tile(np.arange(50) * 3.0, (50, 1))
    ground_m[:, 24:26] += ridge_m
    terrain = Landscape(Place(39, -121), ground_m, np.ones((50, 50), np.int16))
    channel = Channel(REFERENCE, [(-600, 0), (600, 0), (600, 500)], 0, terrain)
    assert ((0, 1) in channel.links, (1, 0) in channel.links) == (linked, linked)
    assert (1, 2) in channel.links
