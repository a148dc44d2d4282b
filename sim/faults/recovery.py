"""What must come true once the network has healed."""

from collections.abc import Iterator

from tocsin.comms.kinds import REPORT
from tocsin.runtime.messages import Episode, Report
from tocsin.sim.faults.audit import Audit, Check
from tocsin.sim.harness import Probe, Testbed

LAPSING_S = 120.0  # Repair leaves alone what is about to expire.


class Recovery:
    """Make it at the moment of healing."""

    def __init__(self, bed: Testbed, audit: Audit) -> None:
        self._bed, self._audit = bed, audit
        self._groups = [group for group in self._connected() if len(group) > 1]
        self._stored = {probe.id: _reports_held(probe) for probe in bed}

    def unmet(self) -> dict[Check, str]:
        found: dict[Check, str] = {}
        for group in self._groups:
            held = {probe: _reports_held(probe) for probe in group}
            found |= self._disagreements(group)
            found |= self._losses(held)
            found |= self._silences(held)
        return found

    def outliving(self) -> bool:
        """Whether a node counts an expired report: it got a replay as news, or lost time."""
        oldest_s = self._bed.network.now_s - Report.lifetime_s
        held = (_reports_held(probe).items() for group in self._groups for probe in group)
        return any(self._made_s(episode, v) < oldest_s for each in held for episode, v in each)

    def _made_s(self, episode: Episode, version: int) -> float:
        """A report that its origin signed again, after a rollback, may be unheard so far."""
        return self._audit.made_s.get((*episode, version), self._bed.network.now_s)

    def _disagreements(self, group: list[Probe]) -> Iterator[tuple[Check, str]]:
        first, *others = [(probe.station.name, _beliefs(probe)) for probe in group]
        for name, beliefs in others:
            if beliefs != first[1]:
                yield Check.DISAGREEMENT, f"{first[0]} holds {first[1]}, and {name} {beliefs}"

    def _losses(self, held: dict[Probe, dict[Episode, int]]) -> Iterator[tuple[Check, str]]:
        """A live report that any survivor held reaches all, unless a later one replaces it."""
        oldest_s = self._bed.network.now_s - Report.lifetime_s + LAPSING_S
        stored = {each for probe in held for each in self._stored[probe.id].items()}
        for (origin, key), version in sorted(stored):
            made_s = self._made_s((origin, key), version)
            if origin == self._audit.truth.thief or made_s <= oldest_s:
                continue
            for probe, versions in held.items():
                later = sum(o == origin and v > version for (o, _), v in versions.items())
                if versions.get((origin, key), 0) < version and later < REPORT.records_max:
                    yield (
                        Check.LOST_ALERT,
                        f"{probe.station.name} lacks report {origin, key, version}",
                    )

    def _silences(self, held: dict[Probe, dict[Episode, int]]) -> Iterator[tuple[Check, str]]:
        """A node that was rolled back stands in smoke, so all must hold its latest word on it."""
        for witness in (probe for probe in held if probe.id in self._audit.truth.rolled_back):
            own = {e: version for e, version in held[witness].items() if e[0] == witness.id}
            for probe, versions in held.items():
                if not own or not own.items() <= versions.items():
                    yield Check.MUTED, f"{probe.station.name} has not heard {witness.station.name}"

    def _connected(self) -> Iterator[list[Probe]]:
        """Groups of survivors, joined by links that work both ways."""
        links = set(self._bed.network.channel.links)
        links &= {(receiver, sender) for sender, receiver in links}
        left = list(filter(self._audit.survives, self._bed))
        while left:
            group = [left.pop(0)]
            for member in group:  # It grows as it is walked.
                group += [p for p in left if (member.station.index, p.station.index) in links]
                left = [p for p in left if p not in group]
            yield group


def _reports_held(probe: Probe) -> dict[Episode, int]:
    """The version of each that the node takes to be live."""
    node = probe.station.node
    heards = node.bus.recall(Report) if node else []
    return {(h.origin, h.key): h.version for h in heards if node and node.now_s < h.expires_s}


def _beliefs(probe: Probe) -> list[str]:
    """A node that never held a report while it lived is not sent it, so the past may differ."""
    live = _reports_held(probe).keys()
    current = (verdict for verdict in probe.hazards if live & set(verdict.episodes))
    return sorted(f"{v.hazard} {v.level} by {v.witnesses} {v.answered_by}".strip() for v in current)
