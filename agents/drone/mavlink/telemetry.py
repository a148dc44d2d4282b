"""What a vehicle's stream of messages says of it."""

from msgspec.structs import replace
from pymavlink.dialects.v20 import common as mav

from tocsin.agents.drone.mavlink.connection import Packet
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.flight import Telemetry

PER_DEGREE = 10_000_000
LIFTED_M = 2.0
POSITION_LASTS_S = 5.0
STREAMED = (
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
    mav.MAVLINK_MSG_ID_SYS_STATUS,
    mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE,
    mav.MAVLINK_MSG_ID_HOME_POSITION,
    mav.MAVLINK_MSG_ID_SYSTEM_TIME,
)


def place_of(lat_e7: float, lon_e7: float) -> Place | None:
    """An autopilot with no fix sends zeros."""
    lat, lon = lat_e7 / PER_DEGREE, lon_e7 / PER_DEGREE
    return Place(lat, lon) if (lat or lon) and abs(lat) <= 90 and abs(lon) <= 180 else None


class Instruments:
    def __init__(self) -> None:
        self.is_ardupilot = False
        self._state = Telemetry()
        self._placed_s = 0.0
        self._says_if_landed = False

    def read(self, now_s: float) -> Telemetry:
        fresh = now_s - self._placed_s < POSITION_LASTS_S
        return self._state if fresh else replace(self._state, place=None)

    def hear(self, packet: Packet, now_s: float, wall_s: float) -> None:
        state = self._state
        match packet.get_type():
            case "HEARTBEAT":
                self.is_ardupilot = packet.autopilot == mav.MAV_AUTOPILOT_ARDUPILOTMEGA
                armed = bool(packet.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
                state = replace(state, armed=armed, airborne=armed and state.airborne)
            case "GLOBAL_POSITION_INT":
                self._placed_s, height_m = now_s, packet.relative_alt / 1000
                state = replace(state, place=place_of(packet.lat, packet.lon), height_m=height_m)
                # It stays airborne until disarmed: over a valley it may fly below its home.
                if state.armed and height_m > LIFTED_M and not self._says_if_landed:
                    state = replace(state, airborne=True)
            case "EXTENDED_SYS_STATE" if packet.landed_state != mav.MAV_LANDED_STATE_UNDEFINED:
                self._says_if_landed = True
                landed = packet.landed_state == mav.MAV_LANDED_STATE_ON_GROUND
                state = replace(state, airborne=not landed)
            case "SYS_STATUS":
                percent = packet.battery_remaining
                state = replace(state, battery=percent / 100 if 0 <= percent <= 100 else None)
            case "HOME_POSITION":
                state = replace(state, home=place_of(packet.latitude, packet.longitude))
            case "SYSTEM_TIME" if packet.time_unix_usec:
                state = replace(state, clock_error_s=round(packet.time_unix_usec / 1e6 - wall_s))
        self._state = state
