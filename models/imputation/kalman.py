"""A Kalman filter over space and time, which takes its covariances from the rows so far.

A level is a sum of parts that fade at different speeds. Each part is shared among stations over
several distances, in units of the network's own spacing. How much of each there is follows from
how far stations have moved together over short and long lags.
"""

import math
from collections.abc import Iterator

import numpy as np

from tocsin.models.imputation.field import Array, Field, Indexes
from tocsin.models.imputation.schedule import blocks

WHOLE_MAX = 160  # A larger network is filtered in tiles, so that the cost grows linearly.
TILE_MAX = 64
HALO = 32
REACH_SPACINGS = (1.0, 3.0, 9.0)
WEATHER_S = 6 * 3600.0
MEMORY_LAGS = 64
ROWS_MIN = 8
NOISE_SHARE = 0.04
UNHEARD_OF = 16.0  # In variances of a usual step, over all the stations of a tile.
LEAP_MEDIANS = 20.0


def filtered(field: Field, levels: Array, first: int = 0) -> Array:
    """Each cell's expected level, from its own row and earlier ones.

    If only the rows from `first` on are wanted, it is fitted once, on those before.
    """
    points_m = field.points_m(field.places) if field.places else None
    expected = np.empty_like(levels)
    for members, own in _tiles(points_m, levels.shape[1]):
        tile_m = None if points_m is None else points_m[members]
        expected[:, members[:own]] = _filter(levels[:, members], tile_m, field.step_s, first)[
            :, :own
        ]
    return expected


def _tiles(points_m: np.ndarray | None, count: int) -> Iterator[tuple[Indexes, int]]:
    """The stations of each tile and then those around it, and how many are its own."""
    at_m = np.arange(count).astype(complex) if points_m is None else points_m
    pending = [np.arange(count)]
    while pending:
        own = pending.pop()
        if count <= WHOLE_MAX:
            yield own, count
        elif len(own) > TILE_MAX:
            along = max(at_m[own].real, at_m[own].imag, key=np.ptp)
            pending += np.array_split(own[np.argsort(along)], 2)
        else:
            apart_m = at_m[:, None] - at_m[own]
            distance_m = np.abs(apart_m).min(axis=1)
            nearest = np.argsort(distance_m, kind="stable")
            yield np.concatenate([own, nearest[~np.isin(nearest, own)][:HALO]]), len(own)


def _filter(levels: Array, points_m: np.ndarray | None, step_s: float, first: int) -> Array:
    steps, count = levels.shape
    slowest = max(WEATHER_S / step_s, 6.0)
    lasting = np.geomspace(1.5, slowest, 1 + math.ceil(math.log(slowest / 1.5, 16)))
    kept = np.append(np.exp(-1 / lasting), 1 - 1e-6)  # The last part never fades.
    parts = len(kept)
    fade = np.repeat(kept, count)
    fade_both = np.outer(fade, fade)
    state, spread = np.zeros(parts * count), np.zeros((parts * count,) * 2)
    expected = np.full(levels.shape, np.nan)
    unit = 0.0
    for rows in [range(steps)] if first else blocks(steps, 1 / 6):
        kicks, shared = _kicks(levels[: first or rows.start], points_m, kept)
        new_unit = float(np.trace(kicks)) / count
        if not unit or rows.start <= ROWS_MIN:  # Until the first fit, only proportions matter.
            spread *= new_unit / (unit or 1.0)
        unit = new_unit
        for step in rows:
            seen = np.flatnonzero(~np.isnan(levels[step]))
            if not spread.any():
                if not len(seen):
                    continue
                state[-count:] = np.median(levels[step, seen])
                spread[-count:, -count:] = 50 * kicks[-count:, -count:] + unit * np.eye(count)
            state[:-count] *= fade[:-count]
            spread *= fade_both
            spread += kicks
            surprise = levels[step, seen] - state.reshape(parts, count).sum(axis=0)[seen]
            size = float(surprise @ surprise) / max(len(seen), 1)
            if size > UNHEARD_OF * unit:
                # What was learnt in calm says nothing of such a change. Expect it to be shared.
                spread[-2 * count : -count, -2 * count : -count] += size * shared
            with_levels = spread.reshape(-1, parts, count).sum(axis=1)[:, seen]
            among = with_levels.reshape(parts, count, -1).sum(axis=0)[seen]
            among.flat[:: len(seen) + 1] += NOISE_SHARE * unit
            gain = with_levels @ np.linalg.inv((among + among.T) / 2)
            state += gain @ surprise
            spread -= gain @ with_levels.T
            if step % 8 == 0:  # Rounding would slowly make it lopsided.
                spread = (spread + spread.T) / 2
            expected[step] = state.reshape(parts, count).sum(axis=0)
    return expected


def _kicks(levels: Array, points_m: np.ndarray | None, kept: Array) -> tuple[Array, Array]:
    """The covariance of what each step adds to every part, and the shape of a wide change."""
    count = levels.shape[1]
    lag_max = -6 / math.log(kept[-2])
    levels = levels[-int(MEMORY_LAGS * lag_max) :]
    lags = [1 << n for n in range(int(math.log2(lag_max)) + 1) if 2 << n <= len(levels)]
    spacings = _spacings(levels, points_m)
    shapes = np.array([np.eye(count), *(np.exp(-spacings / reach) for reach in REACH_SPACINGS)])
    amounts = np.outer(0.01 * 0.4 ** np.arange(len(kept)), [1.0, 0.5, 0.5, 0.2])
    liveliness = np.ones(count)

    if len(levels) >= ROWS_MIN:
        squares, products = np.zeros((amounts.size,) * 2), np.zeros(amounts.size)
        own_sum, own_count = np.zeros(count), np.zeros(count)
        closeness = np.exp(-spacings / 2) + 2 * np.eye(count) + 0.02
        flat = shapes.reshape(len(shapes), -1)
        for lag in lags:
            moves = (levels[lag:] - levels[:-lag])[:: max(len(levels) // 1000, 1)]
            known = (~np.isnan(moves)).astype(float)
            # One leap, seen by whoever happened to be working, must not set the constants.
            leap = LEAP_MEDIANS * np.median(np.abs(moves[known > 0])) if known.any() else 0.0
            moves = np.nan_to_num(moves).clip(-leap or -np.inf, leap or np.inf)
            pairs, sums = known.T @ known, moves.T @ moves
            growth = 2 * (1 - kept**lag) / (1 - kept**2)
            weighted = flat * closeness.ravel() / lag
            squares += np.kron(np.outer(growth, growth), (weighted * pairs.ravel()) @ flat.T)
            products += np.kron(growth, weighted @ sums.ravel())
            own_sum += np.diag(sums) / (np.trace(sums) / max(np.trace(pairs), 1) + 1e-30)
            own_count += np.diag(pairs)
        fitted = _non_negative(squares, products).reshape(amounts.shape)
        if fitted.any():
            amounts = fitted + fitted.sum() / 300
        liveliness = ((own_sum + 20 * len(lags)) / (own_count + 20 * len(lags))) ** 0.25

    kicks = np.zeros((len(kept), count, len(kept), count))
    for part, amount in enumerate(amounts):
        kicks[part, :, part] = np.tensordot(amount, shapes, 1) * np.outer(liveliness, liveliness)
    return kicks.reshape(len(kept) * count, -1), shapes[-1]


def _spacings(levels: Array, points_m: np.ndarray | None) -> Array:
    """Distances over the usual one to a nearest neighbour. With no places, unlikeness serves."""
    if points_m is None:
        moves = np.nan_to_num(levels[3:] - levels[:-3])
        moves /= np.linalg.norm(moves, axis=0) + 1e-30
        distances = np.sqrt(np.maximum(2 - 2 * moves.T @ moves, 0)) * (1 - np.eye(moves.shape[1]))
    else:
        distances = np.abs(points_m[:, None] - points_m)
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    return np.asarray(distances / np.median(nearest))


def _non_negative(squares: Array, products: Array) -> Array:
    """Least squares with no amount below zero, by dropping the most negative until none is."""
    amounts, free = np.zeros(len(products)), np.flatnonzero(np.diag(squares))
    while len(free):
        system = squares[np.ix_(free, free)]
        solved = np.linalg.solve(system + 1e-6 * np.diag(np.diag(system)), products[free])
        if solved.min() >= 0:
            amounts[free] = solved
            break
        free = np.delete(free, np.argmin(solved * np.sqrt(np.diag(system))))
    return amounts
