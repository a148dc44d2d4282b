"""A year on one panel at five sites, adaptive sampling, a sleeping mesh, and the sentinel."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from msgspec.structs import replace

from bench.common import ROOT, Figure, data_folder, publish
from bench.power_sampling import sampling_figures
from bench.power_sentinel import sentinel_figures
from tocsin.power.gauge import GaugeReading
from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import SLEEP_MAX_S, PowerSettings
from tocsin.runtime.messages import Panel
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.run import simulate
from tocsin.sim.scenario import load_scenario
from tocsin.sim.solar import SolarYear, read_solar_year
from tocsin.sim.year import NodeStrategy, Outcome, Step, first_hour, run_year

POWER, SAMPLING, TIMER = PowerSettings(), SamplingSettings(), HardwareSettings(waker="timer")
FIRE_SEASON = range(6, 11)
SMOKE_PASSES, ASH_PASSES, ASH_DAYS = 0.5, 0.6, 30  # Of the light. The first is as in 2020.
MESH_RUNS = 5
SOURCE = "simulation, real sun"


def policy_year(year: SolarYear, waker: str) -> Outcome:
    hardware = replace(TIMER, waker=waker)
    return run_year(year, POWER, hardware, NodeStrategy(POWER, SAMPLING, hardware))


def best_fixed_year(year: SolarYear) -> Outcome:
    """The shortest constant interval with no brown-out, found in hindsight. It keeps no reserve."""

    def run(interval_s: float) -> Outcome:
        step = Step(interval_s, POWER.wake_s, interval_s)
        return run_year(year, POWER, TIMER, lambda gauge, now_s: step)

    fails_s, survives_s = POWER.wake_s, SLEEP_MAX_S
    while survives_s / fails_s > 1.005:
        middle_s = (fails_s * survives_s) ** 0.5
        fails_s, survives_s = (
            (middle_s, survives_s) if run(middle_s).brownouts else (fails_s, middle_s)
        )
    return run(survives_s)


def smoke_and_ash(year: SolarYear) -> tuple[Outcome, float]:
    """A week of smoke from 1 September, and ash after it. Also the days until that is noticed."""
    start = year.month.index(9)
    cleared, light = start + 7 * 24, np.array(year.sunlight_w_m2)
    light[start:cleared] *= SMOKE_PASSES
    light[start + 3 * 24 : cleared + ASH_DAYS * 24] *= ASH_PASSES
    year = year._replace(sunlight_w_m2=light.tolist())
    first, strategy, noticed = first_hour(year), NodeStrategy(POWER, SAMPLING, TIMER), []

    def in_smoke(gauge: Callable[[], GaugeReading], now_s: float) -> Step:
        hour, harvest = (first + now_s / 3600) % len(light), strategy.policy.memory.harvest
        harvest.observe_air(150 if start <= hour < cleared else 5)
        if harvest.panel.state is Panel.DIRTY:
            noticed.append((hour - cleared) / 24)
        return strategy(gauge, now_s)

    return run_year(year, POWER, TIMER, in_smoke), noticed[0] if noticed else np.inf


def year_figures(folder: Path) -> Iterator[Figure]:
    years = [read_solar_year(p) for p in sorted(folder.iterdir()) if "surfrad" not in p.name]
    fixed = [best_fixed_year(year) for year in years]
    ours, sentinel, cut_off = (
        [policy_year(year, waker) for year in years] for waker in ("timer", "sentinel", "none")
    )
    smoky, noticed_days = zip(*map(smoke_and_ash, years), strict=True)

    def delay_s(outcomes: list[Outcome], months: range = range(1, 13)) -> float:
        return geometric_mean(outcome.mean_delay_s(months) for outcome in outcomes)

    runs = [*ours, *smoky, *sentinel]
    yield Figure("brownouts", sum(run.brownouts for run in runs), SOURCE, at_most=0)
    intact = min(run.reserve_intact(POWER.reserve_wh) for run in runs)
    yield Figure("reserve_intact", intact, SOURCE, at_least=0.99)
    yield Figure("cold_cutoffs", sum(run.cold_cutoffs for run in ours), SOURCE)
    longest_h = max(run.longest_sleep_s for run in runs) / 3600
    yield Figure("longest_sleep_h", longest_h, SOURCE, at_most=2)
    yield Figure("ash_noticed_sites", sum(0 < days < ASH_DAYS for days in noticed_days), SOURCE)
    yield Figure("ash_noticed_days", median(noticed_days), SOURCE)
    yield Figure("fixed_delay_s", delay_s(fixed), SOURCE)
    yield Figure("policy_delay_s", delay_s(ours), SOURCE)
    for name, outcomes in (("", ours), ("sentinel_", sentinel), ("cut_off_", cut_off)):
        whole, season = (None, None) if name else (1.5, 2.3)
        gain = delay_s(fixed) / delay_s(outcomes)
        yield Figure(f"{name}detection_delay_vs_fixed", gain, SOURCE, at_least=whole)
        gain = delay_s(fixed, FIRE_SEASON) / delay_s(outcomes, FIRE_SEASON)
        yield Figure(f"{name}fire_season_delay_vs_fixed", gain, SOURCE, at_least=season)
    yield Figure("cut_off_brownouts", sum(run.brownouts for run in cut_off), SOURCE)


def december_figures() -> Iterator[Figure]:
    """Medians over ignitions spread across the time between two meetings."""
    scenario = load_scenario(ROOT / "examples/december.yaml")
    for name, hardware in (
        ("december", scenario.hardware),
        ("december_awake", replace(scenario.hardware, waker="none", charge=1.0)),
    ):
        summaries = []
        for seed in range(MESH_RUNS):
            fire = scenario.fires[0]
            fires = (replace(fire, at_h=fire.at_h + seed / MESH_RUNS / 2),)
            summaries.append(
                simulate(replace(scenario, hardware=hardware, fires=fires), seed).summary
            )
        for key in ("first_suspected", "first_confirmed", "all_informed"):
            minutes = median((summary[f"{key}_s"] or np.inf) / 60 for summary in summaries)
            yield Figure(f"{name}_{key}_min", minutes, "simulation")


def main() -> None:
    logging.disable(logging.WARNING)
    fire = data_folder() / "fire"
    publish(
        [
            *year_figures(fire / "solar"),
            *sampling_figures(fire),
            *sentinel_figures(fire),
            *december_figures(),
        ]
    )


if __name__ == "__main__":
    main()
