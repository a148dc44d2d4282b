"""What the readers share: lenient values, and the rule that doubt makes a zone larger."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from shapely.errors import ShapelyError
from shapely.geometry.base import BaseGeometry

from tocsin.agents.drone.zones import shapes
from tocsin.agents.drone.zones.schedule import ALWAYS, DAY_S, Period
from tocsin.agents.drone.zones.zone import SURFACE, UNLIMITED, Circle, Datum, Height, Zone
from tocsin.runtime.geo import Place
from tocsin.runtime.logs.times import parse_time

FOOT_M = 0.3048
UNITS_M = {"M": 1.0, "FT": FOOT_M, "FL": 100 * FOOT_M, "KM": 1000.0, "NM": 1852.0}
UNITS_M |= dict.fromkeys(("METRE", "METRES", "METER", "METERS"), 1.0) | {"FEET": FOOT_M}
DATUMS = dict.fromkeys(("AGL", "HEI", "SFC", "GND", "ASFC"), Datum.GROUND)
DATUMS |= dict.fromkeys(("AMSL", "MSL", "ALT"), Datum.SEA) | {"STD": Datum.PRESSURE}
DATUMS |= dict.fromkeys(("WGS84", "W84"), Datum.ELLIPSOID)
NO_CEILING = 99_999
# What Python raises on a document whose parts are not of the expected kinds.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, ShapelyError)

_LIMIT = re.compile(r"(FL)? ?(-?\d+(?:\.\d+)?(?:E[-+]?\d+)?) ?(M|FT)?\b ?([A-Z]+(?:84)?)?")

type Shape = BaseGeometry | Circle
type Limit = tuple[Any, Any, Any]  # Value, unit and datum, as published.


class Fields:
    """A JSON object whose keys match in any case, with or without underscores."""

    def __init__(self, members: Any) -> None:
        self._values = {_plain(key): value for key, value in members.items()}

    def __call__(self, *names: str) -> Any:
        """The first of these that has a value."""
        for name in names:
            if (value := self._values.get(_plain(name))) not in (None, "", []):
                return value
        return None


@dataclass
class Reading:
    """The zones of one document, and its problems."""

    zones: list[Zone] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unplaced: int = 0

    @contextmanager
    def placing(self, id: str) -> Iterator[None]:
        """A zone with no usable outline cannot block, so it is reported."""
        try:
            yield
        except MALFORMED as error:
            self.unplaced += 1
            why = _why(error, "its outline is missing or malformed")
            self.problems.append(f"{id}: NOT AVOIDED, check it yourself: {why}")

    def add(
        self,
        id: str,
        name: str,
        shape: Shape,
        limits: tuple[Limit, Limit],
        periods: Callable[[], tuple[Period, ...]],
        blocks: bool = True,
    ) -> None:
        circle = shape if isinstance(shape, Circle) else None
        outline = shapes.circle(*shape) if isinstance(shape, Circle) else shape
        band = self._or(id, lambda: _band(*limits), (SURFACE, UNLIMITED), "at every height")
        times = self._or(id, periods, ALWAYS, "at all times") or ALWAYS
        self.zones.append(Zone(id, outline, *band, times, name, blocks, circle))

    def _or[T](self, id: str, read: Callable[[], T], safe: T, meaning: str) -> T:
        try:
            return read()
        except MALFORMED as error:
            self.problems.append(f"{id}: taken to apply {meaning}: {_why(error, 'malformed')}")
            return safe


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def word(value: Any) -> str:
    return "" if value is None else str(value).strip().upper()


def length_m(value: Any, unit: Any) -> float:
    if word(unit) not in UNITS_M:
        raise ValueError(f"the unit '{unit}' is not known")
    return float(value) * UNITS_M[word(unit)]


def circle_at(lon_lat: Any, radius_m: float) -> Circle:
    lon, lat = shapes.positions([lon_lat])[0].tolist()
    return Circle(Place(lat, (lon + 180) % 360 - 180), radius_m)


def period(start: Any, end: Any) -> Period:
    """An end that is missing is open. A time with no offset is UTC; a date is all that day."""
    start_s = moment_s(start) if start else -math.inf
    end_s = moment_s(end) if end and word(end) not in ("PERM", "UFN") else math.inf
    if not re.search(r":|\d{9}", str(end)):
        end_s += DAY_S
    if end_s <= start_s:
        raise ValueError("it ends before it starts")
    return Period(start_s, end_s)


def moment_s(text: Any) -> float:
    if (time_s := parse_time(str(text).strip())) is None:
        raise ValueError(f"'{text}' is not a time")
    return time_s


def _band(lower: Limit, upper: Limit) -> tuple[Height, Height]:
    # Where no datum is named, these put a floor lowest and a ceiling highest.
    floor, ceiling = _height(*lower, SURFACE, Datum.SEA), _height(*upper, UNLIMITED, Datum.GROUND)
    if floor.metres == 0:  # "0 above sea level" means the surface, in a polder too.
        floor = SURFACE
    if floor.datum is ceiling.datum and ceiling.metres <= floor.metres:
        raise ValueError("its ceiling is not above its floor")
    return floor, ceiling


def _height(value: Any, unit: Any, datum: Any, missing: Height, safe: Datum) -> Height:
    if word(value) in ("", "UNL", "UNLIM", "UNLIMITED", "SFC", "GND"):
        return missing
    if not (match := _LIMIT.fullmatch(word(value))):
        raise ValueError(f"'{value}' is not a height")
    unit, datum = word(match[1] or match[3] or unit), word(match[4] or datum)
    if float(match[2]) >= NO_CEILING:
        return missing
    if datum and datum not in DATUMS:
        raise ValueError(f"the height reference '{datum}' is not known")
    # With no unit, feet put a floor lowest and metres put a ceiling highest.
    metres = length_m(match[2], unit or ("FT" if missing is SURFACE else "M"))
    return Height(metres, Datum.PRESSURE if unit == "FL" else DATUMS.get(datum, safe))


def _why(error: Exception, otherwise: str) -> str:
    return str(error)[:200] if type(error) is ValueError else otherwise


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return key.lower().replace("_", "")
