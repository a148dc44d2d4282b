"""What an agent has heard, kept by the ledger's rules, so that all nodes keep the same."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Any

from tocsin.comms.kinds import kind_of
from tocsin.comms.roster import Role
from tocsin.runtime.messages import Heard, NodeId, Shared

type ByKey = dict[int, tuple[Heard[Any], float]]  # With when to forget each.


def standing_orders[S: Shared](heards: Iterable[Heard[S]]) -> list[Heard[S]]:
    """Of one kind: for each key the last word of any operator, so that one can undo another's."""
    orders = (heard for heard in heards if heard.role == Role.OPERATOR)
    return list({h.key: h for h in sorted(orders, key=lambda h: (h.version, h.origin))}.values())


class Held:
    def __init__(self) -> None:
        self._kinds = defaultdict[type[Shared], dict[NodeId, ByKey]](dict)

    def add(self, heard: Heard[Shared], now_s: float) -> None:
        kind = type(heard.message)
        own = self._kinds[kind].setdefault(heard.origin, {})
        own[heard.key] = heard, max(heard.expires_s, now_s) + kind.recalled_s
        if len(own) > kind_of(kind).records_max:
            held = (heard for heard, _ in own.values())
            del own[min(held, key=lambda h: (h.sent_s > -math.inf, h.version, h.key)).key]

    def of[S: Shared](self, kind: type[S]) -> list[Heard[S]]:
        return [heard for own in self._kinds[kind].values() for heard, _ in own.values()]

    def forget(self, origins: Set[NodeId]) -> None:
        for by_origin in self._kinds.values():
            for origin in origins & by_origin.keys():
                del by_origin[origin]

    def expire(self, now_s: float) -> None:
        for own in self._all():
            for key in [key for key, (_, forget_s) in own.items() if forget_s <= now_s]:
                del own[key]

    def moments_s(self) -> Iterator[float]:
        """When each expires, and when it is forgotten."""
        for own in self._all():
            for heard, forget_s in own.values():
                yield from (heard.expires_s, forget_s)

    def _all(self) -> Iterator[ByKey]:
        return (own for by_origin in self._kinds.values() for own in by_origin.values())
