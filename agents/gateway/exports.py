"""The board and its history in other programs' formats: CSV, GeoJSON, Atom and Prometheus."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

import msgspec
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tocsin.agents.gateway.board import Board, NodeView
from tocsin.agents.gateway.history import Event, ReadingRow
from tocsin.agents.warning.cap import add_texts
from tocsin.runtime.clock import iso_time
from tocsin.runtime.geo import feature, feature_collection
from tocsin.runtime.messages import UNITS, Hazard, Level, NodeId
from tocsin.runtime.tables import as_text

READING_COLUMNS: tuple[str, ...] = (
    "time",
    "node_id",
    "node",
    "quantity",
    "value",
    "unit",
    "imputed",
)
EVENT_COLUMNS: tuple[str, ...] = ("time", "kind", "who", "text", "record")
# Prometheus wants the unit in the name.
_SUFFIXES = {
    "µg/m³": "_micrograms_per_cubic_meter",
    "ppm": "_ppm",
    "°C": "_celsius",
    "%": "_percent",
    "hPa": "_hectopascals",
    "m": "_meters",
    "s": "_seconds",
    "m/s": "_meters_per_second",
    "m/s²": "_meters_per_second_squared",
    "°": "_degrees",
}


def csv_text(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def readings_csv(rows: Iterable[ReadingRow], names: Mapping[NodeId, str]) -> bytes:
    return csv_text(
        (time, node, name, quantity, value, UNITS.get(quantity, "%"), imputed)
        for wall_s, node, *texts in rows
        for time, name in [(iso_time(wall_s), as_text(names.get(node, "")))]
        for imputed, text in enumerate(texts)
        for quantity, value in msgspec.json.decode(text).items()
    )


def events_csv(rows: Iterable[tuple[str]]) -> bytes:
    events = (msgspec.json.decode(text, type=Event) for (text,) in rows)
    return csv_text((e.time, e.kind, as_text(e.who), as_text(e.text), e.key) for e in events)


def geojson(board: Board) -> dict[str, Any]:
    features, sections = [], board.sections

    def add(kind: str, item: Mapping[str, Any], shape: str = "Point", at: object = None) -> None:
        properties = {k: v for k, v in item.items() if k not in ("lat", "lon", "lines")}
        at = at or [item["lon"], item["lat"]]
        features.append(feature(shape, at, **{"kind": kind} | properties))

    nodes, exits = board.nodes, (sections["plan"] or {"exits": []})["exits"]
    for node in nodes.values():
        add("node", msgspec.structs.asdict(node))
    for pair in sorted(
        {tuple(sorted((a.id, b))) for a in nodes.values() for b in a.neighbours if b in nodes}
    ):
        add("link", {"nodes": pair}, "LineString", [(nodes[n].lon, nodes[n].lat) for n in pair])
    for kind in ("hazard", "warning", "burn", "drone"):
        for item in sections[f"{kind}s"]:
            add(kind, item)
    for item in exits:
        add("exit", item)
    for kind, items in (("closure", sections["closures"]), ("route", exits)):
        for item in (item for item in items if item["lines"]):
            add(kind, item, "MultiLineString", item["lines"])
    return feature_collection(features)


def cap_feed(warnings: Sequence[Event], board: Board, base_url: str) -> bytes:
    """Atom, with a link to each CAP message, as CAP aggregators read it."""
    feed = ElementTree.Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = warnings[0].time if warnings else iso_time(board.wall_s())
    add_texts(feed, id=f"urn:tocsin:{board.network_id}", title="Tocsin warnings", updated=updated)
    add_texts(ElementTree.SubElement(feed, "author"), name=board.sections["network"]["gateway"])
    ElementTree.SubElement(feed, "link", rel="self", href=f"{base_url}/cap.atom")
    for warning in warnings:
        entry = ElementTree.SubElement(feed, "entry")
        add_texts(
            entry,
            id=f"urn:tocsin:{board.network_id}:{warning.key}",
            title=warning.text,
            updated=warning.time,
        )
        href = f"{base_url}/cap/{warning.key}.xml"
        ElementTree.SubElement(
            entry, "link", rel="alternate", type="application/cap+xml", href=href
        )
    return bytes(ElementTree.tostring(feed, "UTF-8", xml_declaration=True))


class Metrics(Collector):
    """Build it on the loop. `text` may then run in a thread."""

    def __init__(self, board: Board) -> None:
        self._nodes = [
            msgspec.structs.replace(n) for n in board.nodes.values() if n.state != "revoked"
        ]
        self._cut_off = bool(board.sections["cut_off"])
        self._hazards, self._received = board.sections["hazards"], board.reports_received

    def text(self) -> bytes:
        registry = CollectorRegistry(auto_describe=False)
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily(
            "tocsin_reports", "Nodes' routine reports received.", self._received
        )
        hazards = GaugeMetricFamily("tocsin_hazards", "Hazards now.", labels=["hazard", "level"])
        found = [(hazard["hazard"], hazard["level"]) for hazard in self._hazards]
        for labels in ((str(hazard), level.value) for hazard in Hazard for level in Level):
            hazards.add_metric(labels, found.count(labels))
        yield hazards
        yield GaugeMetricFamily("tocsin_cut_off", "1 while every link is down.", self._cut_off)
        waiting = sum(hazard["needs_answer"] for hazard in self._hazards)
        yield GaugeMetricFamily(
            "tocsin_unacknowledged_alarms", "Alarms that nobody has taken.", waiting
        )

        families: dict[str, GaugeMetricFamily] = {}
        for node in self._nodes:
            for name, about, value in _gauges(node):
                if name not in families:
                    families[name] = GaugeMetricFamily(name, about, labels=["id", "node"])
                families[name].add_metric([str(node.id), node.name], value)
        yield from families.values()


def _gauges(node: NodeView) -> Iterator[tuple[str, str, float]]:
    """What is unknown is left out, and never zero."""
    if node.state != "waiting":
        yield "tocsin_node_up", "0 for a node that has fallen silent.", node.state != "silent"
    if node.state in ("ok", "fault"):
        yield "tocsin_node_fault", "1 for a node that reports a fault.", node.state == "fault"
        if node.charge_percent is not None:
            yield "tocsin_battery_ratio", "Charge.", node.charge_percent / 100
        if node.hours_left is not None:
            yield "tocsin_battery_left_seconds", "With no sun.", 3600 * node.hours_left
    for prefix, about, values in (
        ("", "Measured.", node.readings),
        ("imputed_", "Estimated.", node.imputed),
    ):
        for quantity, value in values.items():
            yield f"tocsin_{prefix}{quantity}{_SUFFIXES.get(UNITS[quantity], '')}", about, value
