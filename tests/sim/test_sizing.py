import math
from datetime import datetime, timedelta

import pytest
from commands import tocsin, tocsin_json

from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import PowerSettings
from tocsin.runtime.errors import InputError
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.solar import SolarYear, read_solar_year
from tocsin.sim.year import NodeStrategy, Step, run_year

POWER, TIMER = PowerSettings(), HardwareSettings(waker="timer")


@pytest.mark.parametrize(
    ("name", "days", "kwh_m2_day"),
    [
        ("nsrdb_psm4_colorado_2023.csv.gz", 365, 5.0),
        ("pvgis_tmy_45N_8E.csv.gz", 365, 3.9),
        ("tmy3_greensboro_723170TYA.csv.gz", 365, 4.3),
        ("raws_saddle_mountain_2020.csv", 346, 4.5),
    ],
)
def test_each_kind_of_solar_year_is_read(data, name, days, kwh_m2_day):
    year = read_solar_year(data / "fire/solar" / name)
    assert len(year.month) == 24 * days and year.month == sorted(year.month)
    assert sum(year.sunlight_w_m2) / days / 1000 == pytest.approx(kwh_m2_day, abs=0.25)


def write_year(path, days=365, header="time,ghi_w_m2,temp_c", temperature=10, separator=","):
    rows = [
        (f"{datetime(2026, 1, 1) + timedelta(hours=h):%Y-%m-%d %H:%M}", sun, temperature)
        for h in range(24 * days)
        for sun in [round(400 * (8 <= h % 24 < 16) * (1.1 - math.cos(h / 1394)))]
    ]
    path.write_text("\n".join([header, *(separator.join(map(str, row)) for row in rows)]))
    return path


def test_a_plain_file_may_be_spelt_otherwise_but_not_short(tmp_path):
    clean = read_solar_year(write_year(tmp_path / "a.csv"))
    other = write_year(tmp_path / "b.csv", 365, "My roof\n\nDate;GHI (W/m²);Temp (°F)", 50, ";")
    assert read_solar_year(other) == clean
    with pytest.raises(InputError, match="has 90 days"):
        read_solar_year(write_year(tmp_path / "c.csv", 90))


def test_the_mean_delay_of_a_constant_interval_is_half_of_it():
    year = SolarYear([100.0] * 240, [20.0] * 240, [7] * 240)
    outcome = run_year(year, POWER, TIMER, lambda *_: Step(600, POWER.wake_s, 600))
    assert outcome.mean_delay_s() == pytest.approx(300)


def test_the_policy_survives_the_hardest_real_winter_where_staying_up_does_not(data):
    year = read_solar_year(data / "fire/solar/raws_saddle_mountain_2017.csv")
    ours, awake = (
        run_year(year, POWER, kit, NodeStrategy(POWER, SamplingSettings(), kit, 3600))
        for kit in (TIMER, HardwareSettings())
    )
    assert (ours.brownouts, ours.reserve_intact(14)) == (0, 1)
    assert awake.brownouts > 10 and ours.mean_delay_s() < awake.mean_delay_s() / 10


def test_size_finds_a_panel_that_covers_the_winter_and_draws_it(tmp_path):
    solar, profile = write_year(tmp_path / "sun.csv"), tmp_path / "kit.yaml"
    profile.write_text("waker: none\n")
    result = tocsin_json("size", solar, "--profile", profile, cwd=tmp_path)
    # Midwinter gives 0.32 kWh/m² a day, and the node needs 28 Wh: 123 W, or a large battery.
    assert result["designs"] and 50 <= result["panel_w"] <= 150
    assert (tmp_path / "size.png").read_bytes().startswith(b"\x89PNG")
    assert tocsin("size", solar, "--every-min", 1).returncode == 2
