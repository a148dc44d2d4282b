import gzip
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.runtime.clock import iso_time
from tocsin.runtime.errors import InputError
from tocsin.runtime.logs import LogOptions, by_site, read_log
from tocsin.runtime.logs.columns import quantity_of
from tocsin.runtime.logs.times import parse_time

NOON = datetime(2020, 8, 19, 12, tzinfo=UTC).timestamp()


def read(tmp_path, text, name="log.csv", **options):
    data = text if isinstance(text, bytes) else text.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return read_log(tmp_path / name, LogOptions(**options))


def highest(log):
    found = {}
    for channel, value in zip(log.channels, np.nanmax(log.values, axis=0), strict=True):
        found[channel.quantity] = max(value, found.get(channel.quantity, value))
    return found


@pytest.mark.parametrize(
    "text",
    [
        "time,pm25,temp_c\n2020-08-19T12:00:00Z,1200.5,20\n2020-08-19T13:00:00Z,7,25\n",
        "Site 4\nDate:,today\n\nTIME;PM2,5;Temp (°C)\n19.08.2020 13:00;7;25\n;;\n"
        "19.08.2020 12:00;1.200,5;20,0\nTotal;1207,5;45\n",
        'Date,Time (PDT),PM2.5,T [F]\n8/19/20,5:00 AM,"1,200.5",68\n8/19/20,6:00 AM,7.0,77\n',
        "TIMESTAMP\tPM25\tAirT\nTS\tmg/m3\tK\n1597838400\t1.2005\t293.15\n1597842000\t.007\t298.15",
        "#YY MM DD hh mm PM25   ATMP\n2020 08 19 12 00 1200.5 20\n2020 08 19 13 00    7 25\n",
        "X,19 Aug 2020 12:00,PM2.5,1200.5,T,20\nX,19 Aug 2020 13:00,PM2.5,7,T,25\n",
        "when,pm25,temp\n44062.5,1200.5,68°F\n44062.541666667,7,77°F\n",
        "ts,pm25,Temp °C\n1597838400000,1200.5,20\n1597842000000,7,25\n".encode("cp1252"),
    ],
)
@pytest.mark.parametrize("name", ["log.csv", "log.txt.gz"])
def test_one_log_in_many_spellings(tmp_path, text, name):
    log = read(tmp_path, text, name)
    assert [channel.quantity for channel in log.channels] == ["pm25", "temperature"]
    assert log.times_s.tolist() == [NOON, NOON + 3600]
    assert log.values == pytest.approx(np.array([[1200.5, 20], [7, 25]]), abs=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        '[{"time": 1597838400, "pm25": 3}, {"time": 1597842000, "pm25": 4}]',
        '{"time": 1597838400, "pm25": 3}\n{"time": 1597842000, "pm25": 4}\n',
        '{"fields": ["time_stamp", "pm2.5"], "data": [[1597842000, 4], [1597838400, 3]]}',
    ],
)
def test_json(tmp_path, text):
    assert read(tmp_path, text, "log.json").values.tolist() == [[3], [4]]


def test_rows_that_name_their_parameter(tmp_path):
    text = "time,parameter,value,unit\n1597838400,pm10,50,µg/m³\n1597838400,co,400,ppb\n"
    assert highest(read(tmp_path, text)) == pytest.approx({"pm10": 50, "co": 0.4})


@pytest.mark.parametrize(
    "text",
    [
        "2020-08-19 05:00:00-07:00",
        "2020/8/19 12:00 UTC",
        "2020/08/19T12:00:00z",
        "08/19/2020 08:00:00 AM EDT",
        "19/08/2020 14:00 +0200",
        "19-Aug-20 12:00",
        "Wed, 19 Aug 2020 12:00:00 GMT",
        "August 19, 2020 12:00 PM",
        "202008191200",
        "20200819T120000Z",
    ],
)
def test_spellings_of_a_time(text):
    assert parse_time(text) == NOON


@given(st.text("0123456789-/.:, TZAPM+", max_size=30))
@settings(derandomize=True, max_examples=300)
def test_no_text_crashes_the_time_parser(text):
    assert isinstance(parse_time(text), float | None)


@pytest.mark.parametrize(
    ("quantity", "titles"),
    [
        ("pm25", ["PM2.5 10-minute", "pm2_5_atm_b", "PM 2.5", "PM₂.₅", "mc_pm2p5"]),
        ("pm10", ["PM10", "pm10.0_cf_1", "PM10_2"]),
        (None, ["PM1.0", "pm2.5_aqi", "PM10-2.5", "CO2", "PanelTemp_F", "Water Temp", "NC2.5"]),
    ],
)
def test_what_titles_mean(quantity, titles):
    assert [quantity_of(title) for title in titles] == [quantity] * len(titles)


def test_missing_codes_and_labels_are_no_readings(tmp_path):
    text = "time,WVHT,PRES,x,anomaly\n0,99.00,999.0,-9999,1\n1,2.5,9999.0,3,0\n2,ERR,990,NaN,0\n"
    log = read(tmp_path, text)
    assert highest(log) == {"wave_height": 2.5, "pressure": 999, None: 3}
    assert np.isnan(log.values).sum() == 5
    assert any("'ERR' on line 4" in note for note in log.notes)


@pytest.mark.parametrize(
    ("text", "option", "settled"),
    [
        ("time,co\n01/02/2020 10:00,1\n", "--date-order", {"date_order": "dmy"}),
        ('time,co\n2020-01-01,"1,234"\n', "--decimal", {"decimal": ","}),
        (
            "time,rh,temp\n0,40,30\n1,40,50\n2,40,50\n3,9,20\n4,9,60",
            "--unit",
            {"units": {"temp": "F"}},
        ),
        ("n,co\n1,2\n2,3\n", "--time-column", {"time_column": "n"}),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path, text, option, settled):
    with pytest.raises(InputError, match=option):
        read(tmp_path, text)
    assert read(tmp_path, text, **settled).channels


def test_rows_that_run_through_midnight_settle_the_date_order(tmp_path):
    log = read(tmp_path, "time,co\n01/02/2020 23:00,1\n02/02/2020 00:00,1\n")
    assert iso_time(log.times_s[0]) == "2020-02-01T23:00:00Z"


def test_negative_numbers_as_spreadsheets_write_them(tmp_path):
    log = read(tmp_path, "time,x\n0,(1.5)\n1,2.5-\n2,\N{MINUS SIGN}3\n")
    assert log.values.tolist() == [[-1.5], [-2.5], [-3]]


def test_a_local_time_zone(tmp_path):
    log = read(tmp_path, "time,co\n2020-08-19 06:00,1\n", timezone="America/Denver")
    assert log.times_s[0] == NOON


def test_files_that_continue_each_other_join_and_others_stay_apart(tmp_path):
    texts = ["time,co\n0,1\n1,2\n", "time,CO (ppm)\n1,2\n2,3\n", "time,co\n1,8\n2,9\n"]
    logs = by_site([read(tmp_path, text) for text in texts])
    assert [log.values[:, 0].tolist() for log in logs] == [[1, 2, 2, 3], [8, 9]]


def test_memory_is_a_few_bytes_a_cell(tmp_path):
    def peak(rows):
        with (tmp_path / "log.csv").open("w") as file:
            file.write("time,pm25,co\n")
            file.writelines(f"{1597838400 + row},{row % 90}.5,1\n" for row in range(rows))
        tracemalloc.start()
        read_log(tmp_path / "log.csv")
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert (peak(45_000)[0] - peak(15_000)[0]) / 30_000 < 40


@pytest.mark.parametrize(
    ("pattern", "rows", "expected"),
    [
        ("fire/exports/159965*", 5600, {"pm25": 134.96, "pm10": 138.56, "temperature": 42.22}),
        ("fire/exports/51st*", 3472, {"pm25": 55.8, "pm10": 71.02, "temperature": 31.67}),
        ("fire/exports/epa_*", 3617, {"pm25": 167.7}),
        ("fire/exports/metone*", 29, {"pm25": 6}),
        ("fire/exports/purpleair_api*", 432, {"pm25": 400.75, "temperature": 29.11}),
        ("fire/exports/purpleair_lan*", 1, {"pm25": 10.98, "temperature": 15}),
        ("fire/exports/ramp*", 2737, {"co": 0.59, "pm25": 14.4, "wind_speed": 5.97}),
        ("fire/exports/toa5*", 7115, {"temperature": 20.13, "pressure": 1031.2}),
        ("detect/coops/six_minute/*Sandy*", 1200, {"water_level": 2.743}),
        ("detect/coops/fort_myers/*2001*", 8760, {"water_level": 1.234}),
        ("detect/coops/grand_isle/*2004*", None, {"water_level": 1.346}),
        ("detect/ndbc/*2004*", None, {"wave_height": 15.96}),
        ("detect/ndbc/*2005*", 8251, {"wave_height": 16.91, "pressure": 1036.2}),
        ("detect/ndbc/*2008*", 6520, {"wave_height": 10.32, "wave_period": 16}),
    ],
)
def test_real_exports(data, pattern, rows, expected):
    log = read_log(next(data.glob(pattern)))
    assert rows in (None, len(log.times_s)) and (np.diff(log.times_s) >= 0).all()
    assert {name: highest(log)[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_a_file_of_many_sites_is_split(data):
    sites = by_site([read_log(data / "fire/exports/epa_daily_pm25_bay_area_2020.csv")])
    assert {log.name: len(log.times_s) for log in sites}["Livermore"] == 330
    assert len(sites) == 12
