"""mavsdk's vehicle end on loopback, behind a relay that can lose packets."""

import select
import socket
import threading
import time
from random import Random

from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins import telemetry_server as telemetry
from mavsdk.plugins.action_server import ActionServer
from mavsdk.plugins.mission_raw_server import MissionRawServer
from pymavlink.dialects.v20 import common as mav


class Vehicle:
    """It does not fly: a test moves it. `sent` is all that the companion said to it."""

    def __init__(self, place, loss=0.0):
        self.place, self.height_m, self.battery, self.loss = place, 0.0, 0.9, loss
        self.missions, self.sent, self.lost = [], [], 0
        self._near, self._far = (socket.socket(type=socket.SOCK_DGRAM) for _ in "12")
        for end in (self._near, self._far):
            end.bind(("127.0.0.1", 0))
        self.address = f"udpout:127.0.0.1:{self._near.getsockname()[1]}"
        self._sdk = Mavsdk(Configuration.create_with_component_type(ComponentType.AUTOPILOT))
        self._sdk.add_any_connection(f"udpout://127.0.0.1:{self._far.getsockname()[1]}")
        component = self._sdk.server_component()
        self._missions = MissionRawServer(component)
        self._missions.subscribe_incoming_mission(self._take)
        self._telemetry, self._action = (
            telemetry.TelemetryServer(component),
            ActionServer(component),
        )
        self._peers, self._running = {}, True
        self._thread = threading.Thread(target=self._relay)

    def texts(self):
        return " ".join(p.text for p in list(self.sent) if p.get_type() == "STATUSTEXT")

    def commands(self):
        return {p.command for p in list(self.sent) if p.get_type().startswith("COMMAND_L")}

    def arm(self, armed=True):
        self._action.set_armed_state(armed)

    def say_as_pilot(self, packet):
        self._near.sendto(packet.pack(mav.MAVLink(None, 255, 190)), self._peers[self._near])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for part in (self._missions, self._telemetry, self._action, self._sdk):
            part.destroy()
        self._near.close()
        self._far.close()

    def _take(self, result, plan, _):
        if plan.mission_items and plan.mission_items[0].mission_type == 0:
            self.missions.append(plan.mission_items)

    def _relay(self):
        chances, codec, told_s = {}, mav.MAVLink(None), 0.0
        other = {self._near: self._far, self._far: self._near}
        while self._running:
            for end in select.select(list(other), [], [], 0.05)[0]:
                data, self._peers[end] = end.recvfrom(4096)
                if end is self._near:
                    self.sent += codec.parse_buffer(data) or ()
                kind = data[5:10]  # Sender and message: each draws alone, whatever the timing.
                if self.loss and chances.setdefault(kind, Random(kind)).random() < self.loss:
                    self.lost += 1
                elif other[end] in self._peers:
                    other[end].sendto(data, self._peers[other[end]])
            if time.monotonic() > told_s + 0.2:
                told_s = time.monotonic()
                self._tell()

    def _tell(self):
        where = telemetry.Position(self.place.lat, self.place.lon, 100.0, self.height_m)
        self._telemetry.publish_position(where, telemetry.VelocityNed(), telemetry.Heading(0.0))
        battery = telemetry.Battery(16.0, self.battery)
        self._telemetry.publish_sys_status(battery, True, True, True, True, True)
