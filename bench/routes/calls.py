"""Montgomery County's emergency calls: how well they are foreseen, and what that is worth."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from bench.common import Figure
from tocsin.agents.drone.forecast import Events, Forecaster, read_events
from tocsin.agents.drone.forecast.model import Model
from tocsin.agents.drone.routing import (
    Aircraft,
    Airspace,
    Flight,
    NoRouteError,
    Route,
    check_route,
    plan_route,
)
from tocsin.agents.drone.zones import Zone, circle_zone

CELL_DEG, SOUTH, WEST, ROWS, COLUMNS = 0.02, 39.96, -75.72, 25, 36
WEEK_S = 7 * 86_400
FIT_FROM_S = datetime(2015, 12, 14, tzinfo=UTC).timestamp()  # Local times, read as if UTC.
SPLIT_S, END_S = FIT_FROM_S + 26 * WEEK_S, FIT_FROM_S + 36 * WEEK_S
BINS = (0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1)
BIN_MIN_CASES = 500
FLIGHTS = 3000
ZONE_RADIUS_M, ZONE_LASTS_S = 500.0, 1800.0
REROUTE_COSTS_S = {"": 1800.0, "_cautious": 7200.0}


def forecast_figures(data: Path) -> Iterator[Figure]:
    """Fitted once, before the split. Each hour is foreseen from the calls before it."""
    events = _calls(data)
    train, test = events.between(FIT_FROM_S, SPLIT_S), events.between(SPLIT_S, END_S)
    model, hours_s = Model.fit(train, CELL_DEG, UTC, SPLIT_S), np.arange(SPLIT_S, END_S, 3600)
    row, column = np.divmod(np.arange(ROWS * COLUMNS), COLUMNS)
    cells = model.grid.cells(SOUTH + (row + 0.5) * CELL_DEG, WEST + (column + 0.5) * CELL_DEG)
    rates = np.array([model.parts(events, now_s).sum(axis=2)[:, cells] for now_s in hours_s])
    seen, past = _counts(test, SPLIT_S, END_S), _counts(train, FIT_FROM_S, SPLIT_S)

    def nats(rate: np.ndarray, seen: np.ndarray = seen) -> float:
        return float((seen * np.log(rate / past.mean()) - rate + past.mean()).sum() / seen.sum())

    by_cell, curve = past.sum(axis=0) + 0.5, past.sum(axis=1).reshape(-1, 168).mean(axis=0)
    baseline = np.tile(curve, 10)[:, None] * by_cell / by_cell.sum()
    yield Figure("calls_scored", int(seen.sum()), "real data")
    yield Figure("cell_by_weekly_curve_nats", nats(baseline), "real data")
    yield Figure("forecast_nats", nats(rates[:, 0]), "real data", at_least=1.52)
    yield Figure("second_hour_nats", nats(rates[:-1, 1], seen[1:]), "real data")
    yield Figure(
        "calls_expected_over_seen", rates[:, 0].sum() / seen.sum(), "real data", 0.95, 1.05
    )

    chance, happened = model.chance(rates[:-1].sum(axis=1)), seen[:-1] + seen[1:] > 0
    bins, gaps, sizes = np.digitize(chance, BINS), [], []
    for each in np.unique(bins):
        said, was = chance[bins == each], happened[bins == each]
        print(f"two-hour chance {said.mean():.3f}: happened {was.mean():.3f} of {said.size:,}")
        gaps.append(abs(said.mean() - was.mean()))
        sizes.append(said.size)
    worst = max(gap for gap, size in zip(gaps, sizes, strict=True) if size >= BIN_MIN_CASES)
    yield Figure("calibration_error", np.average(gaps, weights=sizes), "real data", at_most=0.01)
    yield Figure("calibration_worst_bin", worst, "real data", at_most=0.05)


def anticipation_figures(data: Path) -> Iterator[Figure]:
    """The same flights with and without predictions, while every real call closes a circle."""
    events, rng, aircraft = _calls(data), random.Random(0), Aircraft(endurance_min=60)
    forecaster, ends = Forecaster(events), events.between(FIT_FROM_S, SPLIT_S)
    outcomes = []
    for depart_s in sorted(rng.uniform(SPLIT_S, END_S) for _ in range(FLIGHTS)):
        start = goal = ends.event(rng.randrange(len(ends))).place
        while not 5000 <= start.distance_m(goal) <= 25_000:
            start, goal = (ends.event(rng.randrange(len(ends))).place for _ in range(2))
        live = _zones(events.between(depart_s - ZONE_LASTS_S, depart_s))
        coming = _zones(events.between(depart_s, depart_s + 3600))
        blind = Flight(start, goal, depart_s, wait_max_s=0)
        wary = replace(blind, risks=forecaster.predict(depart_s, live))
        flights = [blind, *(replace(wary, reroute_cost_s=s) for s in REROUTE_COSTS_S.values())]
        try:
            routes = [plan_route(Airspace(live), aircraft, flight) for flight in flights]
        except NoRouteError:
            continue
        outcomes.append([(_reroutes(route, coming), route.length_m) for route in routes])
    reroutes, lengths_m = np.array(outcomes).T
    yield Figure("flights_flown", len(outcomes), "simulation")
    yield Figure("reroutes_without_anticipation", int(reroutes[0].sum()), "simulation")
    for index, name in enumerate(REROUTE_COSTS_S, 1):
        avoided = reroutes[0] - reroutes[index]
        yield Figure(f"reroutes_avoided{name}", int(avoided.sum()), "simulation")
        yield Figure(
            f"reroutes_avoided{name}_se", avoided.std() * len(avoided) ** 0.5, "simulation"
        )
        yield Figure(
            f"added_length{name}", lengths_m[index].sum() / lengths_m[0].sum() - 1, "simulation"
        )


def _reroutes(route: Route, coming: list[Zone]) -> int:
    """The zones that appear during the flight across what is left of it."""
    begun = [(zone, zone.periods[0].start_s) for zone in coming]
    return sum(
        bool(check_route(route.after(at_s), Airspace([zone])))
        for zone, at_s in begun
        if at_s < route.end_s
    )


def _zones(calls: Events) -> list[Zone]:
    return [
        circle_zone(str(index), place, ZONE_RADIUS_M, start_s=time_s, end_s=time_s + ZONE_LASTS_S)
        for index, (time_s, place, _) in enumerate(map(calls.event, range(len(calls))))
    ]


def _calls(data: Path) -> Events:
    train, test = (
        read_events(data / f"air/events/montgomery_911_{part}.csv") for part in ("train", "test")
    )
    events = train.events + test.events
    row, column = _row_and_column(events)
    return events[(row >= 0) & (row < ROWS) & (column >= 0) & (column < COLUMNS)]


def _row_and_column(events: Events) -> np.ndarray:
    return np.floor(np.array([events.lat - SOUTH, events.lon - WEST]) / CELL_DEG + 1e-6).astype(int)


def _counts(events: Events, from_s: float, to_s: float) -> np.ndarray:
    """By hour and cell."""
    (row, column), counts = (
        _row_and_column(events),
        np.zeros((int(to_s - from_s) // 3600, ROWS * COLUMNS)),
    )
    np.add.at(counts, (((events.time_s - from_s) // 3600).astype(int), row * COLUMNS + column), 1)
    return counts
