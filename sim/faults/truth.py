"""What really happened in a run, which no node is told."""

from collections import Counter
from dataclasses import dataclass, field

from tocsin.runtime.messages import Episode, NodeId


@dataclass
class Truth:
    thief: NodeId | None = None
    stolen_s: float = 0.0
    sources: set[NodeId] = field(default_factory=set)  # They breathed smoke, or they lie.
    rolled_back: set[NodeId] = field(default_factory=set)
    # The operator's word.
    dismissed: set[Episode] = field(default_factory=set)
    burn_declared: bool = False
    revoked: set[NodeId] = field(default_factory=set)

    struck: Counter[str] = field(default_factory=Counter)
    timeline: list[tuple[float, str]] = field(default_factory=list)
