"""What a column's title says about it: the table of names, units and missing-value codes."""

import re

from tocsin.runtime.tables import simplify


def _words(*choices: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({'|'.join(choices)})(_|$)")


# Everything is matched against the simplified title, and the first match wins.
SITE = re.compile(
    r"(site|station|location|sensor|device|node)(_?(name|id|index|num))?|id|local_site_name"
)
# Bookkeeping, labels and forecasts: numbers, but no readings.
BOOKKEEPING = re.compile(
    r"\d*|[ilofr]|cnt|poc|record|row|index|seq|unnamed.*|stat|status.*|uptime.*|version|anomaly|"
    r"is_anomaly|changepoint|label|class|fire_alarm|percent_complete|daily_obs_count|elevation|"
    r"forecast.*|(.*_)?(id|code|fips|flags?|qc|quality|lat|lon|latitude|longitude)"
)
_DERIVED = _words("aqi", "std", "sd", "stdev", "sigma", "count", "raw", "rms", "uncertainty")
_NOT_AIR = _words(
    *("panel", "water", "sea", "soil", "dew", "dewpoint", "internal", "int", "cpu", "board"),
    *("battery", "batt", "fuel", "box", "inlet", "filter", "wet", "apparent", "chill", "vapou?r"),
    *("feels", "heat_index", "abs", "absolute", "specific"),
)
# Titles that name a quantity, but hold something else.
_LOOKALIKES = {
    "temperature": _NOT_AIR,
    "humidity": _NOT_AIR,
    "pressure": re.compile("vapou?r|tend"),
    "water_level": _words("altitude", "elevation_above", "residual"),
    "wave_height": _words("max(imum)?"),
    "co": re.compile("co_2(_|$)"),
}
_QUANTITIES = {
    "pm25": _words(r"(mc_?)?pm_?2[_p]?5(cf1|atm|[ab])?(?!_10(_|$)(?!min))", "pm02"),
    # Adafruit's driver counts in tenths: its pm10_env is PM1.0.
    "pm10": _words(
        r"(mc_?)?pm_?10(p0)?(cf1|atm|[ab])?(?!_2_5|_env$|_standard$)", "pm100_(env|standard)"
    ),
    "co": _words("co", "carbon_monoxide"),
    "predicted_tide": _words("predicted", "predictions?", "astronomical"),
    "water_level": _words(
        *("water_?level", "(?<!at_)sea_?level(?!_pres)", "wl", "tide", "verified", "preliminary"),
        *("stage", "ga[u]?ge_height", "(sea|water)_surface_height"),
    ),
    "wave_height": _words(
        "wvht", "hs", "hm0", "hsig", "swh", "vhm0", "wave_?(significant_)?height"
    ),
    "wave_period": _words("dpd", "tp", "(wave|peak)_?period"),
    "wind_direction": _words("wd", "wdir", "wind_?dir(ection)?"),
    "wind_speed": _words("ws", "wspd", "wind_?sp(ee)?d", "wind(?=_m_s|_mph|_kt|$)"),
    "temperature": _words("(air_?)?temp(erature?)?[cf]?", "air_?t[cf]?", "atmp", "^a?t(?!_s$)"),
    "humidity": _words("rhx?", "(rel(ative)?_?)?hum(idity)?"),
    "pressure": _words("(air)?pres(s|sure)?", "baro?", "barometer", "bp", "m?slp", "qnh"),
    "acceleration": _words("(heave_|vertical_|z_)?acc(el(eration)?)?(?!_[xy](_|$))z?", "^az"),
    "vehicle_count": _words("vehicles?"),
}
# A bare concentration, as dust monitors write it: the inlet sets the size, not the logger.
CONCENTRATION = _words("conc(rt|hr|entration)?")
# These scalings are PurpleAir's, whose thermometers report °F and do not say so.
FAHRENHEIT_SIGN = re.compile(r"pm_?2_?5_(cf_?1|atm|alt)")

_MASS = {"[u]?g_?m_?3?": 1.0, "mg(_?m_?3?)?": 1000.0}
_LENGTH = {
    "ft|feet|foot": 0.3048,
    "cm": 0.01,
    "mm": 0.001,
    "inch(es)?|^in$": 0.0254,
    "m|met(er|re)s?": 1,
}
_SCALES: dict[str, dict[str, float]] = {
    "pm25": _MASS,
    "pm10": _MASS,
    "co": {"ppm": 1, "ppb": 0.001, "mg_?m3?": 0.873, "u?g_?m3?": 0.000873},  # At 25 °C.
    "temperature": {
        "(deg(rees?)?|temp|airt)?f|fahrenheit": 5 / 9,
        "(deg(rees?)?|temp|airt)?c|celsius|k|kelvin": 1,
    },
    "humidity": {"pct|percent|rh": 1},
    "pressure": {
        "hpa|mb|mbar|millibars?": 1,
        "kpa": 10,
        "pa": 0.01,
        "in_?hg": 33.8639,
        "mm_?hg|torr": 1.33322,
        "psia?": 68.9476,
        "dbar": 100,
        "(?<=_)bar": 1000,
    },
    "water_level": _LENGTH,
    "predicted_tide": _LENGTH,
    "wave_height": _LENGTH,
    "wave_period": {"s|secs?|seconds": 1},
    "wind_speed": {
        "mph|miles_hour": 0.44704,
        "kts?|kn|knots": 0.514444,
        "ft_?s|fps": 0.3048,
        "km_?h|kph": 1 / 3.6,
        "m_?s|mps|met(er|re)s_second": 1,
    },
    "wind_direction": {"deg(t|rees)?": 1},
    "acceleration": {"m_?s_?2?": 1, "g": 9.80665, "mg": 0.00980665},
    "vehicle_count": {"vehicles": 1},
}

_ANY_MISSING = (-9999.0, -9999.9, -999.0, -999.9, -99_999.0, -7999.0, -6999.0)
_NINES = (999.0, 999.9, 9999.0, 9999.9, 99_999.0, -99.0, -99.9, -99.99)
_MISSING = {
    **dict.fromkeys(("pm25", "pm10", "co"), (9999.0, 99_999.0, -99.0, -99.9)),
    **dict.fromkeys(("temperature", "humidity", "wind_direction"), _NINES),
    **dict.fromkeys(("wtmp", "dewp", "mwd"), _NINES),
    **dict.fromkeys(("wave_height", "wave_period", "wind_speed"), (99.0, 99.9, 99.99, *_NINES)),
    **dict.fromkeys(("gst", "apd", "vis", "tide", "ptdy"), (99.0, *_NINES)),
    **dict.fromkeys(("water_level", "predicted_tide"), (9999.0, 99_999.0, -99.999, -32_767.0)),
    "pressure": (9999.0, 9999.9, 0.0),  # 999 is a fair reading.
}


def quantity_of(title: str) -> str | None:
    simple = simplify(title)
    quantity = next((name for name, rule in _QUANTITIES.items() if rule.search(simple)), None)
    if quantity != "vehicle_count" and _DERIVED.search(simple):
        return None
    return None if quantity in _LOOKALIKES and _LOOKALIKES[quantity].search(simple) else quantity


def conversion(quantity: str, text: str) -> tuple[float, float] | None:
    """Scale and offset to the quantity's own unit, if `text` names a unit of it."""
    simple = simplify(re.sub("[µμ]", "u", text).replace("%", " pct"))
    for unit, scale in _SCALES.get(quantity, {}).items():
        if match := _words(unit).search(simple):
            if quantity != "temperature":
                return scale, 0.0
            return scale, -273.15 if match[2][0] == "k" else -32 * scale * (scale != 1)
    return None


def missing_codes(title: str, quantity: str | None) -> tuple[float, ...]:
    return _ANY_MISSING + _MISSING.get(quantity or "", ()) + _MISSING.get(simplify(title), ())
