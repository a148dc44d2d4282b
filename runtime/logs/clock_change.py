"""The hour that a local clock shows twice, when summer time ends."""

from datetime import datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

DAY_S = 86_400


def unfold(times_s: NDArray[np.float64], zone: tzinfo) -> None:
    """Both were read as the first. Move the second on, in place, as the order of rows shows it."""

    def repeat_s(time_s: float) -> float:
        return datetime.fromtimestamp(time_s, zone).replace(fold=1).timestamp() - time_s

    def offset(day: float) -> object:
        return datetime.fromtimestamp(day * DAY_S, zone).utcoffset()

    if times_s[0] > times_s[-1]:
        times_s = times_s[::-1]
    days = times_s // DAY_S
    changing = [d for d in np.unique(days).tolist() if 0 < d < 1e5 and offset(d) != offset(d + 2)]
    near = np.flatnonzero(np.isin(days, changing))
    twice = near[np.array([repeat_s(time_s) > 0 for time_s in times_s[near].tolist()], bool)]
    for rows in np.split(twice, np.flatnonzero(np.diff(twice) > 1) + 1) if len(twice) else ():
        run_s = times_s[rows]
        if len(back := np.flatnonzero(np.diff(run_s) < 0)):
            times_s[rows[back[0] + 1 :]] += repeat_s(run_s[0])
        elif (run_s == run_s[0]).all() and len(rows) % 2 == 0:  # An hourly log.
            times_s[rows[len(rows) // 2 :]] += repeat_s(run_s[0])
