import numpy as np
from msgspec.structs import replace

from tocsin.agents.warning.coordinator import Coordinator, allot
from tocsin.agents.warning.response import Response, Run
from tocsin.models.encoder import load_encoder
from tocsin.runtime.messages import Hazard, Outgoing, Sample
from tocsin.runtime.messages.public import Action, Order, PublicWarning, Reminder, Turnout
from tocsin.runtime.settings import Plugin
from tocsin.sim.harness import ORIGIN

CHANNELS = ("loudspeaker", "radio")
ORDER = Order.of(Action.EVACUATE, Hazard.WILDFIRE, ORIGIN, 2000, "Ridge")
WARNING = PublicWarning("1", "Actual", ORDER, {"en-US": "Leave", "es-US": "Salga"}, b"")


def drilled(runs, answer):
    """A group of 1,000, reminded by each channel in turn. `answer` gives a minute's cars."""
    past = []
    for _ in range(runs):
        response, channel = Response(1000, past, load_encoder().student()), ""
        for minute in range(120):
            if minute % 20 == 0:
                response.note_reminder(channel := CHANNELS[minute // 20 % 2])
            response.count_minute(answer(minute, channel, 1000 * (1 - response.share_left)))
        past = response.runs
    return Response(1000, past, load_encoder().student())


def test_it_learns_which_channel_moves_its_group_and_how_long_that_takes():
    response = drilled(2, lambda t, by, home: home * 0.3 * (by == "radio" and t % 20 == 7))
    assert response.channels_due(CHANNELS) == ["radio", "loudspeaker"]
    assert response.answers()["radio"].sentence().endswith("within 8 min: 6 of 6 times")

    response.note_reminder("radio")
    due = []
    for _ in range(10):
        response.count_minute(0)
        due.append(bool(response.channels_due(CHANNELS)))
    assert due == [False] * 7 + [True] * 3


def test_it_foresees_a_rush_that_the_present_rate_does_not_show():
    random, rate = np.random.default_rng(0), np.repeat([8, 0, 40, 0], [10, 5, 10, 95])
    response = drilled(6, lambda t, by, home: float(random.poisson(rate[t])))
    for minute in range(15):
        response.count_minute(float(random.poisson(rate[minute])))
    assert response.expected_cars_per_h() > 0.7 * 40 * 60


def test_the_group_furthest_behind_chooses_first_and_alone_when_the_roads_are_full():
    turnouts = [
        Turnout("en-US", 60, 900, CHANNELS),
        Turnout("es-US", 10, 100, CHANNELS),
        Turnout("zh-Hans", 30, 50, CHANNELS),
    ]
    assert allot(turnouts, 2000) == {"es-US": "loudspeaker", "zh-Hans": "radio"}
    assert allot(turnouts, 1000) == {"es-US": "loudspeaker"}


def coordinator(language):
    return Plugin.of(
        Coordinator, language=language, households=100, channels=("radio",), counter=language
    )


def test_a_coordinator_yields_its_channel_and_remembers_across_a_reboot(testbed):
    bed = testbed(coordinator("es-US"))
    bed[0].publish(replace(WARNING, status="Draft"))
    bed[0].publish(replace(WARNING, order=replace(ORDER, centre=(0, 0))))
    bed.run(minutes=12)
    assert not bed[0].messages(Reminder)

    bed[0].publish(WARNING)
    bed[0].publish(replace(WARNING, status="Exercise"))
    bed.run(minutes=2)
    bed[0].publish(Sample({"es-US": 15.0}))
    bed.run(minutes=4)
    assert bed[0].messages(Reminder) == [Reminder("Actual", "es-US", "radio", "Salga")]

    behind = Turnout("zh-Hans", 5, 0, ("radio",))
    bed[0].publish(Outgoing.of(behind, 1))
    bed.run(minutes=12)
    bed[0].publish(replace(WARNING, order=replace(ORDER, action=Action.CANCEL)))
    bed.run(minutes=30)
    assert len(bed[0].messages(Reminder)) == 1

    bed[0].power_off()
    bed[0].power_on()
    (run,) = bed[0].station.node.store.get("response es-US", list[Run])
    assert (round(sum(run.cars)), len(run.cars)) == (30, 18)
