"""Notes events, mines them, agrees on precursors with other nodes, and acts when one happens."""

import math
from collections import deque
from functools import partial

from tocsin.agents.sensing import channels_of
from tocsin.models.encoder import load_encoder
from tocsin.models.patterns.agreement import VERDICT_SYMBOLS, VOCABULARY, agree, foretold, summarise
from tocsin.models.patterns.shapes import Shapes
from tocsin.models.patterns.symbols import Symbolizer
from tocsin.runtime import Agent, Heard, Section, on
from tocsin.runtime.errors import InputError
from tocsin.runtime.messages import (
    UNITS,
    Mode,
    NodeId,
    Posture,
    PowerPlan,
    Readings,
    Revoked,
    Sample,
    Verdict,
    by_quantity,
)
from tocsin.runtime.messages.learning import (
    AgreedPattern,
    AgreedPatterns,
    Attention,
    PatternSummary,
)
from tocsin.runtime.settings import Count, Positive

EVENTS_KEPT = 3000
CHARGE_MIN = 0.1
MINING_S = 0.5  # On a Pi Zero 2 W: an assumption.
PRECURSOR_ATTENTION = 0.7
SAME_VERDICT_S = 3600.0  # A verdict is repeated with each new witness; that is one event.


class PatternSettings(Section, frozen=True):
    max_gap_s: Positive = 1800.0  # Nodes agree only with others that have the same.
    min_count: Count = 3
    mine_every_s: Positive = 6 * 3600.0


class PatternMiner(Agent):
    settings: PatternSettings

    def start(self) -> None:
        stored = self.node.store.get("pattern_events", list[tuple[float, str]])
        self._events = deque(stored or (), EVENTS_KEPT)
        self._unsaved = False
        self._channels = channels_of(self.node)
        self._symbolizer, self._shapes = Symbolizer(), Shapes(load_encoder())
        self._vocabulary = [*VOCABULARY, *(n for q in UNITS for n in self._shapes.names(q))]
        self._lenders: dict[str, tuple[NodeId, float]] = {}
        self._summaries: dict[NodeId, Heard[PatternSummary]] = {}
        self._agreed: tuple[AgreedPattern, ...] = ()
        self._relax = self.timer(partial(self.publish, Attention("precursor", 0.0)))
        # Kept on disk, so that a node which halts between samples still gets its turn.
        self._mined_s = self.node.store.get("pattern_mined", float) or self.now_s
        self._unsaved = stored is None

    def save(self) -> None:
        if self._unsaved:
            self.node.store.put("pattern_events", list(self._events))
            self.node.store.put("pattern_mined", self._mined_s)
            self._unsaved = False

    @on
    def read(self, sample: Sample) -> None:
        if sample.imputed:
            return
        values = by_quantity(self._channels, sample.values)
        self._note(self._symbolizer.step(self.now_s, values) + self._shapes.step(values))
        if self.now_s - self._mined_s >= self.settings.mine_every_s and self._can_afford_mining():
            self._mined_s, self._unsaved = self.now_s, True
            self.spawn(self._mine())

    @on
    def borrow(self, heard: Heard[Readings]) -> None:
        """What this node cannot measure it takes from one neighbour, as a gauge from a buoy."""
        own = {channel.quantity for channel in self._channels}
        for quantity, value in heard.message.by_quantity().items():
            lender, until_s = self._lenders.get(quantity, (heard.origin, 0.0))
            if quantity not in own and (lender == heard.origin or until_s < self.now_s):
                self._lenders[quantity] = (heard.origin, heard.expires_s + 86_400)
                self._note(self._symbolizer.step(self.now_s, {quantity: value}))

    @on
    def note_verdict(self, verdict: Verdict) -> None:
        symbol = VERDICT_SYMBOLS.get((verdict.hazard, verdict.level))
        last_s = max((t for t, name in self._events if name == symbol), default=-math.inf)
        if symbol and self.now_s - last_s > SAME_VERDICT_S:
            self._note([symbol])

    @on
    def hear(self, heard: Heard[PatternSummary]) -> None:
        self._summaries[heard.origin] = heard
        self._adopt()

    @on
    def forget(self, revoked: Revoked) -> None:
        self._summaries = {n: h for n, h in self._summaries.items() if n not in revoked.ids}
        self._adopt()

    def _adopt(self) -> None:
        live = {n: h.message for n, h in self._summaries.items() if self.now_s < h.expires_s}
        agreed = agree(live, self.settings.max_gap_s, self._vocabulary)
        if agreed != self._agreed:
            self._agreed = agreed
            self.publish(AgreedPatterns(agreed))

    def _note(self, symbols: list[str]) -> None:
        for symbol in symbols:
            self._events.append((self.now_s, symbol))
            self._unsaved = True
            if foretold(self._agreed, self._events, self.settings.max_gap_s):
                self.publish(Attention("precursor", PRECURSOR_ATTENTION))
                self._relax.set(self.now_s + self.settings.max_gap_s)

    def _can_afford_mining(self) -> bool:
        plan: PowerPlan = self.node.bus.latest(PowerPlan) or PowerPlan()
        charged = plan.mode is Mode.NORMAL if plan.charge is None else plan.charge > CHARGE_MIN
        return charged and plan.posture is not Posture.CRISIS

    async def _mine(self) -> None:
        work = partial(
            summarise, list(self._events), self.settings.max_gap_s, self.settings.min_count
        )
        try:
            summary = await self.node.platform.offload(work, MINING_S)
        except InputError:  # A flapping sensor made too many events. They will age out.
            return
        self._adopt()
        shared_s, codes = self.node.store.get(
            "pattern_shared", tuple[float, list[tuple[int, ...]]]
        ) or (0.0, [])
        found = sorted(tally.codes for tally in summary.tallies)
        # New counts alone are not worth a flood until the old summary is half spent.
        if found != codes or (found and self.now_s - shared_s > PatternSummary.lifetime_s / 2):
            self.node.store.put("pattern_shared", (self.now_s, found))
            self.share(summary)
