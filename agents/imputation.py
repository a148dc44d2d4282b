"""Swaps readings with the neighbours, and fills this node's gaps, and theirs, from them all."""

import math
from collections.abc import Hashable
from functools import partial

import numpy as np

from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent
from tocsin.comms.roster import Role
from tocsin.models.imputation.drift import DAYS_KEPT, daily_offset, drift_today
from tocsin.models.imputation.field import LOG_FLOORS, Field
from tocsin.models.imputation.history import STEP_S, STEPS, History
from tocsin.power.sampling import STRETCH
from tocsin.runtime import Heard, on
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import (
    Hazard,
    Hazards,
    NodeId,
    PowerPlan,
    Readings,
    Sample,
    by_quantity,
)
from tocsin.runtime.messages.learning import Drift, Estimate, Forecast

SHARE_CALM_S = 780.0  # A little under the mesh's hello interval, so that the two share a frame.
SHARE_CHANGED_S = 300.0
CHANGE_UG_M3 = 20.0
ESTIMATE_CALM_S = 3600.0
ESTIMATE_CHANGED_S = 120.0
ESTIMATE_S = 0.3  # On a Pi Zero 2 W: an assumption.
SILENT_STEPS = round(Readings.lifetime_s / STEP_S)
DAY_S = 86_400.0
NOT_SPATIAL = frozenset({"wind_direction", "acceleration", "vehicle_count", "predicted_tide"})
FORECAST = "forecast"  # The node's own, which the imputer weighs like one more neighbour.

# By quantity: each day's, and the drift so far.
type Offsets = dict[str, tuple[list[float], float]]


class Imputation(StandardAgent):
    def start(self) -> None:
        self._member = self.settings.keys.member
        self._channels = channels_of(self.node)
        quantities = dict.fromkeys(channel.quantity for channel in self._channels)
        self._histories = {q: History() for q in quantities if q and q not in NOT_SPATIAL}
        self._wind = History()
        for history in (*self._histories.values(), self._wind):
            history.note(self._member.id, self._member.place, math.nan, self.now_s)
        self._day, self._offsets = self.node.store.get("drift", tuple[int, Offsets]) or (0, {})
        self._fires: list[Place] = []
        self._shared_s, self._shared_pm25 = -math.inf, 0.0
        self._heard_pm25: dict[NodeId, float] = {}
        self._own_estimates: dict[str, float] = {}
        self._estimated_s = dict.fromkeys(self._histories, -math.inf)
        self._smoke_changed = False

    @on
    def hear(self, heard: Heard[Readings]) -> None:
        if heard.origin == self._member.id or heard.role != Role.NODE:  # A drone is elsewhere.
            return
        now_s, values = self.now_s, heard.message.by_quantity()
        for quantity, value in values.items():
            if history := self._histories.get(quantity):
                history.note(heard.origin, heard.place, value, now_s)
        if "wind_direction" in values:
            self._note_wind(values["wind_direction"], heard.expires_s - now_s)
        if (pm25 := values.get("pm25")) is not None:
            self._smoke_changed |= _differs(pm25, self._heard_pm25.get(heard.origin, math.inf))
            self._heard_pm25[heard.origin] = pm25

    @on
    def follow_hazards(self, hazards: Hazards) -> None:
        fires = (v for v in hazards.verdicts if v.hazard is Hazard.WILDFIRE)
        self._fires = [fire.place for fire in fires if fire.level.raised]

    @on
    def follow_forecast(self, forecast: Forecast) -> None:
        if history := self._histories.get("pm25"):
            place, pm25 = self._member.place, forecast.pm25
            self.after(
                forecast.due_s - self.now_s,
                lambda: history.note(FORECAST, place, pm25, self.now_s, 3600),
            )

    @on
    def complete(self, sample: Sample) -> None:
        if sample.imputed:
            return
        now_s, measured = self.now_s, by_quantity(self._channels, sample.values)
        for quantity, history in self._histories.items():
            if quantity in measured:
                history.note(self._member.id, self._member.place, measured[quantity], now_s)
                self._own_estimates.pop(quantity, None)
            if quantity not in measured or (self._fires and quantity == "pm25"):
                self._estimate_if_due(quantity, quantity not in measured)
        if "wind_direction" in measured:
            self._note_wind(measured["wind_direction"], STEP_S)
        if self._own_estimates:
            estimates = self._own_estimates
            gaps = {
                c.name: estimates[c.quantity] for c in self._channels if c.quantity in estimates
            }
            self.publish(Sample(gaps, imputed=True))
        if now_s - self._shared_s >= SHARE_CHANGED_S:
            self._offer(measured, now_s)
        if now_s // DAY_S > self._day:
            self._track_drift(now_s)

    def _note_wind(self, from_deg: float, holds_s: float) -> None:
        self._wind.note(self._member.id, self._member.place, from_deg, self.now_s, holds_s)

    def _estimate_if_due(self, quantity: str, own_gap: bool) -> None:
        plan: PowerPlan = self.node.bus.latest(PowerPlan) or PowerPlan()
        changed = own_gap and quantity == "pm25" and self._smoke_changed
        pause_s = ESTIMATE_CHANGED_S if changed else ESTIMATE_CALM_S if own_gap else 2 * STEP_S
        if self.now_s - self._estimated_s[quantity] < pause_s * STRETCH[plan.mode]:
            return
        self._estimated_s[quantity] = self.now_s
        self._smoke_changed &= not changed
        history = self._histories[quantity]
        field = history.field(quantity, self.now_s, self._fires, self._wind.table(self.now_s)[:, 0])
        if own_gap:
            field.values[-1, 0] = np.nan  # It may have died within this step.
        silent = np.isfinite(field.values[-SILENT_STEPS:]).sum(axis=0) == 0
        silent[0] = own_gap
        if silent.any() and not silent.all():  # With nobody to go by, a gap stays a gap.
            wanted = {i: node for i, node in enumerate(history.places) if silent[i]}
            self.spawn(self._estimate(quantity, field, wanted))
        else:
            self._own_estimates.pop(quantity, None)

    async def _estimate(self, quantity: str, field: Field, wanted: dict[int, Hashable]) -> None:
        from tocsin.models.imputation.fill import impute_latest  # Most nodes never have a gap.

        filled = await self.node.platform.offload(partial(impute_latest, field), ESTIMATE_S)
        rows = np.column_stack([filled.values, filled.lower, filled.upper]).tolist()
        for column, source in wanted.items():
            if isinstance(source, int) and math.isfinite(rows[column][0]):
                self.publish(Estimate(source, quantity, *rows[column]))
                if source == self._member.id:
                    self._own_estimates[quantity] = rows[column][0]

    def _offer(self, measured: dict[str, float], now_s: float) -> None:
        """Only measurements are shared: an estimate passed on would come back as evidence."""
        pm25 = measured.get("pm25", self._shared_pm25)
        if measured and (
            _differs(pm25, self._shared_pm25) or now_s - self._shared_s >= SHARE_CALM_S
        ):
            self._shared_s, self._shared_pm25 = now_s, pm25
            drifts = {quantity: drift for quantity, (_, drift) in self._offsets.items()}
            self.share(
                Readings.of({q: value - drifts.get(q, 0.0) for q, value in measured.items()})
            )

    def _track_drift(self, now_s: float) -> None:
        self._day = int(now_s // DAY_S)
        for quantity, history in self._histories.items():
            day = history.table(now_s)[
                STEPS // 2 :, [source != FORECAST for source in history.places]
            ]
            offsets, drift = self._offsets.get(quantity, ([], 0.0))
            offsets = [*offsets, daily_offset(day[:, 0], day[:, 1:], quantity in LOG_FLOORS)][
                -DAYS_KEPT:
            ]
            drift = drift_today(np.array(offsets), drift)
            self._offsets[quantity] = (offsets, drift)
            if drift:
                self.publish(Drift(quantity, drift))
        self.node.store.put("drift", (self._day, self._offsets))


def _differs(pm25: float, before: float) -> bool:
    return abs(pm25 - before) >= max(CHANGE_UG_M3, before / 2)
