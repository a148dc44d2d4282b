"""Readings that another device publishes to an MQTT topic."""

import asyncio
import math
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import aiomqtt
import msgspec

from tocsin.comms.links.mqtt import BrokerSettings
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.messages import Channel
from tocsin.runtime.node import Node
from tocsin.runtime.sensors import Sensor
from tocsin.runtime.settings import Positive, Problem, Section

RETRY_S = 5.0
FIRST_WAIT_S = 5.0
PAYLOAD_MAX_BYTES = 1 << 16


class MqttChannel(Section, frozen=True):
    quantity: str
    field: str | None = None  # In a JSON object, with / between levels. By default the quantity.
    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0


class MqttSensorSettings(BrokerSettings, frozen=True, kw_only=True):
    topic: str
    channels: tuple[MqttChannel, ...]
    stale_s: Positive = 600.0

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if not self.topic or "#" in self.topic or "+" in self.topic:
            yield Problem("topic", "must be one device's topic", "write it out, with no + or #")
        names = [channel.name or channel.quantity for channel in self.channels]
        if not names or len(set(names)) < len(names):
            yield Problem("channels", "needs one or more, named apart", "give twins a `name`")


class MqttSensor(Sensor):
    settings: MqttSensorSettings

    def __init__(self, node: Node, settings: Any) -> None:
        super().__init__(node, settings)
        self.channels = [Channel(c.name or c.quantity, c.quantity) for c in settings.channels]
        self._latest: dict[str, tuple[float, float]] = {}  # When each value came, and the value.
        self._heard = asyncio.Event()
        self._listener: asyncio.Task[None] | None = None
        self._trouble = ""

    async def read(self) -> dict[str, float]:
        if self._listener is None:
            self._listener = asyncio.create_task(self._listen())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._heard.wait(), FIRST_WAIT_S)
        since_s = self.node.now_s - self.settings.stale_s
        values = {name: value for name, (at_s, value) in self._latest.items() if at_s >= since_s}
        if not values:
            raise DeviceError(self._trouble or f"no recent reading on {self.settings.topic}")
        return values

    def close(self) -> None:
        if self._listener:
            self._listener.cancel()

    async def _listen(self) -> None:
        while True:
            try:
                async with self.settings.client(f"tocsin{secrets.token_hex(8)}") as client:
                    await client.subscribe(self.settings.topic)
                    self._trouble = ""
                    async for message in client.messages:
                        # A retained message may be a dead sensor's last word of clean air.
                        if not message.retain and len(message.payload) <= PAYLOAD_MAX_BYTES:
                            self._take(message.payload)
            except (aiomqtt.MqttError, OSError) as error:
                self._trouble = f"{self.settings.host}: {error}"
            await asyncio.sleep(RETRY_S)

    def _take(self, payload: bytes) -> None:
        for source, channel in zip(self.settings.channels, self.channels, strict=True):
            with suppress(LookupError, TypeError, ValueError, OverflowError, RecursionError):
                found = msgspec.json.decode(payload)
                if isinstance(found, dict) or len(self.channels) > 1:
                    for key in (source.field or source.quantity).split("/"):
                        found = found[key]
                value = float(found) * source.scale + source.offset
                if math.isfinite(value) and not isinstance(found, bool):
                    self._latest[channel.name] = (self.node.now_s, value)
                    self._heard.set()
