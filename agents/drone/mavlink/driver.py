"""An ArduPilot or PX4 vehicle, which is left as its pilot had it."""

import asyncio
import logging
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from pymavlink.dialects.v20 import common as mav

from tocsin.agents.drone.autopilot import Autopilot, PilotsOwnError
from tocsin.agents.drone.mavlink.connection import ADDRESS, Connection, Packet
from tocsin.agents.drone.mavlink.missions import (
    FENCE,
    MISSION,
    Lists,
    UnsupportedError,
    are_same,
    is_same,
)
from tocsin.agents.drone.mavlink.telemetry import PER_DEGREE, STREAMED, Instruments, place_of
from tocsin.agents.drone.routing import Item
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages.flight import Observation, Seen, Telemetry
from tocsin.runtime.settings import Count, Positive, Problem, Section

SILENCE_MAX_BEATS = 5
STREAMS_EVERY_BEATS = 20  # An autopilot that reboots forgets what it was asked to send.
TEXT_MAX_BYTES = 50
PILOT_COMMANDS = {
    mav.MAV_CMD_USER_1: Seen.FIRE,
    mav.MAV_CMD_USER_2: Seen.ROAD_BLOCKED,
    mav.MAV_CMD_USER_3: Seen.ROAD_SLOW,
    mav.MAV_CMD_USER_4: Seen.ROAD_CLEAR,
}

log = logging.getLogger(__name__)


class MavlinkSettings(Section, frozen=True):
    address: str = "/dev/serial0"  # Or udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT.
    baud: Count = 921_600
    system: Annotated[int, msgspec.Meta(ge=1, le=255)] | None = None  # The first heard by default.
    timeout_s: Positive = 1.5  # The protocol's own figures. A slow radio needs more.
    item_timeout_s: Positive = 0.25

    def problems(self) -> Iterator[Problem]:
        match = ADDRESS.fullmatch(self.address)
        if not (int(match[3]) < 1 << 16 if match else self.address.startswith("/")):
            fix = "write /dev/serial0, udpin:127.0.0.1:14551, udpout:HOST:PORT or tcp:HOST:PORT"
            yield Problem("address", f"'{self.address}' is no device and no socket", fix)


class _Loaded(msgspec.Struct):
    """On disk, so that the pilot's own mission comes back after a reboot too."""

    pilots: list[Item] = []
    mission: list[Item] = []
    fence: list[Item] = []
    unsure: bool = False  # An upload was begun and not seen through.


class Mavlink(Autopilot):
    settings: MavlinkSettings

    def __init__(self, node: Any, settings: MavlinkSettings) -> None:
        super().__init__(node, settings)
        self._loaded = node.store.get("mavlink", _Loaded) or _Loaded()
        self._tell: Callable[[Telemetry | Observation], None] = lambda _: None
        self._reset()

    async def run(self, tell: Callable[[Telemetry | Observation], None]) -> None:
        self._tell = tell
        self._reset()
        line = asyncio.create_task(self._connection.run(self.settings.address, self.settings.baud))
        try:
            await self._beat(line)
        finally:
            line.cancel()

    async def load(self, mission: Sequence[Item], fence: Sequence[Item]) -> None:
        loaded, state, first = self._loaded, self._state, self._first
        held = await self._lists.download(MISSION)
        if not self._is_ours(held):
            if state.airborne or (state.armed and held[first:]):
                raise PilotsOwnError("the pilot has armed for a mission of their own")
            loaded.pilots = held
        await self._write_fence(fence)
        loaded.mission, loaded.unsure = list(mission), True
        self._save()
        home = [Item(mav.MAV_CMD_NAV_WAYPOINT, 0, (0, 0, 0, 0), *_degrees(state))] * first
        await self._lists.write(MISSION, [*home, *mission], skipping=first)
        # Or ArduPilot would finish the waypoint that it was flying to.
        async with self._connection.exchange() as line:
            await line.ask(
                mav.MAVLink_mission_set_current_message(*line.vehicle, first),
                lambda p: p.get_type() == "MISSION_CURRENT" and first <= p.seq <= first + 2,
                self.settings.timeout_s,
            )
        loaded.unsure = False
        self._save()

    async def unload(self) -> None:
        loaded, armed = self._loaded, self._state.armed
        if loaded.mission and self._is_ours(await self._lists.download(MISSION)):
            loaded.unsure = True
            self._save()
            # A pilot who armed for our mission must not set off on an old one.
            await self._lists.write(MISSION, () if armed else loaded.pilots, skipping=self._first)
            loaded.unsure = False
        if armed:
            self._save()
        elif loaded != _Loaded():
            await self._write_fence(())
            self._loaded = _Loaded()
            self._save()

    async def start(self) -> None:
        if not self._is_ours(await self._lists.download(MISSION)):
            raise DeviceError("the mission on board is no longer the one proposed")
        if not self._state.armed:  # PX4 would arm itself on this command.
            raise DeviceError("the pilot has not armed the aircraft")
        async with self._connection.exchange() as line:
            answer = await line.ask(
                _command(line.vehicle, mav.MAV_CMD_MISSION_START),
                lambda p: p.get_type() == "COMMAND_ACK" and p.command == mav.MAV_CMD_MISSION_START,
                self.settings.timeout_s,
            )
        if answer.result not in (mav.MAV_RESULT_ACCEPTED, mav.MAV_RESULT_IN_PROGRESS):
            raise DeviceError("the autopilot refused to start the mission")

    def tell_pilot(self, text: str) -> None:
        for line in textwrap.wrap(text.encode("ascii", "replace").decode(), TEXT_MAX_BYTES)[:6]:
            self._connection.send(
                mav.MAVLink_statustext_message(mav.MAV_SEVERITY_WARNING, line.encode())
            )

    @property
    def _state(self) -> Telemetry:
        return self._instruments.read(self.node.now_s)

    @property
    def _first(self) -> int:
        """ArduPilot keeps its home as item 0."""
        return int(self._instruments.is_ardupilot)

    def _reset(self) -> None:
        settings = self.settings
        self._instruments, self._silent_beats = Instruments(), 0
        self._connection = Connection(self._hear, settings.system)
        self._lists = Lists(self._connection, settings.timeout_s, settings.item_timeout_s)

    async def _beat(self, line: asyncio.Task[None]) -> None:
        connection, streams_in = self._connection, 0
        kind = mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_AUTOPILOT_INVALID
        while self._silent_beats < SILENCE_MAX_BEATS:
            if (await asyncio.wait([line], timeout=1.0))[0]:
                return line.result()
            self._silent_beats += 1
            connection.send(mav.MAVLink_heartbeat_message(*kind, 0, 0, mav.MAV_STATE_ACTIVE, 3))
            if connection.vehicle:
                for stream in () if streams_in else STREAMED:
                    asking = mav.MAV_CMD_SET_MESSAGE_INTERVAL, stream, 1e6
                    connection.send(_command(connection.vehicle, *asking))
                streams_in = (streams_in - 1) % STREAMS_EVERY_BEATS
                self._tell(self._state)
        raise DeviceError(f"{self.settings.address}: no autopilot has spoken for five seconds")

    def _hear(self, packet: Packet) -> None:
        connection, source = self._connection, (packet.get_srcSystem(), packet.get_srcComponent())
        if source == connection.vehicle:
            self._silent_beats = 0
            self._instruments.hear(packet, self.node.now_s, self.node.platform.wall_s())
        elif (
            packet.get_type() in ("COMMAND_LONG", "COMMAND_INT")
            and packet.command in PILOT_COMMANDS
            and connection.is_for_us(packet)
        ):
            self._tell(Observation(PILOT_COMMANDS[packet.command], _stated_place(packet)))
            connection.send(mav.MAVLink_command_ack_message(packet.command, 0, 0, 0, *source))

    def _is_ours(self, held: list[Item]) -> bool:
        loaded, items = self._loaded, held[self._first :]
        return bool(loaded.mission) and (
            loaded.unsure or not items or are_same(loaded.mission, items)
        )

    async def _write_fence(self, fence: Sequence[Item]) -> None:
        """The pilot's own fence stays. Ours is only a backstop, so a flight can do without it."""
        loaded = self._loaded
        if not (fence or loaded.fence):
            return
        with suppress(UnsupportedError):
            held = await self._lists.download(FENCE)
            pilots = [item for item in held if not any(is_same(o, item) for o in loaded.fence)]
            loaded.fence = [*loaded.fence, *fence]
            self._save()
            try:
                await self._lists.write(FENCE, [*pilots, *fence])
            except DeviceError as error:
                log.warning("%s: flying with the pilot's fence alone: %s", self.node.name, error)
                await self._lists.write(FENCE, pilots)
            loaded.fence = list(fence)

    def _save(self) -> None:
        self.node.store.put("mavlink", self._loaded)
        self.node.sync()


def _command(vehicle: tuple[int, int], command: int, *params: float) -> Packet:
    return mav.MAVLink_command_long_message(*vehicle, command, 0, *(*params, *[0] * 7)[:7])


def _degrees(state: Telemetry) -> tuple[float, float]:
    place = state.home or state.place
    return (place.lat, place.lon) if place else (0.0, 0.0)


def _stated_place(packet: Packet) -> Place | None:
    if packet.get_type() == "COMMAND_INT":
        return place_of(packet.x, packet.y)
    return place_of(packet.param5 * PER_DEGREE, packet.param6 * PER_DEGREE)
