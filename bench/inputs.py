"""Seeded files of any size, such as users bring to the commands."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx
import numpy as np
import pandas as pd
import yaml

from tocsin.runtime.geo import Place

ORIGIN = Place(39.0, -121.0)
BLOCK_M = 120.0


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder, self._random = folder, np.random.default_rng(0)
        self.out = folder / "out"

    def scenario(self, nodes: int, **more: Any) -> Path:
        """A fire upwind of the generated town, after ten calm minutes."""
        fire = {"at_h": 1 / 6, "place": {"east_m": -900, "north_m": -500}}
        layout = {"count": nodes, "spacing_m": 250}
        return self.yaml({"duration_h": 0.75, "nodes": layout, "fires": [fire], **more})

    def yaml(self, content: Mapping[str, Any]) -> Path:
        return self._write("input.yaml", yaml.safe_dump(content))

    def sites(self, count: int, side_m: float = 20_000) -> Path:
        names = {"name": [f"site-{number}" for number in range(count)]}
        return self._table("sites.csv", names | self._scattered(count, side_m))

    def log(self, rows: int) -> Path:
        """Three readings a minute."""
        day = np.sin(np.arange(rows) * 2 * np.pi / 1440)
        noise = self._random.normal(size=(3, rows))
        readings = {
            "pm25": 8 * np.exp(0.4 * day + 0.2 * noise[0]),
            "temp_c": 20 + 8 * day + 0.2 * noise[1],
            "humidity": 50 - 20 * day + noise[2],
        }
        return self._table("log.csv", _times(rows, "min") | readings)

    def stations(self, count: int, hours: int = 360) -> Path:
        """Of `sites`, with a fifth of the readings missing."""
        shared = self._random.normal(0, 0.15, (hours, 1)).cumsum(axis=0)
        values = 20 * np.exp(shared + self._random.normal(0, 0.2, (hours, count)))
        values[self._random.random(values.shape) < 0.2] = np.nan
        columns = {f"site-{number}": column for number, column in enumerate(values.T)}
        return self._table("pm25.csv", _times(hours, "h") | columns)

    def sequences(self, count: int) -> Path:
        rows = self._random.zipf(1.3, (count, 20)) % 200
        return self._write("sequences.txt", "\n".join(" ".join(map(str, row)) for row in rows))

    def sun(self, rows_an_hour: int) -> Path:
        """A year."""
        hour = np.arange(8760 * rows_an_hour) / rows_an_hour
        summer, noon = -np.cos(hour * 2 * np.pi / 8760), -np.cos(hour * 2 * np.pi / 24)
        clear = self._random.uniform(0.3, 1, 365).repeat(24 * rows_an_hour)
        ghi_w_m2 = np.maximum(noon + 0.3 * summer, 0) * 750 * clear
        columns = {"ghi_w_m2": ghi_w_m2, "temp_c": 12 + 10 * summer + 5 * noon}
        return self._table("sun.csv", _times(len(hour), f"{60 // rows_an_hour}min") | columns)

    def roads(self, side: int) -> Path:
        """A square of so many junctions a side, not quite regular."""
        graph = networkx.grid_2d_graph(side, side)
        for corner in graph:
            place = ORIGIN.moved(*(BLOCK_M * (corner + self._random.uniform(-0.2, 0.2, 2))))
            graph.nodes[corner].update(lat=float(place.lat), lon=float(place.lon))
        for one, other in graph.edges:
            main = any(a == b and a % 8 == 0 for a, b in zip(one, other, strict=True))
            graph.edges[one, other]["highway"] = "primary" if main else "residential"
        networkx.write_graphml(graph, path := self._folder / "roads.graphml")
        return path

    def exits(self, side: int) -> Path:
        corners_m = itertools.product((0, (side - 1) * BLOCK_M), repeat=2)
        return self._table("exits.csv", _columns(corners_m))

    def circles(self, count: int, side_m: float) -> Path:
        """Zones of 60 m in radius."""
        at = self._scattered(count, side_m)
        points = [
            {"type": "Point", "coordinates": each}
            for each in zip(at["lon"], at["lat"], strict=True)
        ]
        features = [
            {"type": "Feature", "geometry": point, "properties": {"radius_m": 60}}
            for point in points
        ]
        content = {"type": "FeatureCollection", "features": features}
        return self._write("zones.geojson", json.dumps(content))

    def events(self, count: int) -> Path:
        """Over half a year."""
        times = pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(
            np.sort(self._random.integers(0, 182 * 86_400, count)), "s"
        )
        return self._table("events.csv", {"time": times} | self._scattered(count, 50_000))

    def alert(self, areas: int) -> Path:
        area = "<area><areaDesc>Ridge</areaDesc><circle>39,-121 2</circle></area>"
        return self._write(
            "alert.xml",
            '<alert xmlns="urn:oasis:names:tc:emergency:cap:1.2"><identifier>1</identifier>'
            "<sender>a</sender><sent>2026-01-01T00:00:00-00:00</sent><status>Test</status>"
            "<msgType>Alert</msgType><scope>Public</scope>"
            f"<info><event>Wildfire</event>{area * areas}</info></alert>",
        )

    def _scattered(self, count: int, side_m: float) -> dict[str, Any]:
        return _columns(self._random.uniform(0, side_m, (count, 2)).tolist())

    def _table(self, name: str, columns: Mapping[str, Any]) -> Path:
        return self._write(name, pd.DataFrame(columns).to_csv(index=False, float_format="%.8g"))

    def _write(self, name: str, text: str) -> Path:
        (self._folder / name).write_text(text)
        return self._folder / name


def _columns(points_m: Iterable[Sequence[float]]) -> dict[str, Any]:
    places = [ORIGIN.moved(*at_m) for at_m in points_m]
    return {"lat": [place.lat for place in places], "lon": [place.lon for place in places]}


def _times(count: int, step: str) -> dict[str, Any]:
    return {"time": pd.date_range("2015-01-01", periods=count, freq=step, tz="UTC")}
