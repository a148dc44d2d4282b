"""Which links carry what, and at what cost."""

from dataclasses import replace
from random import Random

import pytest
from wired import Wired

from tocsin.comms.airtime import LoraSettings
from tocsin.comms.keys import Authority
from tocsin.comms.kinds import REPORT, kind_of
from tocsin.comms.links import LinkTraits, Way
from tocsin.runtime import Shared
from tocsin.runtime.geo import Place

AUTHORITY = Authority(Random(0).randbytes)
MEMBERS = [AUTHORITY.enrol(str(n), Place(0, 0)) for n in range(4)]
LORA = LinkTraits.of_lora(LoraSettings(frequency_mhz=868.1))
MQTT = LinkTraits(frame_max_bytes=2048, all_hear_all=True, frame_j=0.01)
LORAWAN = replace(LORA, way=Way.OUT)
SATELLITE = LinkTraits(340, frame_j=20, way=Way.OUT, satellite_frames_per_day=5)


class Note(Shared, frozen=True):
    pass


NOTE = kind_of(Note)


def network(*traits):
    net = Wired(MEMBERS[: len(traits)], traits)
    net.run(600)
    net.log.clear()
    return net


def share(net, kind, key=0, index=0):
    return net[index].share(kind, key, b"\x91\x00", net.now_s).record


def copies(net, traits, record):
    return sum(r == record for _, frame, _ in net.sent_on(traits) for r, _ in frame.records)


@pytest.mark.parametrize(
    ("kind", "urgency", "by_radio"), [(NOTE, 0, 0), (NOTE, 0.5, 0), (NOTE, 0.6, 1), (REPORT, 0, 1)]
)
def test_the_dearer_link_is_for_urgency_and_alerts(kind, urgency, by_radio):
    net = network((MQTT, LORA, LORAWAN), (MQTT, LORA))
    net.urgency = urgency
    net.run(1)
    record = share(net, kind)
    net.run(600)
    used = [bool(copies(net, traits, record)) for traits in (MQTT, LORA, LORAWAN)]
    assert used == [True, by_radio, by_radio]


def test_the_dearer_link_takes_over_when_the_cheaper_one_is_down():
    net = network((MQTT, LORA), (MQTT, LORA))
    net[0].lanes[0].set_up(False, net.now_s)
    net.run(1)
    record = share(net, NOTE)
    net.run(60)
    assert (1, record) in net.news


def test_two_bridges_make_no_loop_and_serve_a_node_with_only_a_radio():
    net = network((MQTT,), (MQTT, LORA), (MQTT, LORA), (LORA,))
    records = [share(net, REPORT), share(net, NOTE), share(net, REPORT, index=3)]
    net.run(3000)
    for record in records:
        assert sorted(at for at, heard in net.news if heard == record) == [
            at for at in range(4) if at != record.origin - 1
        ]
        assert copies(net, LORA, record) + copies(net, MQTT, record) <= 6


def test_a_busy_broker_leaves_the_radio_room_for_an_alert():
    net = network((MQTT,), (MQTT, LORA), (LORA,))
    for n in range(300):
        share(net, NOTE, n)
        share(net, REPORT, n)
        net.run(5)
    alert = share(net, REPORT, index=1)
    net.run(3)
    sent = [size for _, frame, size in net.sent_on(LORA) if frame.sender == 2]
    assert (2, alert) in net.news
    assert 20 < sum(map(LORA.airtime_s, sent)) <= 36


def test_a_node_out_of_routine_airtime_still_asks_for_an_alert_that_it_missed():
    net = network((LORA,), (LORA,))
    for n in range(40):
        share(net, NOTE, n % 2, index=1)
        net.run(40)
    net[1].lanes[0].up = False
    alert = share(net, REPORT)
    net.run(500)
    net[1].lanes[0].up = True
    net.run(400)
    assert (1, alert) in net.news


@pytest.mark.parametrize("radio_w", [0.0, 0.004])
def test_routine_traffic_keeps_within_the_radios_power_but_an_alert_goes(radio_w):
    wide = LinkTraits.of_lora(LoraSettings())
    net = network((wide,))
    net.radio_w = radio_w
    for n in range(6 * 120):
        share(net, NOTE, n % 8)
        net.run(30)
    spent_j = sum(wide.energy_j(size) for _, _, size in net.sent_on(wide))
    # Six hours, and the one that it may have saved up.
    assert 0.8 < spent_j / (7 * 3600 * max(radio_w, 0.0013)) < 1.15
    alert = share(net, REPORT)
    net.run(2)
    assert copies(net, wide, alert) == 1


@pytest.mark.parametrize(
    ("others", "urgency", "neighbour", "sent"),
    [
        ((MQTT,), 0.6, "alive", 0),
        ((LORA,), 0.6, "alive", 0),
        ((LORAWAN,), 0.6, "alive", 0),
        ((MQTT,), 0.9, "alive", 1),
        ((LORA,), 0.6, "burnt", 1),
        ((), 0.0, "alive", 1),
    ],
)
def test_the_satellite_is_for_a_crisis_or_an_alert_with_no_other_way_out(
    others, urgency, neighbour, sent
):
    net = network((SATELLITE, *others), others or (LORA,))
    net.urgency = urgency
    net[1].lanes[0].up = neighbour == "alive"
    alert, note = share(net, REPORT), share(net, NOTE)
    net.run(1800)
    assert (copies(net, SATELLITE, alert), copies(net, SATELLITE, note)) == (sent, 0)


def test_a_held_back_alert_takes_the_satellite_once_it_is_confirmed():
    net = network((SATELLITE, MQTT), (MQTT,))
    alert = share(net, REPORT, index=1)
    net.run(300)
    assert not net.sent_on(SATELLITE)
    net.urgency = 1.0
    net.run(5)
    assert copies(net, SATELLITE, alert) == 1


def test_the_satellites_daily_cap_holds_across_reboots():
    net = network((SATELLITE,))
    for n in range(46):
        share(net, REPORT, n)
        net.run(1800)
        state = net[0].lanes.pop().state()
        net[0].add_lane(SATELLITE, state, net.now_s).set_up(True, net.now_s)
    assert len(net.sent_on(SATELLITE)) == 5


def test_an_alert_that_expired_offline_still_reaches_the_broker_once():
    net = network((MQTT,), (MQTT,))
    for mesh in net:
        mesh.lanes[0].set_up(False, net.now_s)
    alert = share(net, REPORT)
    net.run(3 * REPORT.lifetime_s)
    state = net[0].lanes.pop().state()
    net[0].add_lane(MQTT, state, net.now_s).set_up(True, net.now_s)
    net.run(30)  # The broker is back, but nobody is listening yet.
    net[1].lanes[0].set_up(True, net.now_s)
    net.run(30)
    assert (net.news, net[0].lanes[0].spool) == ([(1, alert)], {})


def test_failed_satellite_sessions_are_tried_ever_less_often_and_not_counted():
    net = network((SATELLITE,))
    (lane,), alert, tries_s = net[0].lanes, share(net, REPORT), []
    while len(tries_s) < 8:
        net.now_s = lane.due_s
        if net[0].next_frame(lane, net.now_s):
            tries_s.append(net.now_s)
            lane.refund()
            lane.finished(False, net.now_s)
    net.run(601)
    assert (tries_s[1] - tries_s[0], tries_s[-1] - tries_s[-2]) == pytest.approx((20, 600))
    assert copies(net, SATELLITE, alert) == 1
