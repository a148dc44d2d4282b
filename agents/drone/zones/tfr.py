"""The FAA's temporary flight restrictions: XNOTAM documents, and TFR-Scraper's JSON.

Their dates are UTC whatever `codeTimeZone` says.
"""

import math
import re
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import shapely
from shapely.geometry.base import BaseGeometry

from tocsin.agents.drone.zones import shapes
from tocsin.agents.drone.zones.reading import (
    Limit,
    Reading,
    Shape,
    circle_at,
    length_m,
    moment_s,
    period,
)
from tocsin.agents.drone.zones.schedule import DAY_S, Daily, Period
from tocsin.agents.drone.zones.zone import Circle
from tocsin.runtime.geo import METRES_PER_DEGREE

# The FAA draws an arc as chords of 10 degrees, which lie inside it by this share of its radius.
CHORD_SAG = 1 - math.cos(math.radians(5))
NO_SHAPE = "it has no outline; read its text"


def read_xnotam(root: Element, reading: Reading) -> None:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    notices = list(root.iter("Not"))
    if not notices:
        raise ValueError("this XML holds no FAA XNOTAM notice")
    for notice in notices:
        year, number = (_text(notice, f"NotUid/{tag}") for tag in ("dateIndexYear", "noSeqNo"))
        id, name = f"{year[-1:]}/{number:0>4}", _text(notice, "NotUid/txtLocalName")
        for area in list(notice.iter("TFRAreaGroup")) or [notice]:
            with reading.placing(id):
                limits = _limit(area, "Lower"), _limit(area, "Upper")
                reading.add(id, name, _outline(area), limits, partial(_periods, notice, area))


def read_scraped(notice: Any, reading: Reading) -> None:
    id, details = str(notice["NOTAM"]), notice.get("details") or {}
    name = str(notice.get("Description") or "").split(",")[0]
    for area in details.get("shapes") or [{}]:
        with reading.placing(f"{id} ({name})" if name else id):
            lower, upper = (
                (area.get(f"valDistVer{side}"), area.get(f"uomDistVer{side}"), None)
                for side in ("Lower", "Upper")
            )
            reading.add(
                id,
                name,
                _scraped_outline(area),
                (lower, upper),
                lambda: (period(details.get("dateEffective"), details.get("dateExpire")),),
            )


def _scraped_outline(area: Any) -> Shape:
    if "radius" in area:
        return circle_at((area["lon"], area["lat"]), length_m(area["radius"], "NM"))
    if not (points := area.get("all_points") or area.get("points")):
        raise ValueError(NO_SHAPE)
    outline = shapes.polygon([[(lon, lat) for lat, lon in points]])
    if "all_points" not in area:
        return outline
    _, south, _, north = outline.bounds
    radius_m = length_m(area.get("arcRadius", 0), "NM") or (north - south) / 2 * METRES_PER_DEGREE
    return shapes.grown(outline, CHORD_SAG * radius_m)


def _outline(area: Element) -> Shape:
    parts = [part.findall(".//Avx") for part in area.findall("aseShapes")]
    arcs = [_circle(at) for part in parts for at in part if _text(at, "valRadiusArc")]
    if len(parts) == len(arcs) == len(parts[0] if parts else ()) == 1:
        return arcs[0]
    if merged := area.findall("abdMergedArea"):
        outline = shapely.union_all([_ring(each.findall("Avx")) for each in merged])
        sag_m = CHORD_SAG * max((arc.radius_m for arc in arcs), default=0)
        return shapes.grown(outline, sag_m) if arcs else outline
    # With no merged outline, cover every part: arcs as whole circles, and no cut-outs.
    pieces = [shapes.circle(*arc) for arc in arcs] + [_ring(p) for p in parts if len(p) > 2]
    if not pieces:
        raise ValueError(NO_SHAPE)
    return shapely.union_all(pieces)


def _ring(vertices: list[Element]) -> BaseGeometry:
    return shapes.polygon([[_position(vertex) for vertex in vertices]])


def _circle(vertex: Element) -> Circle:
    radius_m = length_m(_text(vertex, "valRadiusArc"), _text(vertex, "uomRadiusArc") or "NM")
    return circle_at(_position(vertex, "Arc" if _text(vertex, "geoLatArc") else ""), radius_m)


def _position(vertex: Element, suffix: str = "") -> tuple[float, float]:
    return _degrees(_text(vertex, f"geoLong{suffix}")), _degrees(_text(vertex, f"geoLat{suffix}"))


def _degrees(text: str) -> float:
    """`096.80972W`, or with minutes and seconds: `0964835W`."""
    digits = 3 if text.upper().endswith(("E", "W")) else 2
    pattern = rf"(\d{{1,{digits}}})(\d\d)?(\d\d)?(\.\d*)?([NSEW])"
    if not (match := re.fullmatch(pattern, text.upper())):
        raise ValueError(f"'{text}' is not a coordinate")
    parts = [part for part in match.groups()[:3] if part]
    parts[-1] += match[4] or ""
    degrees: float = sum(float(part) / 60**rank for rank, part in enumerate(parts))
    return -degrees if match[5] in "SW" else degrees


def _limit(area: Element, side: str) -> Limit:
    value, unit, datum = (_text(area, f"*/{key}DistVer{side}") for key in ("val", "uom", "code"))
    return value, unit, datum


def _periods(notice: Element, area: Element) -> tuple[Period, ...]:
    periods = []
    for group in area.findall(".//ScheduleGroup") or [notice]:
        whole = period(_text(group, "dateEffective"), _text(group, "dateExpire"))
        if _text(group, "isTimeSeparate").upper() == "TRUE":
            # Hours of each day, written as dates. The last day's may run past midnight.
            first_s, last_s = (
                moment_s(_text(group, end)) % DAY_S for end in ("startTime", "endTime")
            )
            end_s = (whole.end_s // DAY_S + 1) * DAY_S + last_s * (last_s <= first_s)
            hours = Daily(start=first_s, end=last_s)
            whole = Period(whole.start_s, end_s if whole.end_s < math.inf else math.inf, (hours,))
        periods.append(whole)
    return tuple(periods)


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
