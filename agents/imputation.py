"""Swaps readings with the neighbours, and fills this node's gaps from theirs."""

import math

from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent
from tocsin.models.imputation import NeighbourImputer
from tocsin.runtime import Heard, on
from tocsin.runtime.messages import Readings, Sample, by_quantity

SHARE_CALM_S = 780.0  # A little under the mesh's hello interval, so that the two share a frame.
SHARE_CHANGED_S = 300.0
CHANGE_UG_M3 = 20.0


class Imputation(StandardAgent):
    def start(self) -> None:
        self._channels = channels_of(self.node)
        self._imputer = NeighbourImputer()
        self._shared_s, self._shared_pm25 = -math.inf, 0.0

    @on
    def hear(self, heard: Heard[Readings]) -> None:
        here = self.settings.keys.member
        if heard.origin != here.id:
            distance_m = here.place.distance_m(heard.place)
            self._imputer.hear(heard.origin, distance_m, heard.sent_s, heard.message.by_quantity())

    @on
    def complete(self, sample: Sample) -> None:
        if sample.imputed:
            return
        now_s = self.now_s
        estimates = {}
        for channel in self._channels:
            if channel.name not in sample.values and channel.quantity:
                estimate = self._imputer.estimate(channel.quantity, now_s)
                if estimate is not None:
                    estimates[channel.name] = estimate
        if estimates:
            self.publish(Sample(estimates, imputed=True))
        if now_s - self._shared_s >= SHARE_CHANGED_S:
            self._offer(by_quantity(self._channels, sample.values), now_s)

    def _offer(self, measured: dict[str, float], now_s: float) -> None:
        """Only measurements are shared: an estimate passed on would come back as evidence."""
        pm25 = measured.get("pm25", self._shared_pm25)
        changed = abs(pm25 - self._shared_pm25) > max(CHANGE_UG_M3, self._shared_pm25 / 2)
        if measured and (changed or now_s - self._shared_s >= SHARE_CALM_S):
            self._shared_s, self._shared_pm25 = now_s, pm25
            self._imputer.calibrate(measured, now_s)
            self.share(Readings.of(measured))
