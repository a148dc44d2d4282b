"""When a zone applies."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tocsin.runtime.clock import iso_time
from tocsin.runtime.geo import Place

DAY_S = 86_400
EVERY_DAY = frozenset(range(7))
# ED-318's daylight events: the side of noon, and the sun's elevation in degrees.
SUN_EVENTS = {"BMCT": (-1, -6.0), "SR": (-1, -0.833), "SS": (1, -0.833), "EECT": (1, -6.0)}
SUN_ERROR_S = 900.0  # Covers the short formula below, and the width of a zone.

type Span = tuple[float, float]  # Unix seconds.


class Daily(NamedTuple):
    """Each end is seconds after midnight or a key of `SUN_EVENTS`. It may run past midnight."""

    days: frozenset[int] = EVERY_DAY  # Monday is 0.
    start: float | str = 0.0
    end: float | str = DAY_S
    utc_offset_s: float = 0.0

    def spans(self, from_s: float, to_s: float, place: Place) -> Iterator[Span]:
        for day in range(int(from_s // DAY_S) - 2, int(to_s // DAY_S) + 2):
            if (day + 3) % 7 not in self.days:
                continue
            start_s, end_s = (self._moment_s(end, day, place) for end in (self.start, self.end))
            if end_s <= start_s:
                end_s = self._moment_s(self.end, day + 1, place)
            if math.isnan(start_s + end_s):  # The sun neither rises nor sets: all day.
                start_s, end_s = (day - 0.5) * DAY_S, (day + 1.5) * DAY_S
            yield (
                start_s - SUN_ERROR_S * isinstance(self.start, str),
                end_s + SUN_ERROR_S * isinstance(self.end, str),
            )

    def _moment_s(self, end: float | str, day: int, place: Place) -> float:
        if isinstance(end, str):
            return _sun_event_s(end, day, place)
        return day * DAY_S + end - self.utc_offset_s


class Period(NamedTuple):
    start_s: float = -math.inf
    end_s: float = math.inf
    daily: tuple[Daily, ...] = ()  # None: the whole period.


ALWAYS: tuple[Period, ...] = (Period(),)


def active_spans(periods: Iterable[Period], from_s: float, to_s: float, place: Place) -> list[Span]:
    """The parts of the time from `from_s` to `to_s` that the periods cover, in order."""
    spans: list[Span] = []
    for period in periods:
        first_s, last_s = max(period.start_s, from_s), min(period.end_s, to_s)
        if first_s > last_s:
            continue
        if not period.daily:
            spans.append((first_s, last_s))
        for daily in period.daily:
            spans += (
                (max(start_s, first_s), min(end_s, last_s))
                for start_s, end_s in daily.spans(first_s, last_s, place)
                if start_s <= last_s and end_s >= first_s
            )
    return merged(spans)


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def nearest_second(time_s: float) -> str:
    return iso_time(round(time_s))


def _sun_event_s(event: str, day: int, place: Place) -> float:
    """From the sun's mean anomaly and ecliptic longitude. NaN if it does not happen that day."""
    side, elevation_deg = SUN_EVENTS[event]
    since_2000 = day - 10_957 - place.lon / 360
    anomaly = math.radians(357.529 + 0.98560028 * since_2000)
    longitude = math.radians(280.459 + 0.98564736 * since_2000 + 1.915 * math.sin(anomaly))
    noon = (
        day + 0.5 - place.lon / 360 + 0.0053 * math.sin(anomaly) - 0.0069 * math.sin(2 * longitude)
    )
    declination, lat = math.asin(0.3978 * math.sin(longitude)), math.radians(place.lat)
    above = math.sin(math.radians(elevation_deg)) - math.sin(lat) * math.sin(declination)
    cosine = above / (math.cos(lat) * math.cos(declination))
    return (noon + side * math.acos(cosine) / math.tau) * DAY_S if abs(cosine) < 0.98 else math.nan
