from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.comms.consensus import ConsensusSettings, judge
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Doubt, Hazard, Heard, Level, Report

HERE = Place(39.0, -121.0)


def seen(
    origin,
    east_m=0,
    hazard=Hazard.WILDFIRE,
    role="node",
    key=0,
    sent_s=0,
    stated=None,
    doubt=Doubt.NONE,
):
    report = Report(hazard, place=stated, doubt=doubt)
    return Heard(report, origin, f"n{origin}", role, HERE.moved(east_m, 0), key, 1, sent_s)


def levels(*sightings, now_s=0, **rules):
    return [(v.level, v.witnesses) for v in judge(sightings, now_s, ConsensusSettings(**rules))]


def test_one_witness_suspects_and_two_confirm():
    assert levels(seen(1)) == [(Level.SUSPECTED, (1,))]
    assert levels(seen(1), seen(2, 500)) == [(Level.CONFIRMED, (1, 2))]


def test_doubtful_witnesses_confirm_only_beside_a_sure_one():
    stoves = [seen(origin, 300 * origin, doubt=Doubt.SMALL) for origin in (1, 2, 3)]
    assert levels(*stoves) == [(Level.SUSPECTED, (1, 2, 3))]
    assert levels(stoves[0], seen(4)) == [(Level.CONFIRMED, (1, 4))]


def test_a_lone_buoy_notifies_and_a_lone_smoke_sensor_does_not():
    verdicts = judge([seen(1), seen(2, hazard=Hazard.SURGE)], 0, ConsensusSettings())
    assert [verdict.notifies for verdict in verdicts] == [False, True]


def test_one_node_cannot_be_two_witnesses():
    assert levels(seen(1), seen(1, key=1)) == [(Level.SUSPECTED, (1,))]
    assert levels(seen(1, role="drone"), seen(1, role="drone", key=1)) == [(Level.SUSPECTED, (1,))]


def test_a_drone_is_enough_of_a_second_witness_where_more_are_asked_for():
    assert levels(seen(1), seen(2), witnesses=3)[0][0] is Level.SUSPECTED
    drone = seen(2, 9000, role="drone", stated=HERE)
    assert levels(seen(1), drone, witnesses=3) == [(Level.CONFIRMED, (1, 2))]


def test_a_fixed_node_cannot_claim_to_be_elsewhere():
    assert len(levels(seen(1), seen(2, 9000, stated=HERE))) == 2


def test_regional_smoke_neither_confirms_nor_hides_a_wildfire():
    sightings = [seen(1), seen(2, hazard=Hazard.SMOKE), seen(3, hazard=Hazard.SMOKE)]
    assert levels(*sightings) == [(Level.SUSPECTED, (1,)), (Level.CONFIRMED, (2, 3))]


def test_expired_reports_are_stale_and_no_witness_for_a_later_one():
    assert levels(seen(1), seen(2), now_s=4000) == [(Level.STALE, (1, 2))]
    assert levels(seen(1), seen(2, sent_s=4000), now_s=4000) == [(Level.SUSPECTED, (2,))]


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 9000), st.integers(0, 5000)), max_size=9), st.randoms())
def test_the_order_of_arrival_makes_no_difference(reports, random):
    sightings = [seen(i, east_m, sent_s=sent_s) for i, (east_m, sent_s) in enumerate(reports)]
    shuffled = random.sample(sightings, len(sightings))
    assert judge(sightings, 5000, ConsensusSettings()) == judge(shuffled, 5000, ConsensusSettings())
