"""Replay sensor logs through the node's detector."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tocsin.models.anomaly import AnomalyWatch
from tocsin.models.encoder import Embed, load_encoder
from tocsin.models.rules import Rules
from tocsin.models.settings import DetectionSettings
from tocsin.runtime.blas import one_blas_thread
from tocsin.runtime.logs import Log
from tocsin.runtime.messages import Hazard, Level, Report, corroborated

CHUNK_ROWS = 4096
ANOMALY = "anomaly"
# Alerts this close together are one episode.
EPISODE_GAP_S = {Hazard.WILDFIRE: 3600.0, Hazard.SMOKE: 6 * 3600.0, Hazard.SURGE: 24 * 3600.0}
FAULT_GAP_S = 6 * 3600.0


class Alert(NamedTuple):
    time_s: float
    hazard: str  # wildfire, smoke, surge, or anomaly for a pattern that is merely unlike the rest.
    reason: str
    level: Level = Level.SUSPECTED  # Only another site's word confirms it.


class ChannelFault(NamedTuple):
    time_s: float
    channel: str
    reason: str


@dataclass
class Replay:
    """What one site's log gave."""

    log: Log
    scores: NDArray[np.float32]  # One for each row, from that row and earlier ones.
    alerts: list[Alert] = field(default_factory=list)  # An episode's first, and its confirmation.
    faults: list[ChannelFault] = field(default_factory=list)
    derived: dict[str, float] = field(default_factory=dict)  # The highest, from fast readings.


@one_blas_thread()
def replay(
    logs: Sequence[Log],
    settings: DetectionSettings | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Replay]:
    """`logs` are one for each site, as `by_site` gives them, and are taken to be neighbours."""
    settings = settings or DetectionSettings()
    embed = load_encoder(settings.model).student()
    sites = [_Site(log, settings) for log in logs]
    rows, done = sum(len(log.times_s) for log in logs), 0
    for site, time_s, measured in _in_time_order(sites, embed):
        if measured:
            site.step(time_s, measured, sites)
        if (done := done + 1) % CHUNK_ROWS == 0:
            progress(done / rows)
    for site in sites:
        site.result.alerts.sort(key=lambda alert: alert.time_s)
    return [site.result for site in sites]


type Row = tuple[_Site, float, dict[str, float]]


def _in_time_order(sites: list[_Site], embed: Embed) -> Iterator[Row]:
    return heapq.merge(*(site.rows(embed) for site in sites), key=lambda row: row[1])


class _Site:
    def __init__(self, log: Log, settings: DetectionSettings) -> None:
        self.result = Replay(log, np.zeros(len(log.times_s), np.float32))
        self.rules = Rules(log.channels, settings)
        self.latest: dict[Hazard, tuple[float, Report]] = {}
        self._settings = settings
        self._levels: dict[Hazard, Level] = {}
        self._faults: dict[str, tuple[str, float]] = {}  # Kind, and when it ended.
        self._spacing_s = (
            float(np.median(np.diff(log.times_s[:1000]))) if log.times_s[1:].size else 0
        )

    def rows(self, embed: Embed) -> Iterator[Row]:
        """Scores a chunk at a time, and hands on its rows for the rules."""
        log, result = self.result.log, self.result
        watch = AnomalyWatch(log.channels, self._settings.false_alarms_per_month, embed, Random(0))
        known = [place for place, channel in enumerate(log.channels) if channel.quantity]
        names = [log.channels[place].name for place in known]
        for start in range(0, len(log.times_s), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            times_s, values = log.times_s[chunk].tolist(), log.values[chunk]
            result.scores[chunk], anomalies = watch.scan(times_s, values)
            result.alerts += (Alert(time_s, ANOMALY, reason) for time_s, reason in anomalies)
            for time_s, row in zip(times_s, values[:, known].tolist(), strict=True):
                yield self, time_s, {n: v for n, v in zip(names, row, strict=True) if v == v}

    def step(self, time_s: float, measured: dict[str, float], sites: list[_Site]) -> None:
        _, reports, faults = self.rules.step(time_s, measured)
        for fault in faults:
            self._note_fault(time_s, fault.part, fault.reason)
        for report in reports:
            self._note_report(time_s, report, sites)
        if surge := self.rules.surge:
            for name, value in surge.derived.items():
                self.result.derived[name] = max(value, self.result.derived.get(name, value))
            if surge.precursor:
                for other in sites:
                    if other is not self and other.rules.surge:
                        other.rules.surge.hear(self, time_s, surge.precursor)

    def _note_fault(self, time_s: float, channel: str, reason: str | None) -> None:
        kind, ended_s = self._faults.get(channel, ("", math.inf))
        if not reason:
            self._faults[channel] = (kind, time_s)
            return
        if reason[:5] != kind or time_s - ended_s > FAULT_GAP_S:
            self.result.faults.append(ChannelFault(time_s, channel, reason))
        self._faults[channel] = (reason[:5], math.inf)

    def _note_report(self, time_s: float, report: Report, sites: list[_Site]) -> None:
        hazard = report.hazard
        last_s, _ = self.latest.get(hazard, (-math.inf, report))
        if time_s - last_s > max(EPISODE_GAP_S[hazard], 1.5 * self._spacing_s):
            self._levels.pop(hazard, None)
        self.latest[hazard] = (time_s, report)
        if self._levels.get(hazard) is Level.CONFIRMED:
            return
        heard = (site.latest[hazard] for site in sites if hazard in site.latest)
        live = [each for sent_s, each in heard if time_s - sent_s <= Report.lifetime_s]
        level = Level.CONFIRMED if corroborated(live, len(live), 2) else Level.SUSPECTED
        if level is not self._levels.get(hazard):
            self._levels[hazard] = level
            self.result.alerts.append(Alert(time_s, str(hazard), report.reason, level))
