"""MAVLink's mission protocol: whole lists of items, up and down, over a line that loses packets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pymavlink.dialects.v20 import common as mav

from tocsin.agents.drone.mavlink.connection import TRIES, Connection, Exchange, Packet
from tocsin.agents.drone.mavlink.telemetry import PER_DEGREE
from tocsin.agents.drone.routing import Item
from tocsin.runtime.errors import DeviceError

MISSION, FENCE = mav.MAV_MISSION_TYPE_MISSION, mav.MAV_MISSION_TYPE_FENCE
ITEMS_MAX = 2000
ATTEMPTS = 3
_PLAIN_FRAME = {5: 0, 6: 3, 11: 10}  # The `_INT` frames are synonyms.


class UnsupportedError(DeviceError):
    """The vehicle has no list of this kind."""


class Lists(NamedTuple):
    connection: Connection
    timeout_s: float
    item_timeout_s: float

    async def write(self, kind: int, items: Sequence[Item], skipping: int = 0) -> None:
        """Upload and read back, since a failed upload can leave old and new items mixed."""
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                await self.upload(kind, items)
                if not are_same(items[skipping:], (await self.download(kind))[skipping:]):
                    raise DeviceError("the vehicle holds other items than it was sent")
                return
            except DeviceError as error:
                if not attempts_left or isinstance(error, UnsupportedError):
                    raise

    async def upload(self, kind: int, items: Sequence[Item]) -> None:
        async with self.connection.exchange() as line:
            question = mav.MAVLink_mission_count_message(*line.vehicle, len(items), kind)
            if not items:
                question = mav.MAVLink_mission_clear_all_message(*line.vehicle, kind)
            sent = set[int]()

            def answers(packet: Packet) -> bool:
                if _is(packet, kind, "MISSION_ACK"):  # An early acceptance is an old transfer's.
                    return packet.type != mav.MAV_MISSION_ACCEPTED or len(sent) == len(items)
                requested = _is(packet, kind, "MISSION_REQUEST_INT", "MISSION_REQUEST")
                return requested and packet.seq < len(items)

            for _ in range(TRIES * (len(items) + 1)):
                reply = await line.ask(question, answers, self.timeout_s)
                if reply.get_type() != "MISSION_ACK":
                    question = _packet(line, kind, reply.seq, items[reply.seq])
                    sent.add(reply.seq)
                elif reply.type != mav.MAV_MISSION_INVALID_SEQUENCE:  # That is of a repeated item.
                    return _raise_unless_accepted(reply)
            raise DeviceError("the vehicle keeps asking for the same items")

    async def download(self, kind: int) -> list[Item]:
        async with self.connection.exchange() as line:

            def ask(question: Packet, reply: str, seq: int | None, timeout_s: float) -> Packet:
                def answers(packet: Packet) -> bool:
                    refused = _is(packet, kind, "MISSION_ACK") and packet.type
                    wanted = _is(packet, kind, reply) and getattr(packet, "seq", None) == seq
                    return bool(refused or wanted)

                return line.ask(question, answers, timeout_s)

            request = mav.MAVLink_mission_request_list_message(*line.vehicle, kind)
            listed = await ask(request, "MISSION_COUNT", None, self.timeout_s)
            _raise_unless_accepted(listed)
            if listed.count > ITEMS_MAX:
                raise DeviceError(f"the vehicle holds over {ITEMS_MAX} items")
            items = []
            for seq in range(listed.count):
                request = mav.MAVLink_mission_request_int_message(*line.vehicle, seq, kind)
                packet = await ask(request, "MISSION_ITEM_INT", seq, self.item_timeout_s)
                _raise_unless_accepted(packet)
                items.append(item_of(packet))
            line.send(mav.MAVLink_mission_ack_message(*line.vehicle, 0, kind))
            return items


def item_of(packet: Packet) -> Item:
    params = packet.param1, packet.param2, packet.param3, packet.param4
    frame = _PLAIN_FRAME.get(packet.frame, packet.frame)
    lat, lon = packet.x / PER_DEGREE, packet.y / PER_DEGREE
    return Item(packet.command, frame, params, lat, lon, packet.z)


def are_same(ours: Sequence[Item], theirs: Sequence[Item]) -> bool:
    return len(ours) == len(theirs) and all(map(is_same, ours, theirs, strict=True))


def is_same(ours: Item, theirs: Item) -> bool:
    """Autopilots round what they store, and hand back fields that they ignore as they please."""

    def close(ours: float, theirs: float, within: float) -> bool:
        return abs(ours - theirs) <= within or math.isnan(ours)

    if ours.command != theirs.command or not close(ours.params[0], theirs.params[0], 1.0):
        return False
    if ours.command == mav.MAV_CMD_DO_CHANGE_SPEED:
        return close(ours.params[1], theirs.params[1], 0.1)
    return not (ours.lat or ours.lon) or (
        close(ours.lat, theirs.lat, 1e-6)
        and close(ours.lon, theirs.lon, 1e-6)
        and close(ours.height_m, theirs.height_m, 0.1)
        and (ours.frame == theirs.frame or not ours.height_m)
    )


def _packet(line: Exchange, kind: int, seq: int, item: Item) -> Packet:
    position = round(item.lat * PER_DEGREE), round(item.lon * PER_DEGREE), item.height_m
    head = seq, item.frame, item.command, seq == 0, True
    return mav.MAVLink_mission_item_int_message(*line.vehicle, *head, *item.params, *position, kind)


def _is(packet: Packet, kind: int, *types: str) -> bool:
    return bool(packet.get_type() in types and packet.mission_type == kind)


def _raise_unless_accepted(packet: Packet) -> None:
    if packet.get_type() == "MISSION_ACK" and packet.type != mav.MAV_MISSION_ACCEPTED:
        known = mav.enums["MAV_MISSION_RESULT"].get(packet.type)
        error = UnsupportedError if packet.type == mav.MAV_MISSION_UNSUPPORTED else DeviceError
        raise error(f"the vehicle refused the transfer: {known.name if known else packet.type}")
