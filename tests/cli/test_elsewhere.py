"""Towns, logs and zones unlike the shared ones, whose right answers are known."""

import bz2
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.transform import from_origin
from rasterio.warp import transform

from tocsin.agents.drone.routing import read_terrain
from tocsin.agents.drone.zones.shapes import polygon
from tocsin.agents.evacuation.plan import plan_evacuation
from tocsin.agents.evacuation.road_files import read_roads
from tocsin.agents.evacuation.threats import fire_on_roads, read_fire
from tocsin.agents.evacuation.town import Destination, Origin, Town
from tocsin.models.imputation.table import read_station_table
from tocsin.models.imputation.table_fill import fill_table
from tocsin.models.patterns.files import read_events
from tocsin.models.replay import replay
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.logs import Log, LogOptions, read_log
from tocsin.runtime.logs.columns import quantity_of
from tocsin.runtime.messages import Channel
from tocsin.sim.survey.box import Box
from tocsin.sim.survey.extract import read_extract

HOURS = np.arange(100 * 24)
TIDE_M = np.cos(HOURS / 12.4206 * 2 * np.pi) + 0.03 * np.sin(HOURS / 17)


def written(folder, name, *lines):
    (folder / name).write_text("\n".join(lines))
    return folder / name


def tags(**pairs):
    return "".join(f"<tag k='{key}' v='{value}'/>" for key, value in pairs.items())


def street(start, name, marks="", **more):
    ends = f"<nd ref='{start}'/><nd ref='{start + 1}'/>"
    return f"<way id='{start}' {marks}>{ends}{tags(highway='residential', name=name, **more)}</way>"


def fiji(*ways, bollard=None):
    """Nodes 500 m apart, across the date line."""
    nodes = (
        f"<node id='{n}' lat='-16.8' lon='{(0.0047 * n - 0.01) % 360 - 180:.4f}'>"
        f"{tags(barrier='bollard') * (n == bollard)}</node>"
        for n in range(-2, 9)
    )
    return f"<osm version='0.6' generator='JOSM'>{''.join((*nodes, *ways))}</osm>"


def test_no_car_is_sent_down_a_road_that_is_deleted_or_closed_to_it(tmp_path):
    text = fiji(
        street(-2, "drawn"),
        street(1, "deleted", "action='delete'"),
        street(2, "washed out", access="no"),
        street(3, "for buses", access="yes", motor_vehicle="no"),
        street(4, "for cars", access="no", motorcar="yes"),
        street(5, "gated", access="private"),
        street(7, "blocked"),
        bollard=8,
    )
    path = tmp_path / "t.osm.bz2"
    path.write_bytes(bz2.compress(text.encode()))
    links, _ = read_extract(path, Box.parse("179.97,-16.81,-179.97,-16.79"), lambda share: None)
    assert {k.name for k in links} == set(read_roads(path).names) == {"drawn", "for cars", "gated"}


@pytest.mark.parametrize(
    ("first", "second", "start", "minutes"),
    [
        ("23:50", "00:10", None, [0, 20]),
        ("07:00", "15:00", "14:00", [-420, 60]),
        ("00:10", "01:00", "23:50", [20, 70]),
        ("2024-02-01 09:00", "2024-02-03 09:00", "2024-02-02 09:00", [-1440, 1440]),
    ],
)
def test_sightings_keep_their_order_around_the_start(tmp_path, first, second, start, minutes):
    roads = read_roads(
        written(tmp_path, "t.osm", fiji(*(street(n, n, oneway="yes") for n in (1, 5))))
    )
    rows = f"-16.8,179.9947,{first}", f"-16.8,-179.9865,{second}"
    reached_s = read_fire(written(tmp_path, "f.csv", "lat,lon,time", *rows), roads, start)
    assert (reached_s[np.isfinite(reached_s)] / 60).tolist() == minutes


def test_a_hole_beyond_the_date_line_is_still_a_hole():
    shell = [[179, -1], [-179, -1], [-179, 1], [179, 1]]
    zone = polygon([shell, list(shapely.box(-179.6, -0.1, -179.4, 0.1).exterior.coords)])
    assert [zone.contains(shapely.Point(lon, 0)) for lon in (180.2, 180.5)] == [True, False]
    assert zone.bounds[0] == 179


@pytest.mark.parametrize("zone", ["Australia/Sydney", "Australia/Lord_Howe"])
@pytest.mark.parametrize(("step_s", "order"), [(600, 1), (600, -1), (3600, 1)])
def test_the_hour_that_summer_time_repeats_is_two(tmp_path, zone, step_s, order):
    times_s = (1_712_404_800 + step_s * np.arange(40)).tolist()
    rows = [f"{datetime.fromtimestamp(t, ZoneInfo(zone)):%F %R},{i}" for i, t in enumerate(times_s)]
    path = written(tmp_path, "t.csv", "time,pm25", *rows[::order])
    log = read_log(path, LogOptions(timezone=zone))
    if (zone, step_s) != ("Australia/Lord_Howe", 3600):  # Its half hour shows only once.
        assert log.times_s.tolist() == times_s
    assert log.values[:, 0].tolist() == list(range(40))


def test_titles_that_only_look_like_a_quantity_are_not_taken_for_it():
    titles = {
        "Pressure at sea level (hPa)": "pressure",
        "Stn Press (kPa)": "pressure",
        "Altitude above sea level (m)": None,
        "Tide residual (m)": None,
        "Astronomical tide (m)": "predicted_tide",
        "sea_surface_wave_significant_height": "wave_height",
        "Max wave height (m)": None,
        "Absolute humidity (g/m3)": None,
        "CO_2": None,
        "pm10_env": None,
        "pm100_env": "pm10",
    }
    assert {title: quantity_of(title) for title in titles} == titles


def test_a_tide_in_millimetres_is_not_taken_for_metres(tmp_path):
    rows = (f"2024-01-01 {h}:00 NZDT,{2000 + 1000 * TIDE_M[h]:.0f}" for h in range(24))
    path = written(tmp_path, "t.csv", "time,sea_level", *rows)
    with pytest.raises(InputError, match="--unit"):
        read_log(path)
    log = read_log(path, LogOptions(units={"sea_level": "mm"}))
    assert (log.times_s[0], log.values[0, 0]) == (1_704_067_200 - 13 * 3600, 3)


def test_a_glitch_is_no_surge_and_a_new_datum_hides_none():
    level_m = TIDE_M + 8 * (HOURS == 300) - 1.5 * (HOURS > 1000)
    level_m += np.exp(-(((HOURS - 1500) / 8) ** 2))
    log = Log([Channel("gauge", "water_level")], 3600.0 * HOURS, level_m[:, None].astype("f"))
    (result,) = replay([log])
    surges_h = [alert.time_s / 3600 for alert in result.alerts if alert.hazard == "surge"]
    assert 1480 < surges_h[0] < 1500
    assert ["datum moved by -1.5" in fault.reason for fault in result.faults] == [True]


@pytest.mark.parametrize(
    "lines", [["#fire @home", "@home #fire"], ["time door_1", "door_2 day"], ["a b", "the time"]]
)
def test_events_may_look_like_remarks_or_titles(tmp_path, lines):
    events = read_events(written(tmp_path, "t.txt", "# Made by hand", *lines))
    assert [events.names[item] for item in events.items] == " ".join(lines).split()


def test_pm10_helps_pm25_and_a_live_fill_ignores_the_pace_of_later_rows(tmp_path):
    pm25 = np.exp(3 + np.cumsum(np.random.default_rng(0).normal(0, 0.1, 500))).round(1)
    times_s = 1_700_000_000 + np.cumsum([600] * 200 + [60] * 300)
    gaps = np.arange(500) % 50 > 35
    rows = [
        f"{time_s},{'' if gap else value},{1.4 * value:.1f}"
        for time_s, value, gap in zip(times_s, pm25, gaps, strict=True)
    ]

    def filled(count):
        table = read_station_table(written(tmp_path, "t.csv", "time,pm25,pm10", *rows[:count]))
        result = fill_table(table, live=True)
        assert result.quantities == {"pm25": "pm25", "pm10": "pm10"}
        return result.grids.values[result.table.steps, 1]

    whole = filled(500)
    assert whole[:200] == pytest.approx(filled(200))
    last_seen = pm25[np.arange(500) // 50 * 50 + 35]
    assert np.abs(whole - pm25)[gaps].mean() < np.abs(last_seen - pm25)[gaps].mean() / 2


@pytest.mark.parametrize(("fire_lon", "evacuated"), [(145.055, 0), (145.005, 1)])
def test_a_home_halfway_along_one_long_road_starts_where_it_stands(tmp_path, fire_lon, evacuated):
    nodes = "<node id='1' lat='-37' lon='145'/><node id='2' lat='-37' lon='145.06'/>"
    text = f"<osm version='0.6'>{nodes}{street(1, 'Long Road')}</osm>"
    roads = read_roads(written(tmp_path, "t.osm", text))
    town = Town.of(roads, [Origin("", Place(-37, 145.04))], [Destination("", Place(-37, 145.06))])
    roads = town.roads
    town = town.threatened(fire_on_roads(roads, [Place(-37, fire_lon)], [0]))
    summary = plan_evacuation(town).summary()
    assert summary["evacuated"] == evacuated
    assert summary["clearance_min"] == pytest.approx(evacuated * 1.776 / 40 * 60, abs=0.2)
    assert len(roads.tail) == 2 * (len(roads.junctions_m) - 1)


def test_terrain_may_span_the_date_line(tmp_path):
    (east_m,), (north_m,) = transform("EPSG:4326", "EPSG:32760", [180], [-16.8])
    grid = {"crs": "EPSG:32760", "transform": from_origin(east_m - 5e3, north_m + 5e3, 100, 100)}
    with rasterio.open(tmp_path / "t.tif", "w", "GTiff", 100, 100, 1, dtype="int16", **grid) as out:
        out.write(np.tile(np.arange(100, dtype="int16"), (100, 1)), 1)
    _, ground_m = read_terrain(tmp_path / "t.tif").along(
        Place(-16.8, 179.98), Place(-16.8, -179.98)
    )
    assert ground_m[[0, -1]] == pytest.approx([29, 71], abs=2)
    assert np.isfinite(ground_m).all()


@pytest.mark.parametrize("gravity", [1, 9.80665, 1000])
def test_gravity_shows_an_accelerometers_unit(tmp_path, gravity):
    log = read_log(written(tmp_path, "t.csv", "time,az", f"2024-01-01 00:00,{gravity}"))
    assert log.values[0, 0] == pytest.approx(9.80665)
