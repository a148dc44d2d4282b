"""Tables as people and spreadsheets save them: the right value, or a refusal that says why."""

import re

import pytest
from fuzz.files import HERE, MADE, ROADS

from tocsin.agents.drone import forecast
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.tables import read_departures, read_destinations, read_origins
from tocsin.agents.evacuation.threats import read_closures, read_fire
from tocsin.models.imputation.table import read_station_table
from tocsin.models.patterns.files import read_events
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.logs import read_log
from tocsin.runtime.sites import read_sites

TIMED = "time,{}\n2027-01-13 10:00,{}\n"


def households(path):
    return [home.vehicles for home in read_origins(path)]


def closes_min(path):
    return read_closures(path, ROADS)[0].min() / 60


def burns_min(path):
    return read_fire(path, ROADS, "12:00").min() / 60


def place(path):
    return read_sites(path, Place(0, 0))[0].place


def kinds(path):
    return set(forecast.read_events(path).events.kind)


def events(path):
    read = read_events([path])
    return [read.names[item] for item in read.items]


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (households, 'lat,lon,households\n39.5,-121,"1,200"', [1200]),
        (households, "sep=;\r\nlat;lon;No. of households\r\n39,004;-121,5;1.200", [1200]),
        (households, "name,lat,lon,homes\na,39,-121,1\u00a0200\n# b is gone\nTotal,,,1200", [1200]),
        (closes_min, 'road,after_min\nMain St,"1,200"\nWest Rd,1300.5', 1200),
        (closes_min, "road;after (min)\nMain St;12,5 min", 12.5),
        (burns_min, f"lat,lon,Arrival time\n{HERE},1:30 PM", 90),
        (burns_min, f"lat,lon,hhmm\n{HERE},5", -715),
        (read_departures, "minutes,share\n10,25%\n30,100%", ([0, 600, 1800], [0, 0.25, 1])),
        (place, "lat,lon\n39.5° N,121.25° W", Place(39.5, -121.25)),
        (place, "x_m,y_m\n120.500,0", Place(0, 0).moved(120.5, 0)),
        (
            kinds,
            f"time,lat,lon,type\n2027-01-13,{HERE},Café\n2027-01-14,{HERE},cafe\u0301.",
            {"café"},
        ),
        (events, "Case,Event\n1,door\n2,bell\n1,Door", ["door", "door", "bell"]),
    ],
)
def test_a_spelling_is_understood(tmp_path, read, text, expected):
    (tmp_path / "t.csv").write_text(text, "utf-8-sig")
    assert read(tmp_path / "t.csv") == expected


@pytest.mark.parametrize(
    ("read", "text", "reason"),
    [
        (place, 'x_m,y_m\n"1,200",0', ":2: x_m is '1,200'.* thousands"),
        (place, "x_m;y_m\n1.200;0", "thousands"),
        (place, "lat,lon\n121 W,39 N", "decimal degrees"),
        (households, "lat,lon,households\n39.5,-121,1.200", "thousands"),
        (households, "lat,lon,housholds\n39,-121,9", "'housholds' would not be read"),
        (households, "household,lat,lon\n4711,39,-121", "'household' would not be read"),
        (read_destinations, "lat,lon,capacity (people)\n39,-121,9", "title it capacity"),
        (closes_min, "road,after_min\nMain St,2 h", "write a number"),
        (closes_min, "road,after_h\nMain St,2", "title it after_min"),
        (burns_min, f"lat,lon,ETA\n{HERE},90", "title it arrival_min or time"),
        (burns_min, f"lat,lon,time\n{HERE},", "cannot read '' as a time"),
        (burns_min, f"lat,lon,time\n{HERE},120", "cannot read '120' as a time"),
    ],
)
def test_a_doubtful_spelling_is_refused(tmp_path, read, text, reason):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=reason):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("read", "text"),
    [
        (place, "name,lat,lon\nPeña,39,-121"),
        (read_station_table, TIMED.format("Peña", 5)),
        (events, TIMED.format("event", "café")),
    ],
)
def test_names_are_never_garbled(tmp_path, read, text, encoding):
    (tmp_path / "t.csv").write_text(text, encoding)
    with pytest.raises(InputError, match="save it as 'CSV UTF-8'"):
        read(tmp_path / "t.csv")


def test_a_map_from_overpass_or_an_editor_loses_no_road(tmp_path):
    text = MADE["t.osm"].decode()
    (tmp_path / "A.OSM").write_text(re.sub("(<node.*?)(<way.*</way>)", r"\2\1", text))
    assert read_roads(tmp_path / "A.OSM").names == ROADS.names
    (tmp_path / "b.osm").write_text(text.replace('"5"', '"-5"'))
    assert read_roads(tmp_path / "b.osm").names == ROADS.names


def test_times_with_the_day_first_are_noted_as_having_no_zone(tmp_path):
    (tmp_path / "t.csv").write_text("time,pm25\n13/01/2027 10:00,5\n")
    assert "name no zone" in read_log(tmp_path / "t.csv").notes[0]
