"""The parsers of what comes by radio, serial line or network, each with sound input."""

import asyncio
import json
import struct
from contextlib import suppress
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock
from zlib import crc32

from aiohttp import web
from aiohttp.streams import StreamReader
from aiohttp.test_utils import make_mocked_request
from fuzz.files import ROADS
from fuzz.table import target
from meshtastic.protobuf.mesh_pb2 import FromRadio
from pymavlink.dialects.v20 import common as mav
from wired import Wired

from tocsin.agents.drone.mavlink.driver import Mavlink, MavlinkSettings
from tocsin.agents.drone.mavlink.missions import MISSION
from tocsin.agents.drone.routing import Item
from tocsin.agents.gateway.actions import read_request
from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.history import History
from tocsin.agents.mqtt_sensor import MqttChannel, MqttSensor, MqttSensorSettings
from tocsin.agents.observer import Observer
from tocsin.agents.sentinel.drivers import read_reply
from tocsin.agents.sentinel.firmware import lines
from tocsin.comms import frames, updates
from tocsin.comms.frames import Fragment, Frame, Inventory, Need
from tocsin.comms.keyring import Keyring
from tocsin.comms.keys import Authority
from tocsin.comms.kinds import REPORT
from tocsin.comms.links import lorawan, meshtastic, rak3172, rnode, rockblock, webhook
from tocsin.comms.records import Record
from tocsin.comms.wire import RejectedError
from tocsin.models.folder import Model
from tocsin.power.drivers.vedirect import BlockReader, reading_of
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Outgoing, Report
from tocsin.runtime.messages.answers import PlannedBurn
from tocsin.runtime.messages.flight import Errand, FlightProposal
from tocsin.runtime.sensors import pms5003
from tocsin.sim.loop import VirtualLoop

HERE = Place(39, -121)
AUTHORITY = Authority(Random(0).randbytes)
ANN, BOB = (AUTHORITY.enrol(name, HERE) for name in "ab")
RECORD = Record.create(BOB.signing_key, BOB.id, REPORT, 0, 1, b"\x91\x00")
UPDATE = updates.sign_update(AUTHORITY, "a", b"content", version=1)
NODE = Mock(now_s=0.0, store={}, platform=SimpleNamespace(wall_s=lambda: 1.8e9))


_SERVER = dict.fromkeys(("app", "writer", "protocol", "transport"), MagicMock())


def _run(coroutine):
    """In virtual time, so that waiting for an answer that never comes costs nothing."""
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(coroutine)


def _frame(**sections):
    return frames.encode(Frame(BOB.id, 1, **sections))


@target(
    _frame(records=[(RECORD, 3), (updates.open_envelope(UPDATE)[0][0], 0)], digest=7),
    _frame(neighbours={1, 3}, ask=1, inventory=Inventory(0, 900, {5}), want={6}, outbid=(1, 9)),
    _frame(need=Need(1, 1, 0, 3), fragments=[Fragment(1, 0, b"a")], grant=(1, bytes(40)), disown=1),
    refusals=(RejectedError,),
)
def frame(data, _):
    """Sealed by a member, so that the mesh acts on it."""
    decoded, net = frames.decode(data), Wired([ANN])
    net[0].receive(net[0].lanes[0], Keyring(BOB).seal(decoded), None, 0.0)
    net.run(5)


@target(Keyring(BOB).seal(Frame(BOB.id, 1)), refusals=(RejectedError,))
def sealed_frame(data, _):
    Keyring(ANN).open(data, 0.0)


@target(UPDATE, updates.envelope((RECORD, ())), refusals=(RejectedError,))
def envelope(data, _):
    for record, _ in updates.open_envelope(data):
        record.encode(0)


@target(Model.read().pack())
def packed_model(data, _):
    Model.unpack(data)


def _converse(link, exchange, data):
    """Runs an exchange with a modem that says `data`, whatever it is asked."""
    replies = []
    link.write, link.fail, link.replied = Mock(), Mock(), replies.append
    link.parse(bytearray(data), Mock())

    async def expect(wanted, what, timeout_s=None):
        while replies:
            if wanted(reply := replies.pop(0)):
                return reply
        raise DeviceError(f"no answer to {what}")

    link.expect = expect
    with suppress(StopIteration):
        exchange().send(None)


@target(b"\xc0\x23\x50\xc0\xc0\x00a\xdb\xdcb\xc0\xc0\x06\x01\xc0", refusals=(DeviceError,))
def rnode_replies(data, _):
    link = rnode.RNodeLink(NODE, rnode.RNodeSettings(device=Path(), frequency_mhz=869.5))
    _converse(link, link.check, data)


@target("AT+NJS=1\r\nOK\r\n", refusals=(DeviceError,))
def rak3172_replies(data, _):
    link = rak3172.RakLink(NODE, rak3172.RakSettings(Path(), "EU868"))
    _converse(link, link.check, data)


@target("OK\rREADY\r0\rOK\r+SBDIX: 0, 5, 0, 0, 0, 0\rOK\r", refusals=(DeviceError,))
def rockblock_replies(data, _):
    link = rockblock.RockBlockLink(NODE, rockblock.RockBlockSettings(Path()))
    _converse(link, lambda: link.transmit(b"frame"), data)


_LORA = {"use_preset": True, "region": "US", "modem_preset": "LONG_FAST"}
_TEXT = {"from": 5, "to": meshtastic.BROADCAST, "decoded": {"portnum": 1, "payload": b"ACK"}}
_FROM_RADIO = (
    FromRadio(my_info={"my_node_num": 1}),
    FromRadio(config={"lora": _LORA | {"hop_limit": 3}}),
    FromRadio(channel={"index": 1, "role": 2, "settings": {"psk": bytes(16)}}),
    FromRadio(config_complete_id=7),
    FromRadio(packet={"rx_rssi": -90, "decoded": {"portnum": 256, "payload": b"frame"}}),
    FromRadio(packet=_TEXT),
    FromRadio(queueStatus={"mesh_packet_id": 9}),
)


@target(b"||".join(each.SerializeToString() for each in _FROM_RADIO), refusals=(DeviceError,))
def meshtastic_messages(data, _):
    """Parted by `||`, since the library does the framing."""
    link = meshtastic.MeshtasticLink(NODE, meshtastic.MeshtasticSettings(Path("none"), "US"))
    link._heard = asyncio.Queue()
    device = meshtastic._Device(Path("none"), link._heard.put_nowait)
    device.configId, device._localChannels, device.nodes, device.nodesByNum = 7, [], {}, {}
    for message in data.split(b"||"):
        device._handleFromRadio(message)

    async def listen():
        await link._configure(device)
        while not link._heard.empty():
            link._take(await link._next(), Mock())

    _run(listen())


@target(
    "application/x-www-form-urlencoded\ntransmit_time=27-01-13%2010:00:00&data=c0ff",
    'application/json; charset=utf-8\n{"transmit_time": "27-01-13 10:00:00", "data": "c0ff"}',
    refusals=(web.HTTPClientError,),
)
def rockblock_request(data, _):
    """A content type on the first line, and then the body."""
    kind, _, body = data.partition(b"\n")

    async def post():
        payload = StreamReader(Mock(), 1 << 20, loop=asyncio.get_running_loop())
        payload.feed_data(body), payload.feed_eof()
        headers = {"Content-Type": kind.decode(errors="replace")}
        request = make_mocked_request("POST", "/", headers, payload=payload, **_SERVER)
        await webhook.RockBlockWebhook(NODE, webhook.WebhookSettings())._take(Mock(), request)

    _run(post())


_PMS_FRAME = b"BM" + struct.pack(">14H", 28, *range(13))


@target(_PMS_FRAME + sum(_PMS_FRAME).to_bytes(2), refusals=(EOFError, asyncio.LimitOverrunError))
def pms5003_stream(data, _):
    async def read():
        reader = asyncio.StreamReader()
        reader.feed_data(data), reader.feed_eof()
        await pms5003.next_frame(reader)

    _run(read())


@target('{"seen": "road_slow", "place": [39, -121], "slowdown": 2.5}', refusals=())
def observation(data, _):
    agent = Mock(whereabouts=HERE, _told={})
    agent.publish = lambda seen: Observer.report_road(agent, seen)
    agent.share = Outgoing.of
    Observer._take(agent, data)


@target(
    '{"fPort": 84, "data": "IGFi", "rxInfo": [{"rssi": -90}]}',
    '{"uplink_message": {"f_port": 84, "frm_payload": "AGFi", "rx_metadata": [{}]}}',
    refusals=(),
)
def lorawan_event(data, _):
    for server in (lorawan.ChirpStackLink, lorawan.ThingsStackLink):
        server(NODE, lorawan.ServerSettings("localhost"))._take("device", data, Mock())


@target('{"air": {"pm": 4.5}}', "17", refusals=())
def mqtt_reading(data, _):
    channels = (MqttChannel("pm25", "air/pm"),)
    MqttSensor(NODE, MqttSensorSettings("localhost", topic="a", channels=channels))._take(data)


@target("\r\nV\t12800\r\nI\t-150\r\nIL\t100\r\n:A0102\n\r\nSOC\t---", refusals=())
def vedirect_block(data, _):
    block = data + b"\r\nChecksum\t"
    summed = block.replace(b":A0102\n", b"")
    for fields in BlockReader().feed(block + (-sum(summed) % 256).to_bytes()):
        reading_of(fields)


@target(
    '{"did": "read", "values": {"pm25": 5}}',
    '{"did": "buffer", "samples": [[60, {"pm25": 5.5}]]}',
    '{"did": "hello", "version": 1, "era": "ab", "unix_s": 1800000000}',
    refusals=(),
)
def sentinel_reply(data, _):
    read_reply(data + b"*%08x\n" % crc32(data))
    lines.decode(data)


PACKETS = (
    mav.MAVLink_heartbeat_message(2, 3, 128, 0, 4, 3),
    mav.MAVLink_global_position_int_message(1, 390000000, -1210000000, 1, 9000, 1, 1, 1, 1),
    mav.MAVLink_sys_status_message(*[50] * 13),
    mav.MAVLink_system_time_message(1_800_000_000_000_000, 1),
    mav.MAVLink_extended_sys_state_message(0, 2),
    mav.MAVLink_command_long_message(0, 0, mav.MAV_CMD_USER_1, 0, 0, 0, 0, 0, 39, -121, 1),
)


def packed(packet, system=1):
    return bytes(packet.pack(mav.MAVLink(None, system, 1)))


def hear(*datagrams):
    node = SimpleNamespace(now_s=0, platform=NODE.platform, store=Mock())
    autopilot = Mavlink(node, MavlinkSettings())
    for datagram in datagrams:
        autopilot._connection.datagram_received(datagram, None)
    return autopilot


def _checked(body, system=1):
    """A component, a message id and a payload, given a checksum that fits."""
    body = body.ljust(4, b"\0")[:259]
    extra = getattr(mav.mavlink_map.get(int.from_bytes(body[1:4], "little")), "crc_extra", 0)
    packet = bytes([len(body) - 4, 0, 0, 0, system]) + body
    return b"\xfd" + packet + mav.x25crc(packet + bytes([extra])).crc.to_bytes(2, "little")


@target(b"".join(map(packed, PACKETS)), refusals=())
def mavlink_stream(data, _):
    hear(data)


@target(*(packed(packet)[6:-2] for packet in PACKETS), refusals=())
def mavlink_message(data, _):
    hear(packed(PACKETS[0]), _checked(data), _checked(data, system=255))


_REPLIES = (
    mav.MAVLink_mission_request_int_message(0, 0, 0),
    mav.MAVLink_mission_ack_message(0, 0, mav.MAV_MISSION_ACCEPTED),
    mav.MAVLink_mission_count_message(0, 0, 1),
    mav.MAVLink_mission_item_int_message(0, 0, 0, 3, 16, 0, 1, 0, 0, 0, 0, 10**7, 10**7, 50),
)


@target(b"||".join(packed(reply)[6:-2] for reply in _REPLIES), refusals=(DeviceError,))
def mavlink_transfer(data, _):
    """What the vehicle answers to each message of an upload and its check, parted by `||`."""
    autopilot, replies = hear(packed(PACKETS[0])), iter(data.split(b"||"))
    line = autopilot._connection
    line.write = lambda _: line.datagram_received(_checked(next(replies, b"")), None)
    _run(autopilot._lists.write(MISSION, [Item(16, 3, (0, 0, 0, 0), 1.0, 1.0, 50.0)]))


BOARD = Board(History(None, 1 << 20), lambda: 1.8e9)
BOARD.post("network", {"gateway": "hall", "gateway_id": 1, "exercise": False})
BOARD.held.add(Heard(Report(Hazard.WILDFIRE), 1, "n", "node", HERE, 0, 5, 0.0), 0.0)
BOARD.held.add(Heard(PlannedBurn(HERE, 9, 900), 2, "ann", "operator", HERE, 1, 5, 0.0), 0.0)
BOARD.held.add(
    Heard(FlightProposal(4, Errand.CHECK_FIRE, HERE, 9, 9), 3, "d", "drone", HERE, 0, 5, 0.0), 0.0
)
BOARD.roster = BOB.roster
BOARD.town = SimpleNamespace(roads=ROADS)
_WARNING = {"action": "prepare", "hazard": "surge", "place": [0, 0], "radius_m": 1, "area": "x"}
_REQUESTS = [
    {"do": "acknowledge", "reports": [[1, 0, 5]], "level": "confirmed", "dismissed": 0},
    {"do": "dismiss", "reports": [[1, 0, 5]]},
    {"do": "confirm", "reports": [[1, 0, 5]]},
    {"do": "burn", "place": [39, -121], "radius_m": 9, "duration_s": 9, "name": ""},
    {"do": "end_burn", "number": 1},
    {"do": "road", "road": "Main St", "state": "close"},
    {"do": "warn", **_WARNING},
    {"do": "flight", "drone": 3, "number": 4},
    {"do": "revoke", "node": BOB.id},
    {"do": "drill", "siren": True},
    {"do": "answer_drill", "number": 1},
]


@target(*map(json.dumps, _REQUESTS))
def gateway_request(data, _):
    for command in read_request(data).commands(BOARD):
        Outgoing.of(*command)
