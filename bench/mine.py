"""Exact mining beside prefixspan and seq2pat, and precursors in real gauge and buoy data."""

import csv
import hashlib
import math
import multiprocessing
import os
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import numpy as np
from prefixspan import PrefixSpan
from sequential.seq2pat import Attribute, Seq2Pat

from bench.common import Figure, data_folder, publish
from tocsin.models.patterns.agreement import agree, foretold, summarise
from tocsin.models.patterns.events import Events
from tocsin.models.patterns.files import symbols_of
from tocsin.models.patterns.miner import mine
from tocsin.runtime.logs import by_site, read_log
from tocsin.runtime.logs.times import parse_time

DATA = data_folder()
GAP_S = 86_400.0
SHUFFLES = 100
FROM_S, LATER_S, UNTIL_S = (parse_time(f"{year}-01-01") for year in (2001, 2007, 2010))

type Stream = list[tuple[float, str]]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """With the CPU of child processes, in which seq2pat mines."""
    began_s = sum(os.times()[2:4]) + time.process_time()
    return work(), sum(os.times()[2:4]) + time.process_time() - began_s


def speed_figures() -> list[Figure]:
    multiprocessing.set_start_method("fork")  # A fork server's children would go uncounted.
    matched, rows = (
        0,
        list(csv.DictReader((DATA / "patterns/expected.csv").read_text().splitlines())),
    )
    ratios: dict[str, list[float]] = {"prefixspan": [], "seq2pat": []}
    for row in rows:
        words = [
            line.split()
            for line in (DATA / f"patterns/{row['dataset']}.txt").read_text().splitlines()
        ]
        numbers, least = [list(map(int, line)) for line in words], int(row["min_count"])
        gap = float(row["max_gap"] or math.inf)

        # All three start from lists in memory.
        def ours(words: Any = words, least: int = least, gap: float = gap) -> Any:
            events = Events.of_sequences(words)
            return events, mine(events, least, gap)

        def seq2pat(numbers: Any = numbers, least: int = least, gap: float = gap) -> Any:
            miner = Seq2Pat(numbers, max_span=None)
            if gap < math.inf:
                miner.add_constraint(
                    Attribute([list(range(len(n))) for n in numbers]).gap() <= int(gap)
                )
            return miner.get_patterns(least)

        (events, mined), ours_s = timed(ours)
        found = zip(mined.items, mined.support, strict=True)
        lines = [f"{' '.join(events.names[i] for i in p)}:{n}\n" for p, n in found if len(p) > 1]
        matched += (
            hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()[:16] == row["sha256_16"]
        )
        peers = {
            "prefixspan": lambda n=numbers, m=least: PrefixSpan(n).frequent(m),
            "seq2pat": seq2pat,
        }
        for name, peer in peers.items():
            if row[f"cpu_s_{name}"][:1].isdigit():  # The cases that it is known to finish.
                ratios[name].append(timed(peer)[1] / ours_s)
    return [
        Figure("digests_matched", matched, "real data", at_least=len(rows)),
        Figure(
            "speed_vs_prefixspan", geometric_mean(ratios["prefixspan"]), "real data", at_least=25
        ),
        Figure("speed_vs_seq2pat", geometric_mean(ratios["seq2pat"]), "real data", at_least=10),
    ]


def site_events(folder: str) -> Stream:
    logs = by_site(map(read_log, sorted((DATA / "detect" / folder).iterdir())))
    return [event for log in logs for event in symbols_of(log) if FROM_S <= event[0] < UNTIL_S]


def agreed_by(streams: list[Stream]) -> Any:
    earlier = ([event for event in stream if event[0] < LATER_S] for stream in streams)
    return agree({node: summarise(events, GAP_S, 3) for node, events in enumerate(earlier)}, GAP_S)


def precursor_figures() -> list[Figure]:
    """Two gauges each hear the buoy. They mine 2001 to 2006, and are tested on the years after."""
    buoy = site_events("ndbc")
    streams = [
        sorted(buoy + site_events(f"coops/{gauge}")) for gauge in ("grand_isle", "fort_myers")
    ]
    precursors = agreed_by(streams)
    print(*precursors, sep="\n")

    leads_h, watched_s = [], 0.0
    for stream in streams:
        watch_from_s = watch_until_s = -math.inf
        for at, (time_s, symbol) in enumerate(stream):
            if time_s >= LATER_S and symbol == "water rises":
                leads_h.append((time_s - watch_from_s) / 3600 if time_s <= watch_until_s else 0.0)
            if time_s >= LATER_S and foretold(precursors, stream[: at + 1], GAP_S):
                watch_from_s = time_s if time_s > watch_until_s else watch_from_s
                watched_s += time_s + GAP_S - max(time_s, watch_until_s)
                watch_until_s = time_s + GAP_S

    random = np.random.default_rng(0)

    def shuffled(stream: Stream) -> Stream:
        return [(random.uniform(FROM_S, UNTIL_S), symbol) for _, symbol in stream]

    by_luck = sum(bool(agreed_by(list(map(shuffled, streams)))) for _ in range(SHUFFLES))
    foreseen = [lead_h for lead_h in leads_h if lead_h]
    return [
        Figure("agreed_precursors", len(precursors), "real data", at_least=1),
        Figure("later_rises_foreseen", len(foreseen) / len(leads_h), "real data"),
        Figure("share_of_time_watched", watched_s / 2 / (UNTIL_S - LATER_S), "real data"),
        Figure("median_lead_h", float(np.median(foreseen)), "real data"),
        Figure("shuffles_with_a_precursor", by_luck, "real data", at_most=0),
    ]


if __name__ == "__main__":
    publish([*speed_figures(), *precursor_figures()])
