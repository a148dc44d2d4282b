"""Readings as events that mean the same on every node: fixed levels and slopes, in real units."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

HOUR_S = 3600.0
TIDAL_DAY_S = 24.84 * HOUR_S  # Against the same tide a day ago, neither datum nor tide matters.
BRACKET_MAX_S = 2 * HOUR_S
REARM_SHARE = 0.5
MEMORY_POINTS = 256


class Cue(NamedTuple):
    """It fires on reaching `threshold`, and again only after falling back to `rearm`."""

    name: str
    quantity: str
    threshold: float
    rearm: float
    over_s: float = 0.0  # If set, it is the change over this time that is compared.
    critical: bool = False  # Worth foretelling.


def _change(name: str, quantity: str, by: float, over_s: float, critical: bool = False) -> Cue:
    return Cue(name, quantity, by, by * REARM_SHARE, over_s, critical)


# A name is a symbol's identity on the air. To change a number here, change the name too.
CUES = (
    Cue("smoke is high", "pm25", 35, 20, critical=True),
    Cue("smoke is very high", "pm25", 150, 80, critical=True),
    _change("smoke rises fast", "pm25", 20, 600),
    _change("carbon monoxide rises", "co", 2, 600, critical=True),
    Cue("air is hot", "temperature", 35, 31),
    _change("air warms fast", "temperature", 5, HOUR_S),
    _change("air cools fast", "temperature", -5, HOUR_S),
    Cue("air is very dry", "humidity", 15, 22),
    Cue("air is saturated", "humidity", 93, 85),
    _change("air dries fast", "humidity", -20, HOUR_S),
    _change("pressure falls", "pressure", -5, 24 * HOUR_S),
    _change("pressure falls fast", "pressure", -3, 3 * HOUR_S),
    _change("pressure rises fast", "pressure", 3, 3 * HOUR_S),
    Cue("wind is strong", "wind_speed", 10.8, 7),  # Beaufort 6 and 8.
    Cue("wind is a gale", "wind_speed", 17.2, 12),
    _change("waves build", "wave_height", 1, 6 * HOUR_S),
    Cue("waves are high", "wave_height", 4, 2.5),  # Sea state 6.
    Cue("swell is long", "wave_period", 11, 8),
    _change("water rises", "water_level", 0.3, TIDAL_DAY_S, critical=True),
    _change("water surges", "water_level", 0.6, TIDAL_DAY_S, critical=True),
    _change("water falls", "water_level", -0.3, TIDAL_DAY_S),
)
# Flows are shares of the road's capacity.
TRAFFIC_CUES = (
    Cue("traffic is heavy", "inflow", 0.6, 0.3),
    Cue("the road is at capacity", "inflow", 0.9, 0.6),
    _change("traffic builds fast", "inflow", 0.3, 600),
    _change("outflow drops", "outflow", -0.3, 300),
    Cue("a queue forms", "delay_s", 60, 15, critical=True),
    Cue("the road jams", "delay_s", 240, 60, critical=True),
)


class _Past:
    """A quantity's recent course, thinned to a bounded number of points."""

    def __init__(self, span_s: float) -> None:
        self._span_s = span_s
        self._points: deque[tuple[float, float]] = deque()

    def change(self, now_s: float, value: float) -> float | None:
        points, then_s = self._points, now_s - self._span_s
        while len(points) > 1 and points[1][0] <= then_s:
            points.popleft()
        if not points or now_s - points[-1][0] >= self._span_s / MEMORY_POINTS:
            points.append((now_s, value))
        if len(points) < 2 or points[0][0] > then_s:
            return None
        (early_s, early), (late_s, late) = points[0], points[1]
        if late_s - early_s > BRACKET_MAX_S:  # A gap in the data is no sudden change.
            return None
        return value - early - (late - early) * (then_s - early_s) / (late_s - early_s)


class Symbolizer:
    def __init__(self, cues: Iterable[Cue] = CUES) -> None:
        self._cues: dict[str, list[tuple[Cue, _Past | None]]] = {}
        for cue in cues:
            past = _Past(cue.over_s) if cue.over_s else None
            self._cues.setdefault(cue.quantity, []).append((cue, past))
        self._armed: set[str] = set()  # Only once seen clear, so that a reboot is no event.

    def step(self, now_s: float, values: Mapping[str, float]) -> list[str]:
        """The symbols that begin with these values, which are by quantity."""
        begun = []
        for quantity, value in values.items():
            for cue, past in self._cues.get(quantity, ()):
                measure = past.change(now_s, value) if past else value
                if measure is None:
                    continue
                progress = (measure - cue.rearm) / (cue.threshold - cue.rearm)
                if progress <= 0:
                    self._armed.add(cue.name)
                elif progress >= 1 and cue.name in self._armed:
                    self._armed.remove(cue.name)
                    begun.append(cue.name)
        return begun
