"""Snapshots of every node through a run, for the report: sparse in calm, dense in a fire."""

from bisect import bisect
from functools import partial
from typing import NamedTuple

import numpy as np

from tocsin.comms.airtime import WINDOW_S
from tocsin.runtime.messages import Hazard, Level, PowerPlan, Sample, SamplingPace, Verdict
from tocsin.sim.chronicle import verdicts_of
from tocsin.sim.coast import STORM_WINDOW_S
from tocsin.sim.network import Network
from tocsin.sim.station import Station
from tocsin.sim.world import World

CALM_SHOTS = 100
FIRE_SHOTS = 120
LEAD_IN_S = 300.0


class NodeShot(NamedTuple):
    state: str  # burnt, off, calm, smoke, or the level of the worst hazard that it knows.
    witness: bool
    charge: float
    mode: str | None
    interval_s: float | None
    airtime_share: float  # Of the last hour.
    pm25: float | None
    imputed: bool
    water_m: float | None = None
    wave_m: float | None = None


class Shot(NamedTuple):
    time_s: float
    nodes: list[NodeShot]
    verdicts: tuple[Verdict, ...]  # As the best-informed node holds them.


def onset_s(world: World) -> float | None:
    """From here on there is most to see: the first ignition, or three days before high water."""
    onsets_s = [fire.at_s for fire in world.scenario.fires]
    onsets_s += [max(world.storm.peak_s - STORM_WINDOW_S, 0.0)] if world.storm else []
    return min(onsets_s, default=None)


def shot_times_s(world: World) -> list[float]:
    end_s, began_s = world.scenario.duration_s, onset_s(world)
    fire_s = end_s if began_s is None else max(began_s - LEAD_IN_S, 0.0)
    times_s = [end_s]
    for from_s, to_s, count in ((0.0, fire_s, CALM_SHOTS), (fire_s, end_s, FIRE_SHOTS)):
        step_s = 60 * max(np.ceil((to_s - from_s) / count / 60), 1)
        times_s += np.arange(from_s, to_s, step_s).tolist()
    return sorted({max(time_s, min(120.0, end_s)) for time_s in times_s})


class Film:
    def __init__(self, network: Network) -> None:
        self.shots: list[Shot] = []
        self._network = network
        self._samples: dict[int, Sample] = {}
        network.observers.append(self._observe)

    def shoot(self) -> None:
        stations = self._network.stations
        self.shots.append(
            Shot(
                self._network.now_s,
                [self._node_shot(station) for station in stations],
                max(map(verdicts_of, stations), key=_knowledge),
            )
        )

    def _observe(self, station: Station, event: str) -> None:
        self._samples.pop(station.index, None)
        if station.node:
            keep = partial(self._samples.__setitem__, station.index)
            station.node.bus.subscribe(Sample, keep, self._network.crashes.append)

    def _node_shot(self, station: Station) -> NodeShot:
        sent = station.radio.sent
        last_hour = sent[bisect(sent, (self._network.now_s - WINDOW_S,)) :]
        airtime_share = sum(airtime_s for _, airtime_s in last_hour) / WINDOW_S
        charge = station.supply.charge
        if not station.node:
            state = "burnt" if station.burnt else "off"
            return NodeShot(state, False, charge, None, None, airtime_share, None, False)
        verdicts = verdicts_of(station)
        levels = {v.level for v in verdicts if v.hazard is not Hazard.SMOKE}
        worst = next(
            (x for x in (Level.CONFIRMED, Level.SUSPECTED, Level.STALE) if x in levels), None
        )
        hazy = any(v.hazard is Hazard.SMOKE and v.level.raised for v in verdicts)
        plan: PowerPlan | None = station.node.bus.latest(PowerPlan)
        pace: SamplingPace | None = station.node.bus.latest(SamplingPace)
        sample = self._samples.get(station.index, Sample({}))
        return NodeShot(
            state=worst or ("smoke" if hazy else "calm"),
            witness=any(station.keys.id in v.witnesses for v in verdicts if v.level.raised),
            charge=charge,
            mode=plan.mode if plan else None,
            interval_s=pace.interval_s if pace else None,
            airtime_share=airtime_share,
            pm25=sample.values.get("pm25"),
            imputed=sample.imputed,
            water_m=sample.values.get("water_level"),
            wave_m=sample.values.get("wave_height"),
        )


def _knowledge(verdicts: tuple[Verdict, ...]) -> int:
    return sum(len(v.witnesses) + 1 if v.level.raised else 1 for v in verdicts)
