"""What a column's title says about its quantity and unit."""

import re
from typing import NamedTuple

from tocsin.runtime.messages import Channel
from tocsin.runtime.tables import simplify

# Matched against the simplified title. The first match wins.
_QUANTITIES = {
    "pm25": r"(^|_)pm_?2_?5(_|$)",
    "pm10": r"(^|_)pm_?10(_|$)",
    "co": r"^(co|carbon_monoxide)(_|$)",
    "temperature": r"^(air_?)?(t|temp|temperature)(_|$)",
    "humidity": r"^(rh|humidity|relative_humidity)(_|$)",
    "pressure": r"^(pressure|pres|baro)(_|$)",
    "water_level": r"^water_level(_|$)",
    "wind_speed": r"^(wind_speed|ws|wspd)(_|$)",
}
# Scale and offset to the quantity's own unit, by a word of the title.
_CONVERSIONS = {
    "pm25": {"mg": (1000.0, 0.0)},
    "pm10": {"mg": (1000.0, 0.0)},
    "co": {"ppb": (0.001, 0.0)},
    "temperature": {"f": (5 / 9, -160 / 9), "degf": (5 / 9, -160 / 9), "k": (1.0, -273.15)},
    "pressure": {"pa": (0.01, 0.0), "kpa": (10.0, 0.0), "inhg": (33.8639, 0.0)},
    "water_level": {"ft": (0.3048, 0.0), "cm": (0.01, 0.0), "mm": (0.001, 0.0)},
    "wind_speed": {"mph": (0.44704, 0.0), "kt": (0.514444, 0.0)},
}


class Column(NamedTuple):
    channel: Channel
    scale: float = 1.0
    offset: float = 0.0


def identify(title: str) -> Column:
    simple = simplify(title)
    quantity = next((name for name, rule in _QUANTITIES.items() if re.search(rule, simple)), None)
    conversions = _CONVERSIONS.get(quantity or "", {})
    unit = next((word for word in simple.split("_") if word in conversions), "")
    return Column(Channel(title, quantity), *conversions.get(unit, ()))
