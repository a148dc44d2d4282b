"""A site's year of sunlight and temperature, hour by hour, from the files that planners have."""

import io
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes
from tocsin.runtime.logs import read_log
from tocsin.runtime.tables import simplify

FILE_MAX_BYTES = 200_000_000
DAYS_MIN = 300
DAYS_EACH_MONTH_MIN = 10
HOURS_FILLED_MAX = 3
SUNLIGHT_MAX_W_M2 = 1600.0
_SUNLIGHT = ("ghi_", "g_h_", "irradiance_", "global_horizontal_", "solar_rad", "sunlight_")


class SolarYear(NamedTuple):
    """Whole days, in the order of the calendar. Days with no data are left out."""

    sunlight_w_m2: list[float]  # On the horizontal.
    temperature_c: list[float]
    month: list[int]


def read_solar_year(path: Path | str) -> SolarYear:
    """Read TMY3, NSRDB or PVGIS through pvlib, or a CSV of time, GHI and temperature."""
    path = Path(path)
    frame = _read_published(path)
    if frame is None:
        frame = _read_plain(path)
    ghi, temp_air = frame["ghi"], frame["temp_air"]
    frame = frame.assign(
        ghi=ghi.where(ghi.between(-50, SUNLIGHT_MAX_W_M2)).clip(lower=0),
        temp_air=temp_air.where(temp_air.between(-90, 70)),
    )[["ghi", "temp_air"]]
    times = pd.DatetimeIndex(frame.index)
    # A typical year takes each month from another year; a longer record keeps its order.
    typical = len(set(zip(times.year, times.month, strict=True))) <= 13
    days = times.month * 100 + times.day + (0 if typical else times.year * 10_000)
    hourly = frame.groupby([days, times.hour]).mean()
    whole = pd.MultiIndex.from_product([hourly.index.levels[0], range(24)])
    hourly = hourly.reindex(whole)
    known = hourly.notna().all(axis=1).groupby(level=0).transform("sum")
    hourly = hourly[known >= 24 - HOURS_FILLED_MAX].interpolate(limit_direction="both")
    months = hourly.index.get_level_values(0) // 100 % 100
    hours_by_month = np.bincount(months, minlength=13)[1:]
    if len(hourly) < 24 * DAYS_MIN or hours_by_month.min() < 24 * DAYS_EACH_MONTH_MIN:
        raise InputError(
            f"{path}: has {len(hourly) // 24} days with hourly sunlight and temperature in °C; "
            f"sizing needs {DAYS_MIN}, and {DAYS_EACH_MONTH_MIN} in every month"
        )
    if hourly["ghi"].max() < 100:
        raise InputError(f"{path}: sunlight never reaches 100; give it in W/m²")
    return SolarYear(hourly["ghi"].tolist(), hourly["temp_air"].tolist(), months.tolist())


def _read_published(path: Path) -> pd.DataFrame | None:
    text = read_bytes(path, FILE_MAX_BYTES, "a solar year").decode("utf-8-sig", "replace")
    head = text[:4000]
    kinds = {"Date (MM/DD/YYYY)": "TMY3", "Location ID": "NSRDB", "time(UTC)": "PVGIS"}
    kind = next((name for mark, name in kinds.items() if mark in head), None)
    if kind is None:
        return None
    from pvlib import iotools

    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == "TMY3":
                frame = iotools.read_tmy3(io.StringIO(text, newline=None))[0]
                frame.index -= pd.Timedelta(hours=1)  # Its stamps end the hour.
            elif kind == "NSRDB":
                frame = iotools.read_nsrdb_psm4(io.StringIO(text, newline=None))[0]
            else:
                frame = iotools.read_pvgis_tmy(io.BytesIO(text.encode()), "csv")[0]
        return frame[["ghi", "temp_air"]].astype(float)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        fix = "use the file as it was downloaded, with GHI and temperature"
        raise InputError(f"{path}: cannot be read as {kind} ({error!r:.100}); {fix}") from None


def _read_plain(path: Path) -> pd.DataFrame:
    log = read_log(path)
    names = [f"{simplify(channel.name)}_" for channel in log.channels]
    sunlight = [i for i, name in enumerate(names) if name.startswith(_SUNLIGHT)]
    temperature = [i for i, channel in enumerate(log.channels) if channel.quantity == "temperature"]
    if not (sunlight and temperature):
        lacking = "temp_c, the air's temperature" if sunlight else "ghi_w_m2, the sunlight"
        raise InputError(f"{path}: has no numbers under a title like {lacking}")
    readings = log.values[:, [sunlight[0], temperature[0]]].astype(float).round(3)
    return pd.DataFrame(readings, pd.to_datetime(log.times_s, unit="s"), ["ghi", "temp_air"])
