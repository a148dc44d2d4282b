"""Frames through an MQTT broker. The broker sees only sealed bytes."""

import asyncio
import logging
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import aiomqtt
import msgspec

from tocsin.comms.links.base import Link, LinkTraits, Port
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.files import read_secret
from tocsin.runtime.settings import NonNegative, Problem, Section

INBOX_MAX = 1000
GOODBYE_TIMEOUT_S = 1.0

type Prefix = Annotated[str, msgspec.Meta(pattern=r"^[^$+#\x00][^+#\x00]*$")]

# The link agent reports each loss once; the client would repeat it at every retry.
_client_log = logging.getLogger(f"{__name__}.client")
_client_log.setLevel(logging.CRITICAL)


class BrokerSettings(Section, frozen=True):
    host: Annotated[str, msgspec.Meta(min_length=1)]
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None  # 8883 with TLS, else 1883.
    tls: bool | None = None  # On, unless the broker is on this machine.
    ca_file: Path | None = None  # The system's authorities by default.
    cert_file: Path | None = None
    key_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None
    keepalive_s: Annotated[int, msgspec.Meta(ge=5, le=3600)] = 60

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        local = self.host in ("localhost", "127.0.0.1", "::1")
        return bool(self.ca_file or self.cert_file) or not local

    def problems(self) -> Iterator[Problem]:
        if "/" in self.host or self.host.count(":") == 1:
            yield Problem("host", "is a name or address alone", "put the port under `port`")
        for key in ("ca_file", "cert_file", "key_file", "password_file"):
            if (path := getattr(self, key)) and not path.is_file():
                yield Problem(key, f"{path} does not exist", "correct the path")
        if self.password_file and not self.username:
            yield Problem("password_file", "needs a user", "add `username`")

    def client(self, identifier: str, will: aiomqtt.Will | None = None) -> aiomqtt.Client:
        """MQTT 3.1.1 only promises to accept an identifier of 23 letters and digits."""
        context = None
        if self.uses_tls:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        secret = self.password_file
        return aiomqtt.Client(
            self.host,
            self.port or (8883 if context else 1883),
            identifier=identifier,
            username=self.username,
            password=read_secret(secret) if secret else None,
            tls_context=context,
            will=will,
            keepalive=self.keepalive_s,
            max_queued_incoming_messages=INBOX_MAX,
            logger=_client_log,
        )


class MqttSettings(BrokerSettings, frozen=True):
    prefix: Prefix = "tocsin"
    frame_j: NonNegative = 0.01  # An assumption, for Wi-Fi. A cellular modem takes far more.


class MqttLink(Link):
    settings: MqttSettings

    def __init__(self, node: Any, settings: MqttSettings) -> None:
        super().__init__(node, settings)
        self.traits = LinkTraits(frame_max_bytes=2048, all_hear_all=True, frame_j=settings.frame_j)

    async def run(self, port: Port) -> None:
        root = f"{self.settings.prefix}/{port.network_id}"
        self._topic = f"{root}/frames/{port.node_id}"
        presence = f"{root}/presence/{port.node_id}"
        identifier = f"tocsin{port.network_id}{port.node_id}"
        will = aiomqtt.Will(presence, "offline", qos=1, retain=True)
        try:
            async with self.settings.client(identifier, will) as self._client:
                await self._client.subscribe(f"{root}/frames/+", qos=1)
                try:
                    await self._client.publish(presence, "online", qos=1, retain=True)
                    port.connected()
                    async for message in self._client.messages:
                        if message.topic.value != self._topic:
                            port.received(message.payload)
                except asyncio.CancelledError:
                    # A clean disconnect withdraws the will.
                    with suppress(aiomqtt.MqttError):
                        await self._client.publish(
                            presence, "offline", qos=1, retain=True, timeout=GOODBYE_TIMEOUT_S
                        )
                    raise
        except aiomqtt.MqttError as error:
            raise DeviceError(f"{self.settings.host}: {error}") from None

    async def send(self, frame: bytes) -> None:
        try:
            await self._client.publish(self._topic, frame, qos=1)
        except aiomqtt.MqttError as error:
            raise DeviceError(f"{self.settings.host}: {error}") from None
