import json
import random

import jsonschema
import numpy as np
import pytest
import yaml
from airspaces import NOON_S, at, box

from tocsin.agents.drone.forecast import Event, Events, Forecaster, as_constraints, read_events
from tocsin.agents.drone.zones import parse_zones
from tocsin.runtime.errors import InputError

BUSY, QUIET = at(700, 1000), at(9000, 9000)


@pytest.fixture(scope="module")
def events():
    """One place has an event an hour by day and a tenth of that by night; another, one a day."""
    rng, found = np.random.default_rng(0), []
    for hour in range(-20 * 168, 0):
        rate = 1.0 if 8 <= (hour + 12) % 24 < 20 else 0.1
        for place, mean in ((BUSY, rate), (QUIET, 1 / 24)):
            times_s = NOON_S + 3600 * (hour + rng.random(rng.poisson(mean)))
            found += [Event(float(time_s), place, "fire") for time_s in times_s]
    return Events.of(found)


def test_it_finds_the_place_and_the_period(events):
    forecaster = Forecaster(events)
    day, quiet, *_ = forecaster.predict(NOON_S)
    assert day.west < BUSY.lon < day.east and quiet.south < QUIET.lat < quiet.north
    assert day.probability == pytest.approx(1 - np.exp(-2), abs=0.06)
    assert forecaster.predict(NOON_S + 13 * 3600)[0].probability == pytest.approx(0.18, abs=0.08)
    evidence = forecaster.explain(day)
    assert "periods are 24" in evidence.pattern and "Leave 8 h later" in evidence.counterfactual
    assert all(event.place == BUSY for event in evidence.similar) and evidence.similar


def test_it_learns_that_one_kind_follows_another():
    rng, found = random.Random(0), []
    for _ in range(1500):
        time_s, place = (
            NOON_S - rng.uniform(4 * 3600, 1e7),
            at(rng.uniform(0, 2e4), rng.uniform(0, 2e4)),
        )
        found += [
            Event(time_s, place, "lightning"),
            Event(time_s + rng.uniform(0, 7200), place, "fire"),
        ]
    forecaster = Forecaster(Events.of(found))
    before = forecaster.predict(NOON_S)[0]
    forecaster.add(Event(NOON_S - 600, BUSY, "lightning"))
    after = forecaster.predict(NOON_S)[0]
    assert before.probability < 0.05 and after.probability > 0.4
    assert after.west < BUSY.lon < after.east


def test_the_future_is_not_used_and_a_first_event_predicts_little(events):
    then_s, lone = NOON_S - 1e6, Forecaster()
    assert Forecaster(events).predict(then_s) == Forecaster(events.between(0, then_s)).predict(
        then_s
    )
    assert lone.predict(NOON_S) == []
    lone.add(Event(NOON_S, BUSY))
    assert 0 < lone.predict(NOON_S)[0].probability < 0.2


def test_an_old_log_still_gives_its_habits(events):
    assert Forecaster(events).predict(NOON_S + 500 * 7 * 86_400)[0].probability > 0.75


def test_a_cell_that_is_closed_anyway_needs_no_prediction(events):
    risks = Forecaster(events).predict(NOON_S, [box("a", -3000, -3000, 4000, 4000)])
    assert risks[0].south < QUIET.lat < risks[0].north


def test_advisories_are_valid_f3548_and_no_walls(events, data):
    constraints = as_constraints(Forecaster(events).advise(NOON_S))
    text = (data / "air/f3548/utm.yaml").read_text().replace("\\\\-", "-")  # Escaped twice there.
    schema = yaml.load(text, yaml.CSafeLoader) | {"$ref": "#/components/schemas/Constraint"}
    (constraint,) = constraints["constraints"]
    jsonschema.Draft4Validator(schema).validate(constraint)
    (zone,), _ = parse_zones(json.dumps(constraints).encode())
    assert not zone.blocks


def test_decisions_move_the_threshold_and_the_cell_and_are_stored(events):
    forecaster, restored = Forecaster(events), Forecaster(events)
    (advisory,) = forecaster.advise(NOON_S)
    assert forecaster.decide(advisory.id, False) and forecaster.decide(advisory.id, False)
    assert not forecaster.decide("unknown", True)
    restored.restore(forecaster.state())
    assert restored.threshold == 0.74 and restored.advise(NOON_S) == []
    assert restored.predict(NOON_S)[0].probability < advisory.risk.probability - 0.03
    restored.decide(advisory.id, True)
    assert restored.threshold == 0.69
    with pytest.raises(InputError, match="version is 2"):
        restored.restore(b'{"version": 2}')


def test_a_log_reads_the_same_however_it_is_spelt(tmp_path):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text(
        "time,lat,lon,kind\n2027-01-02T08:00-05:00,40.5,-75.25,fire\n2027-01-13T09:00-05:00,41,-75,ems\n"
    )
    saved.write_text(
        "Calls\n\nDate;Time;Latitude;LNG;Title\n13.01.2027;9:00;41;-75;EMS: FALL\n"
        "02.01.2027;8:00;40,5;-75,25;Fire\n03.01.2027;8:00;0;0;Fire\n"
    )
    one, other = read_events(clean), read_events(saved, "America/New_York")
    assert [*map(one.events.event, (0, 1))] == [*map(other.events.event, (0, 1))]
    assert "left out 1 rows" in other.notes[0]
    assert one.zone_known and not read_events(saved).zone_known


def test_any_log_gives_predictions_or_an_input_error(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "log.csv", 0
    junk = [
        "",
        "x",
        "nan",
        "1e308",
        "-90",
        "180",
        "0001-01-01",
        "9999-12-31",
        "1/2/2027",
        '"',
        "1971-01-01",
    ]
    for _ in range(100):
        rows = [["time", "lat", "lon", "kind"]]
        rows += [
            [f"2027-01-0{day}T10:00", "40", "-75", "fire"] for day in range(1, rng.randint(1, 9))
        ]
        path.write_text(
            "\n".join(
                ",".join(rng.choice(junk) if rng.random() < 0.1 else cell for cell in row)
                for row in rows
            )
        )
        try:
            forecaster = Forecaster(read_events(path).events)
        except InputError:
            continue
        for risk in forecaster.predict(NOON_S, least=0)[:1]:
            read += 0 <= risk.probability <= 1 and bool(forecaster.explain(risk))
    assert read > 30
