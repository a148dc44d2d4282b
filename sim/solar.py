"""A site's year of sunlight and temperature, hour by hour, from the files that planners have."""

import gzip
import io
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tocsin.runtime.errors import InputError
from tocsin.runtime.logs.times import parse_time
from tocsin.runtime.tables import parse_number, read_table, simplify

DAYS_MIN = 300
HOURS_FILLED_MAX = 3
SUNLIGHT_MAX_W_M2 = 1600.0
_SUNLIGHT = ("ghi", "g_h", "irradiance", "global_horizontal", "solar_radiation", "sunlight")
_TEMPERATURE = ("temp", "temperature", "air_temp", "air_temperature", "t2m")
_TIME = ("time", "timestamp", "datetime", "date")


class SolarYear(NamedTuple):
    """Whole days, in the order of the calendar. Days with no data are left out."""

    sunlight_w_m2: list[float]  # On the horizontal.
    temperature_c: list[float]
    month: list[int]


def read_solar_year(path: Path) -> SolarYear:
    """Read TMY3, NSRDB or PVGIS through pvlib, or a CSV of time, GHI and temperature."""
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
    if len(hourly) < 24 * DAYS_MIN:
        raise InputError(
            f"{path}: has {len(hourly) // 24} days with hourly sunlight and temperature in °C; "
            f"sizing needs {DAYS_MIN}, with the winter among them"
        )
    if hourly["ghi"].max() < 100:
        raise InputError(f"{path}: sunlight never reaches 100; give it in W/m²")
    months = hourly.index.get_level_values(0) // 100 % 100
    return SolarYear(hourly["ghi"].tolist(), hourly["temp_air"].tolist(), months.tolist())


def _read_published(path: Path) -> pd.DataFrame | None:
    try:
        raw = path.read_bytes()
        text = (gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw).decode("utf-8-sig")
    except (OSError, EOFError, zlib.error, UnicodeDecodeError):
        return None  # The table reader says what is wrong.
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
    def find(header: list[str], names: tuple[str, ...]) -> int | None:
        titles = (f"{simplify(title)}_" for title in header)
        starts = tuple(f"{name}_" for name in names)
        return next((i for i, title in enumerate(titles) if title.startswith(starts)), None)

    def columns(header: list[str]) -> list[int]:
        found = (find(header, names) for names in (_TIME, _SUNLIGHT, _TEMPERATURE))
        return [column for column in found if column is not None]

    table = read_table(path, lambda cells: len(columns(cells)) == 3, "time, ghi_w_m2 and temp_c")
    time, *readings = columns(table.header)
    rows = []
    for line, cells in table.rows:
        time_s, numbers = parse_time(cells[time]), [parse_number(cells[i]) for i in readings]
        if time_s is None:
            what = f"cannot read '{cells[time]}' as a time; write it like 2027-01-31T12:00"
            raise InputError(f"{path}:{line}: {what}")
        if None in numbers:
            table.number(line, cells, readings[numbers.index(None)])
        rows.append((time_s, *numbers))
    times_s, ghi, temperature = np.array(rows, float).reshape(-1, 3).T
    if simplify(table.header[readings[1]]).endswith(("_f", "degf", "fahrenheit")):
        temperature = (temperature - 32) / 1.8
    return pd.DataFrame({"ghi": ghi, "temp_air": temperature}, pd.to_datetime(times_s, unit="s"))
