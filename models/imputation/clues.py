"""The clues to how a station has changed since its last reading. None looks past its own step."""

import numpy as np

from tocsin.models.imputation.field import Array, Field, Indexes
from tocsin.models.imputation.kalman import filtered

NEIGHBOURS = 16
CLOSEST = 6
MEMORY_STEPS = 512
MEAN_SPANS = (3, 12, 48)
PATTERNS = 32
DAYS_BACK = 3
FIRE_REACH_SPACINGS = 3.0
PRACTICE_PER_CELL = 3
LAG_MIN_PRACTISED = 32

# Each clue, and its weight until the data says otherwise.
PRIOR = {
    "change nearby": 0.3,
    "change around": 0.2,
    "change among the alike": 0.3,
    "change upwind": 0.0,
    "change a step ago among the alike": 0.0,
    "gap to the alike": 0.0,
    "gap to the highest neighbour": 0.0,
    "the same, near a fire": 0.5,
    "gap to similar patterns": 0.0,
    "change on earlier days": 0.0,
    "gap to earlier days": 0.0,
    "last step": 0.0,
    **{f"gap to own mean of {span}": 0.1 for span in MEAN_SPANS},
    **{f"neighbours' gap to their mean of {span}": -0.1 for span in MEAN_SPANS},
}


class Clues:
    def __init__(self, field: Field, filter_from: int = 0) -> None:
        self.field = field
        self.levels = field.warp(field.values)
        self.seen = ~np.isnan(self.levels)
        steps, self._count = self.levels.shape
        self.last_seen = np.maximum.accumulate(np.where(self.seen, np.arange(steps)[:, None], -1))
        self.held = np.take_along_axis(self.levels, np.maximum(self.last_seen, 0), axis=0)
        expected = filtered(field, self.levels, filter_from)
        self.filled = np.where(
            self.seen, self.levels, np.where(np.isnan(expected), self.held, expected)
        )
        before_gap = np.vstack([np.full(self._count, np.nan), self.levels[:-1]])
        self.before_gap_sums = _running_moments(np.where(self.seen, np.nan, before_gap))
        self.reading_sums = _running_moments(self.levels)
        self._level_sums = _running(np.where(self.seen, self.levels, 0.0))
        self._seen_sums = _running(self.seen)
        jumps = np.abs(np.diff(self.held, axis=0, prepend=self.held[:1]))
        self._jump_sums = _running(np.nan_to_num(jumps))
        self._points_m = field.points_m(field.places) if field.places else None
        if self._points_m is not None:
            self._place_neighbours(self._points_m)

    def look_back(self, step: int) -> None:
        """Learn, from the rows before `step`, which stations move together."""
        recent = self.levels[max(step - MEMORY_STEPS, 0) : step]
        lag = max(len(recent) // 64, min(3, len(recent) - 1), 1)
        moves = np.nan_to_num(recent[lag:] - recent[:-lag]).T.astype(np.float32)
        moves /= np.linalg.norm(moves, axis=1, keepdims=True) + 1e-9
        if self._points_m is None:
            self._neighbours = _smallest(-(moves @ moves.T))
            self._near = self._around = np.full(self._neighbours.shape, 0.5)
        likeness = np.einsum("sm,skm->sk", moves, moves[self._neighbours])
        self._alike = np.maximum(likeness, 0) ** 2 + 0.01 * self._around

    def of(self, step: Indexes, last: Indexes, station: Indexes) -> tuple[Array, Array]:
        """For stations as if unseen since `last`: the clues, and the signs of how sure to be."""
        own = self.levels[last, station]
        others = self._neighbours[station]
        now, then = self.filled[step[:, None], others], self.filled[last[:, None], others]
        before = self.filled[np.maximum(step - 1, last)[:, None], others]
        alike, change = self._alike[station], now - then
        highest = np.nan_to_num(np.fmax.reduce(now[:, :CLOSEST], axis=1, initial=np.nan) - own)
        danger = self.danger(step, station)
        change_alike = _blend(change, alike)
        gap_alike = _blend(now - own[:, None], alike)
        clues = [
            _blend(change, self._near[station]),
            _blend(change, self._around[station]),
            change_alike,
            _blend(change, self._upwind(step, station)),
            _blend(before - then, alike),
            gap_alike,
            highest,
            np.maximum(highest, 0) * danger,
            self._similar(now[:, :CLOSEST], last, station) - own,
            *self._earlier_days(step, last, station),
            self.held[np.maximum(last - 1, 0), station] - own,
            *(self._mean(self._level_sums, last, station, span) - own for span in MEAN_SPANS),
            *(
                _blend(self._mean(self._level_sums, last[:, None], others, span) - then, alike)
                for span in MEAN_SPANS
            ),
        ]
        unrest = [
            *(self._mean(self._jump_sums, last, station, span) for span in MEAN_SPANS),
            _blend(np.abs(change - change_alike[:, None]), alike),
            np.abs(change_alike),
            np.abs(gap_alike),
            np.maximum(highest, 0),
            np.abs(np.nan_to_num(clues[-4])),
            np.abs(highest) * danger,
        ]
        return np.nan_to_num(np.stack(clues, 1)), np.nan_to_num(np.stack(unrest, 1))

    def practice_cells(
        self, rows: range, count: int, seed: int
    ) -> tuple[Indexes, Indexes, Indexes]:
        """Measured cells, each with a lag to pretend: as many short ones as long."""
        random, block = np.random.default_rng(seed), slice(rows.start, rows.stop)
        step, station = np.nonzero(self.seen[block])
        chosen = random.integers(max(len(step), 1), size=min(PRACTICE_PER_CELL * len(step), count))
        age = np.arange(rows.start, rows.stop)[:, None] - self.last_seen[block]
        longest = max(LAG_MIN_PRACTISED, min(int(age.max(initial=0)), rows.stop // 4))
        lag = np.exp(random.uniform(0, np.log(longest + 1), len(chosen))).astype(np.intp)
        return step[chosen] + rows.start, station[chosen], lag

    def stakes(self, known: Array, truth: Array) -> tuple[Array, Array]:
        """An error in the logarithm costs more in thick smoke, and there intervals must hold."""
        if not self.field.is_smoke:
            return np.ones(len(known)), np.ones(len(known))
        return np.exp(known), np.exp((known + truth) / 2)

    def around(self, levels: Array, step: Indexes, station: Indexes) -> Array:
        """The neighbours' mean level, and their lowest and highest, each a little wider."""
        if self._points_m is None:  # Likeness is learnt from later rows too, so it cannot be used.
            others, weights = levels[step], np.ones(self._count)
        else:
            others, weights = levels[step[:, None], self._neighbours[station]], self._near[station]
        weights = weights * ~np.isnan(others)
        with np.errstate(invalid="ignore"):
            mean = (weights * np.nan_to_num(others)).sum(axis=1) / weights.sum(axis=1)
        low, high = (pick.reduce(others, axis=1, initial=np.nan) for pick in (np.fmin, np.fmax))
        return np.stack([mean, low - (high - low) / 10, high + (high - low) / 10])

    def danger(self, step: Indexes, station: Indexes) -> Array:
        """From 0 to 1: how close a known fire is, counting downwind as closer."""
        danger = np.zeros(len(step))
        if self._points_m is None or not self.field.is_smoke:
            return danger
        for known_step, place in self.field.fires:
            from_fire_m = self._points_m[station] - self.field.points_m([place])[0]
            downwind = -self._facing_wind(step, from_fire_m)
            reach_m = FIRE_REACH_SPACINGS * self._spacing_m * (1 + 0.7 * downwind)
            danger = np.maximum(
                danger, np.exp(-np.abs(from_fire_m) / reach_m) * (step >= known_step)
            )
        return danger

    def _place_neighbours(self, points_m: np.ndarray) -> None:
        self._neighbours = _smallest(np.abs(points_m[:, None] - points_m).astype(np.float32))
        self._offsets_m = points_m[self._neighbours] - points_m[:, None]
        distances_m = np.abs(self._offsets_m)
        # In units of the network's own spacing, so that 300 m and 25 km look the same.
        self._spacing_m = max(float(np.median(distances_m[:, 0])), 1.0) if self._count > 1 else 1e3
        self._near = 1 / (1 + (distances_m / self._spacing_m) ** 3)
        self._around = 1 / (1 + distances_m / self._spacing_m / 4)

    def _facing_wind(self, step: Indexes, offsets_m: np.ndarray) -> Array:
        """1 for an offset that points into the wind, -1 away from it, 0 with no wind known."""
        if self.field.wind_from_deg is None:
            return np.zeros(offsets_m.shape)
        bearing = np.radians(90 - self.field.wind_from_deg[step])
        return np.asarray(np.nan_to_num(np.cos(np.angle(offsets_m).T - bearing).T))

    def _upwind(self, step: Indexes, station: Indexes) -> Array:
        if self._points_m is None:
            return np.zeros(self._neighbours[station].shape)
        facing = self._facing_wind(step, self._offsets_m[station])
        return np.asarray(self._near[station] * np.maximum(facing, 0) ** 2)

    def _similar(self, now: Array, last: Indexes, station: Indexes) -> Array:
        """What the station read when its neighbours looked most as they do now."""
        back = (np.minimum(last, MEMORY_STEPS)[:, None] * np.linspace(0, 1, PATTERNS) ** 2).astype(
            int
        )
        past = last[:, None] - back
        closest = self._neighbours[station, :CLOSEST]
        gaps = self.held[past[:, :, None], closest[:, None, :]] - now[:, None, :]
        known = ~np.isnan(gaps)
        distances = np.where(known, gaps * gaps, 0).sum(axis=2) / np.maximum(known.sum(axis=2), 1)
        weights = (distances.min(axis=1, keepdims=True) + 1e-9) / (distances + 1e-9)
        own = self.levels[last, station]
        return own + _blend(self.levels[past, station[:, None]] - own[:, None], weights**3)

    def _earlier_days(self, step: Indexes, last: Indexes, station: Indexes) -> tuple[Array, Array]:
        day = max(round(86_400 / self.field.step_s), 1)
        back = day * (-((last - step) // day)[:, None] + np.arange(DAYS_BACK))
        usable = (last[:, None] - back >= 0) * 0.7 ** np.arange(DAYS_BACK)
        now, then = (np.maximum(at[:, None] - back, 0) for at in (step, last))
        same_hour, own = self.levels[now, station[:, None]], self.levels[last, station]
        change = _blend(same_hour - self.held[then, station[:, None]], usable)
        return change, _blend(same_hour - own[:, None], usable)

    def _mean(self, sums: Array, last: Indexes, station: Indexes, span: int) -> Array:
        first = np.maximum(last + 1 - span, 0)
        count = self._seen_sums[last + 1, station] - self._seen_sums[first, station]
        total = sums[last + 1, station] - sums[first, station]
        return np.asarray(total / np.where(count, count, np.nan))


def _running(values: np.ndarray) -> Array:
    return np.concatenate([np.zeros((1, values.shape[1])), np.cumsum(values, axis=0)])


def _running_moments(levels: Array) -> Array:
    """For each step: the count, sum and sum of squares of all levels before it."""
    return _running(
        np.column_stack(
            [np.nansum(levels * 0 + 1, 1), np.nansum(levels, 1), np.nansum(levels**2, 1)]
        )
    )


def _smallest(costs: np.ndarray) -> Indexes:
    """For each station, the others that cost least, in order."""
    np.fill_diagonal(costs, np.inf)
    count = min(NEIGHBOURS, len(costs) - 1)
    chosen = np.argpartition(costs, count, axis=1)[:, :count]
    return np.take_along_axis(chosen, np.argsort(np.take_along_axis(costs, chosen, 1), 1), 1)


def _blend(values: Array, weights: Array) -> Array:
    """Weighted means along rows, skipping NaN. With little weight left, they shrink to zero."""
    known = ~np.isnan(values)
    total = (weights * known).sum(axis=1) + 0.05 * weights.sum(axis=1) + 1e-12
    return np.asarray((weights * np.where(known, values, 0)).sum(axis=1) / total)
