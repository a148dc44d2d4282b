"""Traffic as it happens: queues take room and spill back, and drivers decide at each junction."""

from collections import deque
from collections.abc import Callable

import numpy as np

from tocsin.agents.evacuation.roads import Array, Roads

STEP_S = 2.0
CAR_M = 7.5
VEHICLES_PER_LANE_S = 2000 / 3600
PATIENCE_S = 120.0  # Then a driver squeezes in, or short links would lock each other for ever.
ARRIVED, STRANDED = -1, -2

# From the vehicle, its junction and the time, to its next link, or ARRIVED, or STRANDED.
type Driver = Callable[[int, int, float], int]


class Queues:
    def __init__(self, roads: Roads, burns_s: Array, driver: Driver, count: int) -> None:
        self.now_s = 0.0
        self.out_s = np.full(count, np.inf)
        self.caught = np.zeros(count, bool)
        self.on_link: dict[
            int, deque[tuple[int, float]]
        ] = {}  # Vehicles, and when each is through.
        self._driver = driver
        self._head, self._travel_s = roads.head.tolist(), roads.travel_s.tolist()
        self._headway_s, self._burns_s = (1 / roads.vehicles_per_s).tolist(), burns_s.tolist()
        length_m = np.array([np.abs(np.diff(shape_m)).sum() for shape_m in roads.shapes_m])
        lanes = np.ceil(roads.vehicles_per_s / VEHICLES_PER_LANE_S)
        self._room = np.maximum(length_m * lanes / CAR_M, 2 * lanes).tolist()
        self._free_s = [0.0] * len(length_m)
        self._blocked_s: dict[int, float] = {}
        self._starting: dict[int, deque[int]] = {}

    @property
    def idle(self) -> bool:
        return not (self.on_link or self._starting)

    def start(self, vehicle: int, junction: int) -> None:
        self._starting.setdefault(junction, deque()).append(vehicle)

    def waiting(self) -> dict[int, int]:
        """By link, how many have reached its end and wait there."""
        late_s = self.now_s - 2 * STEP_S
        counts = {
            link: sum(due_s < late_s for _, due_s in cars) for link, cars in self.on_link.items()
        }
        return {link: count for link, count in counts.items() if count}

    def step(self) -> None:
        self.now_s = now_s = self.now_s + STEP_S
        for link, cars in list(self.on_link.items()):
            if self._burns_s[link] <= now_s:
                self.caught[[vehicle for vehicle, _ in cars]] = True
                cars.clear()
            while cars and (leaves_s := max(cars[0][1], self._free_s[link])) <= now_s:
                leaves_s = max(leaves_s, now_s - STEP_S)
                if not self._pass(cars[0][0], self._head[link], leaves_s):
                    break
                cars.popleft()
                self._free_s[link] = leaves_s + self._headway_s[link]
            if not cars:
                del self.on_link[link]
        for junction, driveway in list(self._starting.items()):
            while driveway and self._pass(driveway[0], junction, now_s):
                driveway.popleft()
            if not driveway:
                del self._starting[junction]

    def _pass(self, vehicle: int, junction: int, time_s: float) -> bool:
        link = self._driver(vehicle, junction, time_s)
        if link == ARRIVED:
            self.out_s[vehicle] = time_s
        elif link == STRANDED:
            self.caught[vehicle] = True
        else:
            full = len(self.on_link.get(link, ())) >= self._room[link]
            if full and time_s - self._blocked_s.setdefault(vehicle, time_s) < PATIENCE_S:
                return False
            self._blocked_s.pop(vehicle, None)
            self.on_link.setdefault(link, deque()).append((vehicle, time_s + self._travel_s[link]))
        return True
