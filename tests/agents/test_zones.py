import json
import math
import random
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import shapely
from airspaces import NOON_S, ORIGIN, feature, ring

from tocsin.agents.drone.routing import Airspace
from tocsin.agents.drone.zones import Daily, Datum, Height, ZoneFeed, parse_zones, read_zones
from tocsin.runtime.errors import InputError

MIDNIGHT_S = NOON_S - 12 * 3600
SQUARE = (0, 0, 100, 100)


def parsed(*features):
    return parse_zones(json.dumps({"features": features}).encode())


def hours(**applicability):
    (zone,), problems = parsed(feature(*SQUARE, applicability=[applicability]))
    assert not problems
    spans = zone.active(MIDNIGHT_S, MIDNIGHT_S + 86_400)
    return [tuple(round((end_s - MIDNIGHT_S) / 3600, 1) for end_s in span) for span in spans]


def test_every_published_sample_is_read(data):
    files = [
        *(data / "air").glob("geozones/**/*.*json"),
        *(data / "air").glob("ed318_spec/examples/*"),
    ]
    for path in [*files, data / "air/f3548/constraint_example.json"]:
        zones, problems = read_zones(path)
        assert zones and not problems, path
    flat, nested = (
        read_zones(data / "air/geozones" / name).zones
        for name in ("finland_flat.geojson", "finland_ed269_rebuilt.json")
    )
    assert set(flat) == set(nested) and sum(zone.blocks for zone in flat) == 612


def test_tfrs_with_no_shape_are_reported(data):
    zones, problems = read_zones(data / "air/tfr/tfrs_2021-08.json")
    assert len(zones) == 103 and sum("NOT AVOIDED" in text for text in problems) == 13
    (dallas,), _ = read_zones(data / "air/tfr/fdc_9_2934.xml")
    assert (dallas.id, dallas.circle.radius_m, dallas.permanent) == ("9/2934", 1852, True)
    assert dallas.ceiling == Height(1500 * 0.3048, Datum.GROUND)


def test_a_tfr_with_daily_hours():
    corners = "".join(
        f"<Avx><geoLat>{lat}N</geoLat><geoLong>{lon}W</geoLong></Avx>"
        for lat, lon in (("340000", "1170000"), ("343000", "1170000"), ("34.0", "117.05"))
    )
    (zone,), problems = parse_zones(
        f"""<XNOTAM-Update><Not><TFRAreaGroup><aseTFRArea><ScheduleGroup>
        <isTimeSeparate>TRUE</isTimeSeparate><dateEffective>2027-01-10T00:00:00</dateEffective>
        <dateExpire>2027-01-14T23:00:00</dateExpire><startTime>2026-06-01T22:00:00</startTime>
        <endTime>2026-06-01T02:00:00</endTime></ScheduleGroup></aseTFRArea>
        <abdMergedArea>{corners}</abdMergedArea></TFRAreaGroup></Not></XNOTAM-Update>""".encode()
    )
    assert zone.bounds == (-117.05, 34, -117, 34.5) and not problems
    assert zone.active(MIDNIGHT_S, MIDNIGHT_S + 86_400) == [(MIDNIGHT_S, MIDNIGHT_S + 7200)]


def test_schedules():
    def daily(day, start, end):
        return hours(schedule=[{"day": [day], "startTime": start, "endTime": end}])

    assert daily("FRI", "07:00Z", "09:30:00.00Z") == [(7, 9.5)]
    assert daily("THU", "22:00Z", "02:00Z") == [(0, 2)]
    assert daily("SAT", "01:00+02:00", "03:00+02:00") == [(23, 24)]
    assert daily("FRI", "00:00:00Z", "00:00:00Z") == [(0, 24)]
    assert daily("MON", "07:00Z", "09:00Z") == []
    assert hours(permanent="YES", endDateTime="2020-01-01T00:00:00Z") == [(0, 24)]
    # The sun is up there from 07:08 to 16:05.
    assert hours(schedule=[{"day": ["ANY"], "startEvent": "SR", "endEvent": "SS"}]) == [(6.9, 16.3)]


def test_where_the_sun_does_not_rise_a_daylight_zone_applies_all_day():
    spans = Daily(start="SS", end="SR").spans(NOON_S, NOON_S, ORIGIN.moved(0, 3.5e6))
    assert any(start_s < NOON_S < end_s for start_s, end_s in spans)


@pytest.mark.parametrize(
    "doubt",
    [
        {"upperLimit": 10, "unit": "cubits"},
        {"lowerLimit": "high"},
        {"upperLimit": 10, "upperReference": "ROOF"},
        {"applicability": [{"endDateTime": "last week"}]},
        {"applicability": [{"schedule": [{"day": ["HOLIDAY"]}]}]},
    ],
)
def test_what_is_not_understood_blocks_and_is_reported(doubt):
    (zone,), (problem,) = parsed(feature(*SQUARE, id="a", restriction="NEW_KIND", **doubt))
    assert zone.blocks and zone.permanent and "a: taken to apply" in problem
    assert (zone.floor.metres, zone.ceiling.metres) == (0, math.inf)


def test_a_ring_that_crosses_itself_keeps_both_halves():
    a, b, c, d, _ = ring(*SQUARE)
    (zone,), _ = parsed({"type": "Polygon", "coordinates": [[a, c, b, d]]})
    assert zone.outline.area == pytest.approx(shapely.Polygon([a, b, c, d]).area / 2)


def test_a_folder_keeps_the_last_good_zones(tmp_path):
    feed, path, text = ZoneFeed(tmp_path), tmp_path / "a.json", json.dumps(feature(*SQUARE, id="a"))
    assert feed.poll().age_s(NOON_S) == math.inf
    path.write_text(text)
    good = feed.poll()
    assert good.changed and good.age_s(path.stat().st_mtime + 5) == 5 and not feed.poll().changed
    path.write_text(text[:50])
    assert feed.poll().zones == good.zones and feed.state.errors
    path.unlink()
    assert feed.poll().zones == ()


def test_a_url_that_fails_keeps_its_zones_and_grows_old(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(feature(*SQUARE, id="a")))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        feed = ZoneFeed(f"http://127.0.0.1:{server.server_port}/a.json?key=secret")
        good = feed.poll(now_s=100)
        (tmp_path / "a.json").unlink()
        bad = feed.poll(now_s=400)
        server.shutdown()
    assert len(good.zones) == 1 and (bad.zones, bad.age_s(400)) == (good.zones, 300)
    assert "404" in bad.errors[0] and "secret" not in bad.errors[0]


def test_any_damage_gives_zones_or_an_input_error(data):
    rng = random.Random(0)
    junk = [
        None,
        "",
        "x",
        -1,
        1e308,
        math.nan,
        [],
        [[]],
        {},
        True,
        [1, 2],
        {"type": "Point"},
        10**400,
    ]

    def damaged(node):
        if rng.random() < 0.02:
            return rng.choice(junk)
        if isinstance(node, dict):
            return {key: damaged(value) for key, value in node.items()}
        return [damaged(each) for each in node[:5]] if isinstance(node, list) else node

    paths = [*(data / "air").glob("geozones/samples/*"), *(data / "air").glob("[tf][f3]*/*.json")]
    documents = [json.loads(path.read_bytes()) for path in sorted(paths)]
    contents = [json.dumps(damaged(rng.choice(documents))).encode() for _ in range(600)]
    xml = (data / "air/tfr/fdc_2_8051.xml").read_bytes()
    contents += [xml.replace(str(n).encode(), rng.choice([b"", b"x", b"999"])) for n in range(60)]
    read = 0
    for content in [*contents, b"", b"[" * 100_000, b"\xff\0\1", b"<a/>", b"{}"]:
        try:
            zones, _ = parse_zones(content)
        except InputError:
            continue
        read += len(Airspace(zones).zones)
        assert all(zone.active(NOON_S, NOON_S + 60) is not None for zone in zones)
    assert read > 600


def test_a_zone_with_a_damaged_corner_still_blocks():
    damaged = feature(*SQUARE, id="a")
    damaged["geometry"]["coordinates"][0][1][0] = None
    (zone,), (problem,) = parsed(damaged)
    assert zone.outline.covers(shapely.Polygon(ring(*SQUARE))) and "corner is damaged" in problem
