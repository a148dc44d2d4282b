import asyncio
import datetime
import ipaddress
import subprocess
from contextlib import asynccontextmanager

import aiomqtt
import pytest
from broker import Broker
from commands import running_node
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tocsin.comms.links.mqtt import INBOX_MAX, MqttLink, MqttSettings
from tocsin.runtime.errors import DeviceError


class Port:
    network_id = "net"

    def __init__(self, node_id):
        self.node_id, self.up, self.frames = node_id, asyncio.Event(), asyncio.Queue()

    def connected(self):
        self.up.set()

    def received(self, frame, rssi_dbm=None):
        self.frames.put_nowait(frame)


@asynccontextmanager
async def connected(node_id, settings):
    link, port = MqttLink(None, settings), Port(node_id)
    task = asyncio.create_task(link.run(port))
    await asyncio.wait_for(port.up.wait(), 60)
    yield link, port
    task.cancel()
    await asyncio.wait([task])


@pytest.fixture
def locked_broker(mosquitto, tmp_path):
    """TLS and a login. Yields the settings that get in."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=broker"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(address, False).sign(key, hashes.SHA256())
    (tmp_path / "cert").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (tmp_path / "secret").write_text("open sesame\n")
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", tmp_path / "users", "node", "open sesame"], check=True
    )
    lines = f"certfile {tmp_path}/cert\nkeyfile {tmp_path}/key\npassword_file {tmp_path}/users"
    with Broker(tmp_path, lines) as broker:
        yield {
            "host": "127.0.0.1",
            "port": broker.port,
            "ca_file": tmp_path / "cert",
            "username": "node",
            "password_file": tmp_path / "secret",
        }


async def test_frames_cross_a_broker_with_tls_and_a_login(locked_broker):
    settings = MqttSettings(**locked_broker)
    async with connected(1, settings) as (link, own), connected(2, settings) as (_, other):
        await link.send(b"\x00frame")
        assert await asyncio.wait_for(other.frames.get(), 60) == b"\x00frame"
        assert own.frames.empty()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"username": "other"}, "authori"), ({"ca_file": None, "tls": True}, "CERTIFICATE_VERIFY")],
)
async def test_a_wrong_login_or_an_unknown_certificate_is_a_fault(locked_broker, change, complaint):
    with pytest.raises(DeviceError, match=complaint):
        await MqttLink(None, MqttSettings(**locked_broker | change)).run(Port(1))


async def test_a_flood_waits_no_further_than_the_inbox_and_frames_get_through_after(broker):
    settings = MqttSettings("127.0.0.1", broker.port)
    async with connected(1, settings) as (link, _), settings.client("stalled") as stalled:
        await stalled.subscribe("tocsin/#", qos=1)
        async with connected(2, settings) as (_, other):
            for _ in range(INBOX_MAX + 200):
                await link.send(b"noise")
            await link.send(b"frame")
            while await asyncio.wait_for(other.frames.get(), 60) != b"frame":
                pass
        await stalled.unsubscribe("tocsin/#")  # The answer comes behind the flood.
        assert len(stalled.messages) == INBOX_MAX


def test_tls_is_on_unless_the_broker_is_local():
    assert MqttSettings("broker.example").uses_tls
    assert not MqttSettings("localhost").uses_tls


@pytest.mark.parametrize("end", ["kill", "terminate"])
async def test_the_broker_says_when_a_node_has_gone(broker, tmp_path, end):
    (tmp_path / "n.yaml").write_text(
        f"links: [{{use: mqtt, host: 127.0.0.1, port: {broker.port}}}]"
    )
    async with aiomqtt.Client("127.0.0.1", broker.port) as watcher, asyncio.timeout(120):
        await watcher.subscribe("tocsin/+/presence/+")
        with running_node(tmp_path / "n.yaml") as process:
            assert (await anext(watcher.messages)).payload == b"online"
            getattr(process, end)()
            assert (await anext(watcher.messages)).payload == b"offline"


async def test_a_link_stopped_at_any_moment_of_connecting_is_not_left_online(broker):
    settings = MqttSettings(host="127.0.0.1", port=broker.port)
    ports = [Port(turns) for turns in range(60)]
    for port in ports:
        task = asyncio.create_task(MqttLink(None, settings).run(port))
        for _ in range(port.node_id):
            await asyncio.sleep(0.0001)
        task.cancel()
        await asyncio.wait([task], timeout=60)
        assert task.done()
    async with connected(len(ports), settings):  # On a slow machine, no other gets this far.
        pass

    async with aiomqtt.Client("127.0.0.1", broker.port) as watcher, asyncio.timeout(60):
        await watcher.subscribe("tocsin/#")
        await watcher.publish("tocsin/end", "end")  # Retained messages arrive before it.
        latest = {}
        while set(latest.values()) != {b"offline", b"end"}:  # A last will may be on its way.
            message = await anext(watcher.messages)
            latest[message.topic.value] = message.payload
