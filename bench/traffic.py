"""What roadside counters would see of an evacuation, in the traffic model with spillback."""

from typing import NamedTuple

import numpy as np

from tocsin.agents.evacuation.queues import ARRIVED, STEP_S, Queues
from tocsin.agents.evacuation.roads import Array, Indexes
from tocsin.agents.evacuation.town import Town

MINUTES = 150
RUSH_SHARE = 0.25  # Of capacity: an assumption.
SEGMENT_MIN_S = 10.0


class Counted(NamedTuple):
    """By minute and segment."""

    entered: Array
    left: Array
    delay_s: Array  # The truth, for the cars that entered in that minute. NaN with none.


def busiest_links(town: Town, count: int) -> Indexes:
    roads, load = town.roads, np.zeros(len(town.roads.tail))
    tree = roads.quickest(roads.travel_s, town.destination_at.tolist())
    for junction, vehicles in zip(town.origin_at, town.vehicles, strict=True):
        load[list(tree.links_from(junction))] += vehicles * (junction >= 0)
    return np.argsort(-load / roads.vehicles_per_s * (roads.travel_s >= SEGMENT_MIN_S))[:count]


def daily(vehicles_per_s: float, minutes: int, random: np.random.Generator) -> Array:
    """Ordinary days from midnight on, with two rush hours each."""
    hours = np.arange(minutes) / 60 % 24
    share = 0.02 + RUSH_SHARE * sum(np.exp(-(((hours - at) / 2) ** 2)) for at in (8, 17))
    return np.asarray(random.poisson(60 * vehicles_per_s * share), float)


def drive(town: Town, links: Indexes, seed: int) -> Counted:
    """Some or all of the town leaves for the nearest exit, at a pace that the seed chooses."""
    roads, random = town.roads, np.random.default_rng(seed)
    onward = roads.quickest(roads.travel_s, town.destination_at.tolist()).link
    homes = np.repeat(town.origin_at, town.vehicles)
    homes = homes[(homes >= 0) & (random.random(len(homes)) < random.uniform(0.3, 1))]
    leaves_s = random.rayleigh(random.uniform(600, 2400), len(homes))
    queues = Queues(
        roads,
        np.full(len(roads.tail), np.inf),
        lambda vehicle, junction, time_s: max(onward[junction], ARRIVED),
        len(homes),
    )
    entered, left, through, delay_s = np.zeros((4, MINUTES, len(links)))
    inside: list[dict[int, float]] = [{} for _ in links]
    leaving = np.argsort(-leaves_s).tolist()
    while (minute := int(queues.now_s // 60)) < MINUTES:
        for _ in range(3):
            while leaving and leaves_s[leaving[-1]] <= queues.now_s:
                queues.start(leaving[-1], int(homes[leaving.pop()]))
            queues.step()
        for place, link in enumerate(links.tolist()):
            before = inside[place]
            inside[place] = now = {
                car: due_s - roads.travel_s[link] for car, due_s in queues.on_link.get(link, ())
            }
            entered[minute, place] += len(now.keys() - before.keys())
            for car in before.keys() - now.keys():
                left[minute, place] += 1
                taken_s, began = queues.now_s - 1.5 * STEP_S - before[car], int(before[car] // 60)
                through[began, place] += 1
                delay_s[began, place] += taken_s - roads.travel_s[link]
    return Counted(entered, left, np.maximum(delay_s, 0) / np.where(through, through, np.nan))
