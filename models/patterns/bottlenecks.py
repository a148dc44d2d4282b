"""What comes before a queue on one piece of road. That is the road's own, so none need agree."""

from collections.abc import Iterable, Sequence

from tocsin.models.patterns.agreement import LENGTH_MAX, foretold
from tocsin.models.patterns.events import Events
from tocsin.models.patterns.miner import mine
from tocsin.models.patterns.ranking import rank
from tocsin.models.patterns.symbols import TRAFFIC_CUES
from tocsin.runtime.messages import NodeId
from tocsin.runtime.messages.learning import AgreedPattern

GAP_S = 900.0
COUNT_MIN = 3
DELAYS_S = {cue.name: cue.threshold for cue in TRAFFIC_CUES if cue.critical}


def mine_bottlenecks(events: Iterable[tuple[float, str]], node: NodeId) -> list[AgreedPattern]:
    """The patterns that end in a queue beyond chance, the costliest first."""
    stream = Events.of_stream(events)
    found = [
        AgreedPattern(pattern.items, pattern.support, pattern.tries, (node,))
        for pattern in rank(stream, mine(stream, COUNT_MIN, GAP_S, LENGTH_MAX), GAP_S)
        if pattern.significant and pattern.items[-1] in DELAYS_S
    ]
    return sorted(found, key=_delay_s, reverse=True)


def foretold_delay_s(
    bottlenecks: Sequence[AgreedPattern], recent: Sequence[tuple[float, str]]
) -> float:
    """What to expect, if the newest event completes the lead-up to a queue."""
    pattern = foretold(bottlenecks, recent, GAP_S)
    return _delay_s(pattern) if pattern else 0.0


def _delay_s(pattern: AgreedPattern) -> float:
    return DELAYS_S[pattern.items[-1]] * pattern.support / pattern.tries
