"""The receiving end of LoRaWAN uplinks: a network server's MQTT feed."""

import logging
import secrets
from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import aiomqtt
import msgspec

from tocsin.comms.links.base import Inlet, Port
from tocsin.comms.links.mqtt import BrokerSettings
from tocsin.comms.links.pieces import Joiner
from tocsin.comms.links.rak3172 import PORT_DEFAULT
from tocsin.runtime.errors import DeviceError

EVENT_MAX_BYTES = 1 << 16
SUBSCRIPTION_REFUSED = 0x80

log = logging.getLogger(__name__)


class ServerSettings(BrokerSettings, frozen=True):
    # ChirpStack's application id, or The Things Stack's APP@TENANT. By default, all of them.
    application: Annotated[str, msgspec.Meta(pattern=r"^[^/+#\x00]+$")] | None = None
    f_port: Annotated[int, msgspec.Meta(ge=1, le=223)] = PORT_DEFAULT


class _Gateway(msgspec.Struct):
    rssi: float | None = None


class _Uplink(msgspec.Struct):
    """Both servers leave out a field that is zero or empty."""

    f_port: int = 0
    frm_payload: bytes = b""
    rx_metadata: list[_Gateway] = []


class _ChirpStackEvent(_Uplink):
    f_port: int = msgspec.field(default=0, name="fPort")
    frm_payload: bytes = msgspec.field(default=b"", name="data")
    rx_metadata: list[_Gateway] = msgspec.field(default_factory=list, name="rxInfo")


class _ThingsStackEvent(msgspec.Struct):
    uplink_message: _Uplink


class _Server(Inlet):
    settings: ServerSettings
    topic: ClassVar[str]

    def __init__(self, node: Any, settings: ServerSettings) -> None:
        super().__init__(node, settings)
        self._joiner = Joiner()

    @abstractmethod
    def decode(self, event: bytes) -> _Uplink: ...

    async def run(self, port: Port) -> None:
        settings = self.settings
        try:
            async with settings.client(f"tocsin{secrets.token_hex(8)}") as client:
                topic = self.topic.format(settings.application or "+")
                (granted,) = await client.subscribe(topic)
                if granted == SUBSCRIPTION_REFUSED:
                    raise DeviceError(f"{settings.host}: may not read {topic}; set `application`")
                port.connected()
                async for message in client.messages:
                    if not message.retain:  # An old uplink would pass for a new one.
                        self._take(message.topic.value, message.payload, port)
        except aiomqtt.MqttError as error:
            raise DeviceError(f"{settings.host}: {error}") from None

    def _take(self, device: str, event: bytes, port: Port) -> None:
        try:
            uplink = self.decode(event[:EVENT_MAX_BYTES])
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            log.warning("%r: not an uplink event in JSON", device)
            return
        if uplink.f_port == self.settings.f_port and (
            frame := self._joiner.add(device, uplink.frm_payload)
        ):
            heard_dbm = (each.rssi for each in uplink.rx_metadata if each.rssi is not None)
            port.received(frame, max(heard_dbm, default=None))


class ChirpStackLink(_Server):
    topic = "application/{}/device/+/event/up"

    def decode(self, event: bytes) -> _Uplink:
        return msgspec.json.decode(event, type=_ChirpStackEvent)


class ThingsStackLink(_Server):
    topic = "v3/{}/devices/+/up"

    def decode(self, event: bytes) -> _Uplink:
        return msgspec.json.decode(event, type=_ThingsStackEvent).uplink_message
