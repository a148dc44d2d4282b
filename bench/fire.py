"""How soon a fire is confirmed, against fixed thresholds at equal energy and false alarms.

`fire [IGNITIONS] [DAYS]`. The peer corrects for humidity and fog as Tocsin does, watches both smoke
and gas, and gets the lowest thresholds that confirm nothing in the month of nuisances.
"""

import cmath
import logging
import math
import sys
from collections import defaultdict
from random import Random
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from bench.common import Figure, publish
from tocsin.agents.config import Behaviour
from tocsin.models.settings import DetectionSettings
from tocsin.models.wildfire import FOG_HUMIDITY, dry_pm25
from tocsin.power.sampling import SamplingSettings
from tocsin.runtime import Agent, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import Hazard, Report, Sample
from tocsin.runtime.settings import Plugin, Section
from tocsin.sim import scenario as s
from tocsin.sim.landscape import TerrainSettings
from tocsin.sim.run import simulate
from tocsin.sim.sensor import WARM_UP_S, SensorModel
from tocsin.sim.weather import WeatherSettings
from tocsin.sim.world import World

SPACING_M = 400.0
DAY_H = 24.0
FIRE_AT_H, FIRE_LASTS_H = 0.5, 0.75
SAMPLES_HELD = 2
NO_DOUBTS = DetectionSettings(fire_flux_ug_m2_s=1e-6)


def cues(sample: Sample) -> tuple[float, float]:
    air = sample.values
    foggy = air["humidity"] >= FOG_HUMIDITY
    return 0.0 if foggy else dry_pm25(air["pm25"], air["humidity"]), air["co"]


class Limits(Section, frozen=True):
    pm25: float = math.inf
    co: float = math.inf


class FixedThresholds(Agent):
    settings: Limits

    def start(self) -> None:
        self.over, self.reported_s = 0, -math.inf

    @on
    def judge(self, sample: Sample) -> None:
        if sample.imputed or not sample.values:
            return
        pm25, co = cues(sample)
        over = (
            pm25 > self.settings.pm25 or co > self.settings.co or sample.values["temperature"] > 65
        )
        self.over = self.over + 1 if over else 0
        if self.over >= SAMPLES_HELD and self.now_s - self.reported_s > 1400:
            self.reported_s = self.now_s
            self.share(Report(Hazard.WILDFIRE))


class Tap(Agent):
    """Notes when each node sampled, for the energy."""

    times_s: ClassVar[defaultdict[str, list[float]]] = defaultdict(list)

    @on
    def note(self, sample: Sample) -> None:
        if not sample.imputed:
            self.times_s[self.node.name].append(self.now_s)


def nuisance_day(day: int) -> s.Scenario:
    """Nine nodes, and one kind of trouble each day, with a stuck sensor besides."""
    random = Random(f"nuisance {day}")
    kind = ("fog", "dust", "haze", "fireworks", "barbecues", "stoves")[day % 6]
    wind_m_s = random.uniform(
        *{"dust": (8, 14), "fog": (0.5, 2), "stoves": (0.5, 3)}.get(kind, (1, 7))
    )
    weather = WeatherSettings(wind_m_s=wind_m_s, wind_from_deg=random.choice((0, 90, 180, 270)))
    upwind = -weather.wind / wind_m_s  # Along a row, so that a plume crosses three nodes.

    def beside(node: int, *span_m: float) -> s.Spot:
        at_m = SPACING_M * complex(node % 3 - 1, 1 - node // 3) + upwind * random.uniform(*span_m)
        return s.Spot(east_m=at_m.real, north_m=at_m.imag)

    def sources(count: int, hours: float, *g_h: float) -> tuple[s.SmallSource, ...]:
        places = [beside(node, 15, 80) for node in random.sample(range(9), count)]
        return tuple(
            s.SmallSource(random.uniform(2, 4), hours, place, random.uniform(*g_h))
            for place in places
        )

    events = {
        "fog": {"fog": (s.Spell(3, 5),), "small_sources": sources(2, 6, 10, 60)},
        "dust": {"dust": (s.Dust(3, 3, random.uniform(100, 500)),)},
        "haze": {"haze": (s.Haze(2, 7, random.uniform(60, 300), random.uniform(1, 4)),)},
        "fireworks": {"fireworks": (s.Fireworks(3, place=beside(4, 500, 700)),)},
        "barbecues": {"small_sources": sources(4, 2, 20, 100)},
        "stoves": {"small_sources": sources(7, 7, 10, 60)},
    }[kind]
    return s.Scenario(
        name=kind,
        duration_h=DAY_H,
        terrain=TerrainSettings(size_m=1800),
        weather=weather,
        nodes=s.Layout(count=9, spacing_m=SPACING_M, jitter_m=0),
        faults=(
            s.NodeFault(random.uniform(1, 6), 6, node=f"node-0{day % 9 + 1}", kind="stuck_sensor"),
        ),
        **events,
    )


def ignition(number: int) -> s.Scenario:
    """A fire somewhere upwind of sixteen nodes, in a wind of 2 to 10 m/s."""
    random = Random(f"ignition {number}")
    weather = WeatherSettings(wind_m_s=random.uniform(2, 10), wind_from_deg=random.uniform(0, 360))
    angle = cmath.phase(-weather.wind) + random.uniform(-0.4, 0.4)
    at_m = cmath.rect(random.uniform(750, 1800), angle)
    return s.Scenario(
        duration_h=FIRE_AT_H + FIRE_LASTS_H,
        terrain=TerrainSettings(size_m=4200, seed=number),
        weather=weather,
        nodes=s.Layout(count=16, spacing_m=SPACING_M),
        fires=(s.Fire(FIRE_AT_H, s.Spot(east_m=at_m.real, north_m=at_m.imag)),),
    )


def run(scenario: s.Scenario, seed: int) -> dict:
    summary = simulate(scenario, seed).summary
    assert not summary["agent_crashes"], "a crashed node would flatter its rival"
    return summary


def month(days: int, behaviour: Behaviour) -> tuple[int, float]:
    """False confirmations, and the share of the time that the particle counters were awake."""
    false_confirmed, awake_s = 0, 0.0
    for day in range(days):
        Tap.times_s.clear()
        scenario = replace(nuisance_day(day), node=replace(behaviour, agents=(Plugin.of(Tap),)))
        if mistakes := run(scenario, day)["false_confirmed"]:
            print(f"  day {day}: {scenario.name} confirmed as a wildfire", file=sys.stderr)
        false_confirmed += mistakes
        awake_s += sum(np.minimum(np.diff(t), WARM_UP_S).sum() for t in Tap.times_s.values())
    return false_confirmed, float(awake_s / (9 * days * DAY_H * 3600))


def lowest_limits(days: int, interval_s: float) -> Limits:
    """With hindsight, from what the same sensors read at a fixed pace."""
    highest = np.zeros(2)
    for day in range(days):
        world, nodes = World(nuisance_day(day), day), []
        for node in range(9):
            sensor = SensorModel(Random(f"{day} sensor {node}"))
            times_s = np.arange(0, DAY_H * 3600, interval_s).tolist()
            readings = ((t, sensor.measure(world.air(node, t), t, 1.0)) for t in times_s)
            nodes.append(np.array([(t, *cues(Sample(values))) for t, values in readings]))
        highest = np.maximum(highest, _second_witness(nodes))
    return Limits(*highest.tolist())


def _second_witness(nodes: list[np.ndarray]) -> np.ndarray:
    """For each cue, the most that two nodes both held within a report's lifetime."""
    moments_s = np.arange(0, DAY_H * 3600 + 600, 120)
    highs = []
    for rows in nodes:
        held = np.lib.stride_tricks.sliding_window_view(rows[:, 1:], SAMPLES_HELD, axis=0).min(2)
        ages_s = moments_s[:, None] - rows[SAMPLES_HELD - 1 :, 0]
        live = (ages_s >= -120) & (ages_s <= Report.lifetime_s)
        highs.append((live[..., None] * held).max(1))
    return np.sort(highs, axis=0)[-2].max(0)


def delays_s(count: int, policies: dict[str, Behaviour]) -> dict[str, np.ndarray]:
    """From smoke first reaching a node to `confirmed`. Never counts as the end of the run."""
    found, number = defaultdict(list), 0
    while len(found["second_node"]) < count:
        scenario = ignition(number := number + 1)
        try:
            first_s, second_s = np.sort(World(scenario, number).fire_sensed_s)[:2]
        except InputError:  # It fell on the town.
            continue
        if second_s > scenario.duration_s - 1200:
            continue
        found["second_node"].append(second_s - first_s)
        for name, behaviour in policies.items():
            after_s = run(replace(scenario, node=behaviour), number)["first_confirmed_s"]
            found[name].append(FIRE_AT_H * 3600 + (after_s or FIRE_LASTS_H * 3600) - first_s)
    return {name: np.array(each) for name, each in found.items()}


def figures(ignitions: int = 24, days: int = 30) -> list[Figure]:
    logging.disable(logging.WARNING)
    false_confirmed, awake_share = month(days, Behaviour())
    interval_s = WARM_UP_S / awake_share
    fixed = Behaviour(without=("detection",), sampling=SamplingSettings(interval_s, interval_s))
    limits = lowest_limits(days, interval_s)
    peer = replace(fixed, agents=(Plugin.of(FixedThresholds, pm25=limits.pm25, co=limits.co),))
    credulous = Behaviour(detection=NO_DOUBTS)
    delays = delays_s(ignitions, {"tocsin": Behaviour(), "fixed": peer, "no_doubts": credulous})
    for name, each in delays.items():
        print(name, each.round().astype(int).tolist(), file=sys.stderr)
    medians_s = {name: float(np.median(each)) for name, each in delays.items()}
    found = [
        Figure("fire_confirm_speedup", medians_s["fixed"] / medians_s["tocsin"], "", at_least=2),
        Figure("fire_confirm_mean_speedup", delays["fixed"].mean() / delays["tocsin"].mean(), ""),
        *(Figure(f"{name}_median_s", median_s, "") for name, median_s in medians_s.items()),
        Figure("doubt_cost_mean_s", (delays["tocsin"] - delays["no_doubts"]).mean(), ""),
        Figure("nuisance_false_confirmed", false_confirmed, "", at_most=0),
        Figure("no_doubts_false_in_6_days", month(6, credulous)[0], ""),
        Figure("fixed_interval_s", interval_s, ""),
        Figure("fixed_pm25_ug_m3", limits.pm25, ""),
        Figure("fixed_co_ppm", limits.co, ""),
    ]
    return [figure._replace(source="simulation") for figure in found]


if __name__ == "__main__":
    publish(figures(*map(int, sys.argv[1:])))
