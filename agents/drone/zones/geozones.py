"""ED-269, ED-318 and GeoJSON, which publishers and converters mix freely."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import shapely

from tocsin.agents.drone.zones import shapes
from tocsin.agents.drone.zones.reading import (
    MALFORMED,
    Fields,
    Limit,
    Reading,
    Shape,
    circle_at,
    length_m,
    listed,
    period,
    word,
)
from tocsin.agents.drone.zones.schedule import ALWAYS, DAY_S, EVERY_DAY, SUN_EVENTS, Daily, Period

WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
_CLOCK = re.compile(r"(\d\d?):?(\d\d)(?::?(\d\d(?:\.\d+)?))? ?(?:Z|UTC|([-+]\d\d):?(\d\d)?)?")


def read_geozone(feature: Any, fallback_id: str, reading: Reading) -> None:
    """Add an ED-269 zone, a GeoJSON feature or a bare geometry."""
    with reading.placing(fallback_id):
        outer = Fields(feature)
        zone = Fields(outer("properties")) if outer("properties") else outer
        name = _text(zone("name", "title"))
        id = _text(zone("identifier", "id", "zoneId") or outer("id")) or name or fallback_id
        kind = word(zone("restriction") or zone("type"))
        blocks = kind.replace(" ", "_") != "NO_RESTRICTION"
        for geometry in listed(outer("geometry")) or [feature]:
            with reading.placing(id):
                for shape, layer in _volumes(Fields(geometry), zone, zone):
                    if isinstance(shape, shapely.MultiPoint | shapely.LineString):
                        reading.problems.append(f"{id}: has no area; only the margin surrounds it")
                    limits = _limit(layer, "lower"), _limit(layer, "upper")
                    reading.add(id, name, shape, limits, partial(_periods, zone), blocks)


def _volumes(geometry: Fields, zone: Fields, layer: Fields) -> Iterator[tuple[Shape, Fields]]:
    """Each shape, with the object that holds its heights."""
    if projection := geometry("horizontalProjection"):
        yield from _volumes(Fields(projection), zone, geometry)
        return
    if own := geometry("layer") or (layer is zone and zone("layer")):
        layer = Fields({"uom": "m"} | own)
    coordinates, kind = geometry("coordinates", "center"), word(geometry("type"))
    if kind == "GEOMETRYCOLLECTION" and geometry("geometries"):
        for member in geometry("geometries"):
            yield from _volumes(Fields(member), zone, layer)
    elif not coordinates:
        raise ValueError("it has no outline")
    elif kind in ("POLYGON", "MULTIPOLYGON"):
        for rings in [coordinates] if kind == "POLYGON" else coordinates:
            yield from ((shape, layer) for shape in _polygon(rings))
    elif kind in ("POINT", "CIRCLE") and (radius_m := _radius_m(geometry, zone)):
        yield circle_at(coordinates, radius_m), layer
    elif kind in ("POINT", "MULTIPOINT"):
        points = shapes.positions([coordinates] if kind == "POINT" else coordinates)
        yield shapely.MultiPoint(points), layer
    elif kind in ("LINESTRING", "MULTILINESTRING"):
        for line in [coordinates] if kind == "LINESTRING" else coordinates:
            closed = len(line) > 3 and line[0] == line[-1]
            yield (
                shapes.polygon([line]) if closed else shapely.LineString(shapes.positions(line)),
                layer,
            )
    else:
        raise ValueError(f"a geometry of type '{geometry('type')}' cannot be read")


def _polygon(rings: Any) -> Iterator[Shape]:
    """If a corner is damaged, the box around the others blocks, and the zone is still reported."""
    try:
        yield shapes.polygon(rings)
    except MALFORMED:
        sound = []
        for corner in rings[0]:
            with suppress(*MALFORMED):
                sound.append(shapes.positions([corner])[0])
        if len(sound) < 3:
            raise
        yield shapes.grown(shapely.MultiPoint(shapes.positions(sound)).envelope, 1.0)
        raise ValueError("a corner is damaged; only the box around the others is a wall") from None


def _radius_m(geometry: Fields, zone: Fields) -> float | None:
    """Metres even where heights are in feet: of the two readings, that is the larger."""
    for holder in (Fields(geometry("extent") or {}), geometry, zone):
        if radius := holder("radius", "radius_m"):
            return length_m(radius, holder("radiusUnit", "radiusUom") or "M")
    return None


def _limit(layer: Fields, side: str) -> Limit:
    plain = "floor" if side == "lower" else "ceiling"
    datum = layer(f"{side}VerticalReference", f"{side}Reference", f"{plain}Reference")
    for unit in ("m", "ft"):
        if (value := layer(f"{plain}_{unit}", f"{side}_{unit}")) is not None:
            return value, unit, datum or "AGL"
    unit = layer(f"{side}Unit", f"{side}Uom", "uomDimensions", "uom", "unit", "units")
    return layer(f"{side}Limit", side, plain), unit, datum


def _periods(zone: Fields) -> tuple[Period, ...]:
    periods = []
    for entry in [*map(Fields, listed(zone("applicability", "limitedApplicability")))] or [zone]:
        if word(entry("permanent")) in ("YES", "TRUE"):  # Whatever dates stand beside it.
            return ALWAYS
        daily = tuple(_daily(Fields(each)) for each in listed(entry("schedule", "dailyPeriod")))
        start = entry("startDateTime", "validFrom", "start")
        whole = period(start, entry("endDateTime", "validTo", "end"))
        periods.append(whole if Daily() in daily else whole._replace(daily=daily))
    return tuple(periods)


def _daily(entry: Fields) -> Daily:
    names = {word(day)[:3] for day in listed(entry("day", "days"))}
    if unknown := names - {"ANY", *WEEKDAYS}:
        raise ValueError(f"'{min(unknown)}' is not a day of the week")
    days = EVERY_DAY if "ANY" in names or not names else frozenset(map(WEEKDAYS.index, names))
    start, offset_s = _time_of_day(entry("startTime", "startEvent") or "00:00")
    end, end_offset_s = _time_of_day(entry("endTime", "endEvent") or "24:00")
    if isinstance(end, float):
        # 23:59 and 23:59:59 both mean the end of the day.
        end = (DAY_S if end >= DAY_S - 60 else end) + offset_s - end_offset_s
    return Daily(days, start, end, offset_s)


def _time_of_day(text: Any) -> tuple[float | str, float]:
    """Seconds after midnight or a daylight event, and the offset from UTC."""
    if word(text) in SUN_EVENTS:
        return word(text), 0.0
    match = _CLOCK.fullmatch(word(text))
    if not match or int(match[1]) > 24 or int(match[2]) > 59:
        raise ValueError(f"'{text}' is not a time of day")
    hour, minute, second, east_h, east_min = match.groups("0")
    offset_s = 3600 * int(east_h) + 60 * int(east_min) * (-1 if east_h[0] == "-" else 1)
    return 3600 * int(hour) + 60 * int(minute) + float(second), offset_s


def _text(value: Any) -> str:
    """ED-318 lists a text in several languages."""
    first = next(iter(listed(value)), "")
    return str(first.get("text") or "" if isinstance(first, dict) else first).strip()[:200]
