"""Dismissals, planned burns and acknowledgements: the rules, then whole nodes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tocsin.comms.answers import acknowledge, confirm, dismiss
from tocsin.comms.consensus import ConsensusSettings, judge
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import (
    Doubt,
    Evidence,
    Hazard,
    Heard,
    Level,
    Outgoing,
    Report,
    Signed,
    Verdict,
)
from tocsin.runtime.messages.answers import PlannedBurn

HERE = Place(39.0, -121.0)
SMOKE = {"pm25": 400.0, "co": 4.0}


def seen(origin, east_m=0, pm25=200, key=0, version=1, sent_s=0, role="node", **fields):
    report = Report(Hazard.WILDFIRE, (Evidence.of("pm25", pm25, 5),))
    place = HERE.moved(east_m, 0)
    return Heard(replace(report, **fields), origin, f"n{origin}", role, place, key, version, sent_s)


def said(command, role="operator", version=1000):
    return Heard(command[0], 99, "ann", role, HERE.moved(0, 50_000), command[1], version, 0)


def dismissed(*sightings, **how):
    return [said(command, **how) for command in dismiss(sightings)]


def verdicts(sightings, answers, now_s=0):
    return judge(sightings, now_s, ConsensusSettings(), answers)


def levels(*arguments):
    return [verdict.level for verdict in verdicts(*arguments)]


def test_only_an_operator_dismisses():
    both = [seen(1), seen(2)]
    assert levels(both, dismissed(*both)) == [Level.DISMISSED]
    assert levels(both, dismissed(*both, role="drone")) == [Level.CONFIRMED]


@pytest.mark.parametrize(
    ("later", "level"),
    [
        (seen(2, version=2, pm25=260, doubt=Doubt.SMALL), Level.DISMISSED),
        (seen(2, version=2, pm25=450, doubt=Doubt.SMALL), Level.CONFIRMED),
        (seen(2, version=2), Level.CONFIRMED),
        (seen(2, version=2, doubt=Doubt.SMALL, evidence=(Evidence.of("co", 2, 0),)), "confirmed"),
        (seen(2, version=2, doubt=Doubt.SMALL, key=1), Level.CONFIRMED),
        (seen(2, version=2, doubt=Doubt.SMALL, role="drone"), Level.CONFIRMED),
        (seen(3, doubt=Doubt.SMALL), Level.CONFIRMED),
    ],
)
def test_a_dismissal_covers_a_renewal_but_nothing_new_or_worse(later, level):
    assert levels([seen(1), later], dismissed(seen(1), seen(2, doubt=Doubt.SMALL))) == [level]


def test_smoke_that_outlasts_a_dismissal_comes_back_and_smoke_that_ended_does_not():
    answers, now_s = dismissed(seen(1)), 7 * 3600
    assert levels([seen(1, version=9, sent_s=now_s)], answers, now_s) == [Level.SUSPECTED]
    assert levels([seen(1, version=2, sent_s=1500)], answers, now_s) == [Level.DISMISSED]


def test_a_thousand_witnesses_are_dismissed_in_records_that_fit_a_frame():
    many = [seen(origin, version=70_000) for origin in range(1, 1001)]
    assert all(Outgoing.of(*command) for command in dismiss(many))
    assert levels(many, dismissed(*many)) == [Level.DISMISSED]


def test_an_acknowledgement_lasts_as_witnesses_join_but_not_past_a_rise_or_a_dismissal():
    def answered(*arguments):
        return verdicts(*arguments)[0].answered_by

    one, two, three = ([seen(n) for n in range(1, count + 1)] for count in (1, 2, 3))
    early, late = (said(acknowledge(verdicts(each, [])[0])) for each in (one, two))
    assert [answered(one, [early]), answered(two, [early])] == ["ann", ""]
    assert answered(three, [late]) == "ann"
    answers = [late, *dismissed(*two)]
    assert answered(three, answers) == ""
    again = said(acknowledge(verdicts(three, answers)[0], by="BOB"), role="node")
    assert answered(three, [*answers, again]) == "BOB via ann"


def test_a_burn_that_escapes_is_not_hushed_by_an_acknowledgement_from_before_it():
    both = [seen(1), seen(2)]
    answers = [said(acknowledge(verdicts(both, [])[0])), said((PlannedBurn(HERE, 500, 900), 0))]
    (escaped,) = verdicts([*both, seen(3, 900)], answers)
    assert (escaped.level, escaped.answered_by) == (Level.CONFIRMED, "")


def test_an_operator_is_a_second_witness():
    assert levels([seen(1), said(confirm(seen(1)))], []) == [Level.CONFIRMED]


def test_a_burn_is_bounded_in_place_and_time():
    burn = [said((PlannedBurn(HERE, 800, duration_s=1000, starts_in_s=500), 0))]
    inside = [seen(1), seen(2, 700)]
    assert [levels(inside, burn, t)[0] for t in (0, 600, 1600)] == [
        "confirmed",
        "planned",
        "confirmed",
    ]
    assert levels([*inside, seen(3, 900)], burn, 600) == [Level.CONFIRMED]
    assert levels([*inside, seen(3, 9000)], burn, 600) == [Level.PLANNED, Level.SUSPECTED]
    assert levels([seen(1, hazard=Hazard.SURGE)], burn, 600) == [Level.SUSPECTED]
    assert levels([seen(1, evidence=(Evidence.of("temperature", 80, 20),))], burn, 600) == [
        "suspected"
    ]
    assert levels([*inside, said(confirm(seen(1)))], burn, 600) == [Level.CONFIRMED]


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.integers(0, 6000), min_size=1, max_size=8), st.randoms())
def test_the_order_of_answers_makes_no_difference(east_m, random):
    sightings = [seen(origin, at_m) for origin, at_m in enumerate(east_m)]
    answers = [said((PlannedBurn(HERE, 2000, 1000), 0), version=1)]
    answers += dismissed(*random.sample(sightings, 1), version=2)
    for n, verdict in enumerate(verdicts(sightings, []) * 2):
        answers.append(said(acknowledge(verdict, by=str(n)), version=3 + n))
    shuffled = (random.sample(each, len(each)) for each in (sightings, answers))
    assert verdicts(sightings, answers) == verdicts(*shuffled)


@pytest.fixture
def town(testbed):
    bed = testbed(nodes=3)
    ann = bed.operator("ann")

    def order(*commands):
        for command in commands:
            bed[2].publish(Signed(ann.sign(*command)))
        bed.run(minutes=4)

    def smoke(minutes, **air):
        bed[0].air |= air
        bed[1].air |= air
        bed.run(minutes=minutes)
        assert len({probe.hazards for probe in bed}) == 1
        return [verdict.level for verdict in bed[2].hazards]

    return bed, order, smoke


def test_dismissed_smoke_stays_quiet_through_renewals_and_a_reboot_until_it_thickens(town):
    bed, order, smoke = town
    assert smoke(30, **SMOKE) == [Level.CONFIRMED]
    order(*dismiss(list({heard.origin: heard for heard in bed[2].heard(Report)}.values())))
    told = len(bed[2].messages(Verdict))
    bed[2].power_off()
    bed[2].power_on()
    assert smoke(60) == [Level.DISMISSED]
    assert len(bed[2].messages(Verdict)) == told
    assert smoke(4, pm25=1000.0, co=12.0) == [Level.CONFIRMED]
    assert smoke(30, **SMOKE) == [Level.CONFIRMED]


@pytest.mark.parametrize(
    ("after", "level"), [(SMOKE, "confirmed"), ({"pm25": 5, "co": 0.15}, "planned")]
)
def test_a_burn_raises_an_alarm_only_if_its_smoke_outlasts_it(town, after, level):
    bed, order, smoke = town
    order((PlannedBurn(bed[0].station.keys.member.place, 900, duration_s=3600), 1))
    assert smoke(40, **SMOKE) == [Level.PLANNED]
    assert smoke(22, **after) == [level]


def test_a_burn_does_not_swallow_a_fire_that_began_before_it(town):
    bed, order, smoke = town
    order((PlannedBurn(bed[0].station.keys.member.place, 900, 7200, starts_in_s=1800), 1))
    assert smoke(70, **SMOKE) == [Level.CONFIRMED]


def test_calling_a_burn_off_raises_its_smoke(town):
    bed, order, smoke = town
    burn = PlannedBurn(bed[0].station.keys.member.place, 900, 7200)
    order((burn, 1))
    assert smoke(20, **SMOKE) == [Level.PLANNED]
    order((replace(burn, duration_s=0), 1))
    assert smoke(0) == [Level.CONFIRMED]
