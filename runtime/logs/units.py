"""Decide each column's quantity and unit, from the user's word, the file's, or the readings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.logs import columns
from tocsin.runtime.logs.log import LogOptions
from tocsin.runtime.messages import UNITS, Channel
from tocsin.runtime.tables import simplify

SAMPLE_ROWS = 100_000
SEA_SPREAD_MAX_M = 12.0  # Between the quartiles. The largest tides span 16 m in all.
_PRESSURE_UNITS = {"inHg": (20, 32), "kPa": (60, 110), "hPa": (500, 5000), "Pa": (5e4, 5e5)}
_WEATHER = {"pm25", "pm10", "co", "humidity", "wind_speed"}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")
_FOREIGN_UNIT = re.compile(r"(^|_)(m?v|volts?|ma|counts?|dl|l|cm3|adc|ohms?|index)(_|$)")


class Interpreter:
    def __init__(self, path: Path, titles: Sequence[str], preamble: str, options: LogOptions):
        self.notes: list[str] = []
        self._path = path
        self._options = options
        self._context = f"{preamble} {path.name}"
        self._quantities = {columns.quantity_of(title) for title in titles}
        self._fahrenheit = any(columns.FAHRENHEIT_SIGN.search(simplify(t)) for t in titles)

    def convert(self, title: str, stated: str, values: NDArray[np.float32]) -> Channel | None:
        """Bring `values` to Tocsin's unit, in place. `stated` is a unit from outside the title."""
        quantity = self._quantity(title, stated)
        for code in columns.missing_codes(title, quantity):
            values[values == np.float32(code)] = np.nan
        if np.isnan(values).all():
            return None
        found = self._conversion(title, quantity, stated, values) if quantity else None
        if found and found != (1, 0):
            np.multiply(values, found[0], values, dtype=np.float64, casting="same_kind")
            np.add(values, found[1], values, dtype=np.float64, casting="same_kind")
        return Channel(title, quantity if found else None)

    def _quantity(self, title: str, stated: str) -> str | None:
        if chosen := self._options.quantities.get(title):
            if chosen not in (*UNITS, "unknown"):
                choices = suggest(chosen, (*UNITS, "unknown", "ignore"))
                raise InputError(f"--quantity {title}={chosen}: no such quantity; {choices}")
            return None if chosen == "unknown" else chosen
        quantity = columns.quantity_of(title)
        bare = columns.CONCENTRATION.match(simplify(title))
        if quantity or not bare or not columns.conversion("pm25", f"{title} {stated}"):
            return quantity
        quantity = "pm10" if re.search(r"pm.?10", self._context, re.IGNORECASE) else "pm25"
        self.notes.append(f"'{title}' names no size, and is taken as {quantity}; see --quantity")
        return quantity

    def _conversion(
        self, title: str, quantity: str, stated: str, values: NDArray[np.float32]
    ) -> tuple[float, float] | None:
        if chosen := self._options.units.get(title):
            if not (found := columns.conversion(quantity, chosen)):
                raise InputError(f"--unit {title}={chosen}: not a known unit of {quantity}")
            return found
        bracketed = " ".join(_BRACKETS.findall(title))
        for text in (stated, bracketed, title):
            if found := columns.conversion(quantity, text):
                return found
        foreign = _FOREIGN_UNIT.search(simplify(f"{stated} {bracketed}"))
        unit = None if foreign else self._unstated(title, quantity, values)
        if unit is None:
            self.notes.append(f"'{title}' is in no clear unit, so it raises no alert; see --unit")
            return None
        if unit:
            self.notes.append(f"'{title}' names no unit, and is taken as {unit}; see --unit")
        return columns.conversion(quantity, unit) or (1.0, 0.0)

    def _unstated(self, title: str, quantity: str, values: NDArray[np.float32]) -> str | None:
        """The unit that the readings allow; empty where it goes without saying."""
        known = values[~np.isnan(values)]
        low, middle, high = np.percentile(known[:: len(known) // SAMPLE_ROWS + 1], (25, 50, 75))
        match quantity:
            case "pressure":
                unit = next((u for u, (a, b) in _PRESSURE_UNITS.items() if a < middle < b), None)
                return "" if unit == "hPa" else unit
            case "temperature" if 200 < middle < 330:
                return "K"
            case "temperature" if self._fahrenheit:
                return "°F"
            case "temperature" if middle < 45:
                return "°C"
            case "temperature" if not self._quantities & _WEATHER:
                return None  # It may be a machine's.
            case "temperature" if low < 45:
                raise InputError(
                    f"{self._path}: '{title}' may be °F or °C; say which, as in --unit '{title}=F'"
                )
            case "temperature":
                return "°F"
            case "acceleration":  # Gravity shows the unit, unless it was taken out.
                return "g" if 0.8 < abs(middle) < 1.2 else "mg" if 800 < abs(middle) < 1200 else ""
            case "co" if low > 50:
                return "ppb"
            case "water_level" | "predicted_tide" | "wave_height" if high - low > SEA_SPREAD_MAX_M:
                raise InputError(
                    f"{self._path}: '{title}' moves too far to be in metres; "
                    f"give its unit, as in --unit '{title}=cm'"
                )
            case "water_level" | "predicted_tide" | "wave_height":
                return "m"
        return ""
