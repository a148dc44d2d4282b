"""A Meshtastic device as a plain radio, through Meshtastic's own library."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from meshtastic.protobuf import config_pb2, mesh_pb2
from meshtastic.serial_interface import SerialInterface

from tocsin.comms.airtime import LoraSettings
from tocsin.comms.links.base import LinkTraits, Port, TextLink
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.settings import Problem, Section

PORT_NUMBER = 256  # The first of the private range.
TEXT_PORT_NUMBER = 1
TEXT_GAP_S = 2.0  # The firmware drops a text that follows another within 2 s.
WAITING_MAX = 1000
BROADCAST = 0xFFFFFFFF
FRAME_MAX_BYTES = 231
PACKET_BYTES = 24  # Meshtastic's header and protobuf.
SIGNATURE_BYTES, SIGNED_UP_TO_BYTES = 66, 165  # Firmware 2.8 signs a broadcast that has room.
# Spreading factor, bandwidth in kHz, coding rate.
PRESETS: dict[str, tuple[int, Literal[125, 250, 500], int]] = {
    "SHORT_TURBO": (7, 500, 5),
    "SHORT_FAST": (7, 250, 5),
    "SHORT_SLOW": (8, 250, 5),
    "MEDIUM_FAST": (9, 250, 5),
    "MEDIUM_SLOW": (10, 250, 5),
    "LONG_TURBO": (11, 500, 8),
    "LONG_FAST": (11, 250, 5),
    "LONG_MODERATE": (11, 125, 8),
    "LONG_SLOW": (12, 125, 8),
}
DUTY_CYCLES = {"US": 0.1, "EU_868": 0.1}  # Any other region gets a cautious 1%.

logging.getLogger("meshtastic").setLevel(logging.CRITICAL)  # The link agent reports each loss.


class MeshtasticSettings(Section, frozen=True):
    device: Path
    region: str  # These two must match the device: the airtime is reckoned from them.
    preset: str = "LONG_FAST"
    channel: Annotated[int, msgspec.Meta(ge=0, le=7)] = 0

    def problems(self) -> Iterator[Problem]:
        regions = config_pb2.Config.LoRaConfig.RegionCode.keys()[1:]
        for key, choices in (("region", regions), ("preset", PRESETS)):
            if (value := getattr(self, key)).upper() not in choices:
                yield Problem(key, f"'{value}' is unknown", f"choose from: {', '.join(choices)}")


class _Device(SerialInterface):  # type: ignore[misc]
    """Hands over what the library hears, without its process-wide publisher."""

    def __init__(self, path: Path, tell: Callable[[Any], None]) -> None:
        self._tell = tell
        super().__init__(str(path), connectNow=False, noNodes=True)

    def _handleFromRadio(self, data: bytes) -> None:  # noqa: N802
        with suppress(Exception):  # Noise that looked like a frame.
            message = mesh_pb2.FromRadio.FromString(data)
            ours = message.HasField("packet") or message.HasField("queueStatus") or message.rebooted
            if not (ours or self.isConnected.is_set()):  # It keeps each node and channel told of.
                super()._handleFromRadio(data)
            self._tell(message)

    def _handleLogByte(self, byte: bytes) -> None:  # noqa: N802
        """The library would gather a line of any length."""

    def _disconnected(self) -> None:
        super()._disconnected()
        self._tell(None)

    def _waitConnected(self, timeout: float = 0.0) -> None:  # noqa: N802
        """The link waits, in a way that can be cancelled."""

    def _startHeartbeat(self) -> None:  # noqa: N802
        """The link sends them: the library's timer would keep the process from ending."""

    def _sendToRadio(self, message: Any) -> None:  # noqa: N802
        """Once: the library would resend old frames later, outside the duty cycle."""
        self._sendToRadioImpl(message)


class MeshtasticLink(TextLink):
    """Frames go one hop, since Tocsin does its own relaying. Text goes as far as any other."""

    settings: MeshtasticSettings
    reply_timeout_s = 20.0
    check_every_s = 240.0

    def __init__(self, node: Any, settings: MeshtasticSettings) -> None:
        super().__init__(node, settings)
        factor, bandwidth_khz, coding_rate = PRESETS[settings.preset.upper()]
        lora = LoraSettings(
            spreading_factor=factor, bandwidth_khz=bandwidth_khz, coding_rate=coding_rate
        )
        self.traits = LinkTraits(
            frame_max_bytes=FRAME_MAX_BYTES,
            airtime_s=lambda size: lora.airtime_s(
                size + PACKET_BYTES + SIGNATURE_BYTES * (size <= SIGNED_UP_TO_BYTES)
            ),
            duty_cycle=DUTY_CYCLES.get(settings.region.upper(), 0.01),
        )
        self._device: _Device | None = None
        self._queued: dict[int, int] = {}  # The device's verdict on recent packets, by id.
        self._answered = asyncio.Event()
        self._sending = asyncio.Lock()
        self._private: dict[int, bool] = {}  # For each channel that the device has.
        self._text_free_s = 0.0

    async def run(self, port: Port) -> None:
        loop = asyncio.get_running_loop()
        self._heard = heard = asyncio.Queue[Any]()

        def hold(message: Any) -> None:
            if message is None or heard.qsize() < WAITING_MAX:
                heard.put_nowait(message)

        def tell(message: Any) -> None:
            with suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(hold, message)

        device = _Device(self.settings.device, tell)
        connecting = asyncio.ensure_future(_in_thread(device.connect))
        try:
            await asyncio.shield(connecting)
            await self._configure(device)
            self._device = device
            port.connected()
            while True:
                try:
                    async with asyncio.timeout(self.check_every_s):
                        while True:
                            self._take(await self._next(), port)
                except TimeoutError:
                    await _in_thread(device.sendHeartbeat)
        except (DeviceError, OSError) as error:
            raise DeviceError(f"{self.settings.device}: {error}") from None
        finally:
            self._device = None
            self._answered.set()
            await asyncio.gather(connecting, return_exceptions=True)
            with suppress(DeviceError):
                await _in_thread(lambda: _close(device))

    async def send(self, frame: bytes) -> None:
        async with self._sending:
            await self._send(
                frame, portNum=PORT_NUMBER, channelIndex=self.settings.channel, hopLimit=0
            )

    async def send_text(self, channel: int, text: str) -> None:
        if channel not in self._private:
            raise DeviceError(f"the Meshtastic device has no channel {channel}")
        await asyncio.sleep(self._text_free_s - self.node.now_s)
        async with self._sending:
            await self._send(text.encode(), portNum=TEXT_PORT_NUMBER, channelIndex=channel)
        self._text_free_s = self.node.now_s + TEXT_GAP_S

    async def _send(self, frame: bytes, **options: int) -> None:
        if (device := self._device) is None:
            raise DeviceError("not connected")
        self._queued.clear()
        packet = await _in_thread(lambda: device.sendData(frame, **options))
        try:
            async with asyncio.timeout(self.reply_timeout_s):
                while packet.id not in self._queued and self._device is device:
                    self._answered.clear()
                    await self._answered.wait()
        except TimeoutError:
            self._heard.put_nowait(None)
        if self._queued.get(packet.id) != 0:
            raise DeviceError(f"{self.settings.device}: did not take the frame")
        await asyncio.sleep(self.traits.airtime_s(len(frame)))
        if self._device is not device:
            raise DeviceError(f"{self.settings.device}: lost while it was sending")

    async def _configure(self, device: _Device) -> None:
        self._private = {}
        try:
            async with asyncio.timeout(self.reply_timeout_s):
                while (
                    told := await self._next(booting=True)
                ).config_complete_id != device.configId:
                    if told.channel.role:  # A key of one byte picks a published one.
                        self._private[told.channel.index] = len(told.channel.settings.psk) > 1
        except TimeoutError:
            raise DeviceError("no Meshtastic device answers") from None
        lora = device.localNode.localConfig.lora
        preset = _name(lora.ModemPreset, lora.modem_preset) if lora.use_preset else "no preset"
        found = (_name(lora.RegionCode, lora.region), preset)
        if found != (self.settings.region.upper(), self.settings.preset.upper()):
            raise DeviceError(
                f"it is set to {' and '.join(found)}; make `region` and `preset` agree"
            )

    async def _next(self, booting: bool = False) -> Any:
        if (message := await self._heard.get()) is None:
            raise DeviceError("unplugged, or no longer answers")
        if message.rebooted and not booting:
            raise DeviceError("the device restarted")
        return message

    def _take(self, message: Any, port: Port) -> None:
        packet = message.packet
        if message.HasField("queueStatus"):
            last = dict(list(self._queued.items())[-16:])
            self._queued = last | {message.queueStatus.mesh_packet_id: message.queueStatus.res}
            self._answered.set()
        # What came by way of the internet says nothing of who is in radio range.
        elif packet.decoded.portnum == PORT_NUMBER and not packet.via_mqtt:
            port.received(packet.decoded.payload, float(packet.rx_rssi) or None)
        elif (
            packet.decoded.portnum == TEXT_PORT_NUMBER
            and packet.to == BROADCAST
            and not packet.via_mqtt
        ):
            sender, text = (
                f"!{getattr(packet, 'from'):08x}",
                packet.decoded.payload.decode(errors="replace"),
            )
            port.received_text(
                packet.channel, sender, text, self._private.get(packet.channel, False)
            )


def _name(choices: Any, number: int) -> str:
    """Firmware may know more of them than the library does."""
    return str(choices.Name(number) if number in choices.values() else number)


def _close(device: _Device) -> None:
    try:
        device.close()
    finally:  # On a port that has gone, the library fails before it stops its reader.
        device._wantExit = True
        if device.stream:
            device.stream.close()


async def _in_thread(call: Callable[[], Any]) -> Any:
    """A daemon thread, so that a stuck port cannot keep the node from stopping."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # The library raises termios's, pyserial's and its own.
            outcome.set_exception(DeviceError(str(error)))

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)
