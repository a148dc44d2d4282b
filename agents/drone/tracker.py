"""Keeps the autopilot connected, and tells the mesh where the vehicle is and what it smells."""

import asyncio
import math

from tocsin.agents.drone.autopilot import Autopilot
from tocsin.agents.sensing import channels_of
from tocsin.agents.standard import StandardAgent, describe
from tocsin.comms.roster import Role
from tocsin.runtime import on
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import NodeId, Sample, by_quantity
from tocsin.runtime.messages.flight import DronePosition, Hail, Observation, Telemetry
from tocsin.runtime.messages.learning import Attention, Feedback

RETRY_S = 2.0
HAIL_S = 45.0  # Less than it takes to cross a node's range.
SHARE_FLYING_S = 180.0  # Every node relays these.
SHARE_PARKED_S = 0.75 * DronePosition.lifetime_s
BESIDE_M = 150.0
FEEDBACK_AGAIN_S = 3600.0  # A node keeps one label an hour.


class Tracker(StandardAgent):
    def start(self) -> None:
        self._channels = channels_of(self.node)
        self._flying = False
        self._shared_s = self._hailed_s = -math.inf
        self._fed_s: dict[NodeId, float] = {}
        self.spawn(self._stay_connected())

    @on
    def share_position(self, telemetry: Telemetry) -> None:
        if telemetry.airborne != self._flying:
            self._flying, self._shared_s = telemetry.airborne, -math.inf
            self.publish(Attention("flight", float(self._flying)))
        due_s = self._shared_s + (SHARE_FLYING_S if self._flying else SHARE_PARKED_S)
        if telemetry.place and self.now_s >= due_s:
            self._shared_s, battery = self.now_s, telemetry.battery
            percent = None if battery is None else round(100 * battery)
            height_m = round(telemetry.height_m)
            self.share(DronePosition(telemetry.place, height_m, percent, self._flying))
        elif self._flying and self.now_s >= max(self._shared_s, self._hailed_s) + HAIL_S:
            self._hailed_s = self.now_s
            self.share(Hail())

    @on
    def feed_back(self, sample: Sample) -> None:
        """A second sensor's reading beside a node is a label for that node's forecast."""
        pm25 = by_quantity(self._channels, sample.values).get("pm25")
        if pm25 is None or sample.imputed or not self._flying or not (here := self.whereabouts):
            return
        for node_id in self._nodes_beside(here):
            if self.now_s >= self._fed_s.get(node_id, -math.inf) + FEEDBACK_AGAIN_S:
                self._fed_s[node_id] = self.now_s
                self.share(Feedback(node_id, round(pm25, 1)), node_id)

    def _nodes_beside(self, here: Place) -> list[NodeId]:
        fixed = (m for m in self.settings.keys.roster.values() if m.role is Role.NODE)
        return [member.id for member in fixed if member.place.distance_m(here) <= BESIDE_M]

    def _pass_on(self, message: Telemetry | Observation) -> None:
        self.report_fault("autopilot", None)
        self.publish(message)

    async def _stay_connected(self) -> None:
        ((_, autopilot),) = self.node.devices(Autopilot)
        while self.running:
            try:
                await autopilot.run(self._pass_on)
            except (DeviceError, OSError) as error:
                self.report_fault("autopilot", describe(error))
            self.publish(Telemetry(airborne=self._flying))  # Silence is no landing.
            await asyncio.sleep(RETRY_S)
