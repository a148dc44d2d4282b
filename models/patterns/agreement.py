"""Which precursors the network adopts, and noticing one as it happens.

As with hazards, agreement is corroboration: a pure function of the summaries held.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from tocsin.models.patterns.events import Events
from tocsin.models.patterns.miner import mine
from tocsin.models.patterns.ranking import rank
from tocsin.models.patterns.symbols import CUES
from tocsin.runtime.messages import Hazard, Level, NodeId
from tocsin.runtime.messages.learning import AgreedPattern, PatternSummary, Tally

LENGTH_MAX = 3
TALLIES_MAX = 6  # What one radio frame holds.
AGREED_MAX = 16
WITNESSES_MIN = 2
COUNT_MAX = 0xFFFF

VERDICT_SYMBOLS = {
    (hazard, level): f"{hazard} is {level}"
    for hazard in Hazard
    for level in (Level.SUSPECTED, Level.CONFIRMED)
}
CRITICAL = frozenset({*(cue.name for cue in CUES if cue.critical), *VERDICT_SYMBOLS.values()})
VOCABULARY = (*(cue.name for cue in CUES), *VERDICT_SYMBOLS.values())


def code_of(symbol: str) -> int:
    return zlib.crc32(symbol.encode()) & 0xFFFF


def summarise(events: Iterable[tuple[float, str]], gap_s: float, min_count: int) -> PatternSummary:
    """The patterns in one node's events that foretell something critical, beyond chance."""
    stream = Events.of_stream(events)
    patterns = rank(stream, mine(stream, min_count, gap_s, LENGTH_MAX), gap_s)
    critical = [
        pattern
        for pattern in patterns
        if pattern.significant and pattern.items[-1] in CRITICAL
        if CRITICAL.isdisjoint(pattern.items[:-1])
    ]
    # Short ones first: they warn soonest, and other nodes are likeliest to find them too.
    critical.sort(key=lambda pattern: len(pattern.items))
    tallies = (
        Tally(tuple(map(code_of, p.items)), min(p.support, COUNT_MAX), min(p.tries, COUNT_MAX))
        for p in critical[:TALLIES_MAX]
    )
    return PatternSummary(round(gap_s), tuple(tallies))


def agree(
    summaries: Mapping[NodeId, PatternSummary],
    gap_s: float,
    vocabulary: Collection[str] = VOCABULARY,
) -> tuple[AgreedPattern, ...]:
    """What two or more nodes found. Symbols of another encoder, or another gap, do not compare."""
    names = {code_of(symbol): symbol for symbol in vocabulary}
    found: defaultdict[tuple[int, ...], dict[NodeId, Tally]] = defaultdict(dict)
    for origin, summary in summaries.items():
        for tally in summary.tallies if summary.gap_s == round(gap_s) else ():
            if 2 <= len(tally.codes) <= LENGTH_MAX and all(code in names for code in tally.codes):
                found[tally.codes][origin] = tally
    agreed = [
        AgreedPattern(
            items=tuple(names[code] for code in codes),
            support=sum(tally.support for tally in tallies.values()),
            tries=sum(tally.tries for tally in tallies.values()),
            witnesses=tuple(sorted(tallies)),
        )
        for codes, tallies in found.items()
        if len(tallies) >= WITNESSES_MIN
    ]
    return tuple(sorted(agreed, key=lambda p: (-len(p.witnesses), p.items))[:AGREED_MAX])


def foretold(
    precursors: Sequence[AgreedPattern], recent: Sequence[tuple[float, str]], gap_s: float
) -> AgreedPattern | None:
    """The first precursor whose lead-up the newest of `recent` events completes."""

    def leads_up(items: tuple[str, ...], before_s: float) -> bool:
        for time_s, symbol in reversed(recent) if items else ():
            if before_s - time_s > gap_s:
                return False
            if symbol == items[-1] and time_s < before_s and leads_up(items[:-1], time_s):
                return True
        return not items

    now_s, newest = recent[-1]
    return next(
        (p for p in precursors if p.items[-2] == newest and leads_up(p.items[:-2], now_s)), None
    )
