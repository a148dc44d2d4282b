"""The board as readable JSON on MQTT. Topics hold numbers only, never a name."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import aclosing, suppress
from itertools import batched
from typing import Any

import aiomqtt
import msgspec

from tocsin import __version__
from tocsin.agents.gateway.board import Board, NodeView
from tocsin.agents.gateway.history import Event
from tocsin.agents.gateway.settings import FeedSettings
from tocsin.comms.links.mqtt import GOODBYE_TIMEOUT_S
from tocsin.runtime.messages import UNITS, Hazard, Level

RETRY_S = (1.0, 30.0)
BATCH = 10  # The client warns if more wait at once.
SECTIONS = ("hazards", "warnings", "burns", "closures", "drones", "patterns", "drill", "cut_off")
DEVICE_CLASSES = {
    "pm25": "pm25",
    "pm10": "pm10",
    "co": "carbon_monoxide",
    "temperature": "temperature",
    "humidity": "humidity",
    "pressure": "atmospheric_pressure",
    "wind_speed": "wind_speed",
}
# A level that needs nobody's attention is `none`. The worst comes first.
LEVELS = (Level.CONFIRMED, Level.SUSPECTED, Level.STALE)

type Post = tuple[str, object]  # A topic and what to retain there. None clears it.


class Feed:
    def __init__(
        self, board: Board, settings: FeedSettings, report: Callable[[str | None], None]
    ) -> None:
        self._board, self._settings, self._report = board, settings, report
        self._root = f"{settings.prefix}/{board.network_id}"
        self._discovered: set[str] = set()
        self._last_event: Event | None = board.events[-1] if board.events else None

    async def run(self) -> None:
        retry_s, status = RETRY_S[0], f"{self._root}/gateway"
        will = aiomqtt.Will(status, "offline", qos=1, retain=True)
        identifier = (
            f"tocsin{self._board.network_id}g{self._board.sections['network']['gateway_id']}"
        )
        while True:
            try:
                async with self._settings.client(identifier, will) as client:
                    try:
                        await client.publish(status, "online", qos=1, retain=True)
                        self._report(None)
                        retry_s, self._discovered = RETRY_S[0], set()
                        await self._publish_while_connected(client)
                    except asyncio.CancelledError:
                        with suppress(aiomqtt.MqttError):  # A clean disconnect withdraws the will.
                            await client.publish(
                                status, "offline", 1, True, timeout=GOODBYE_TIMEOUT_S
                            )
                        raise
            except (aiomqtt.MqttError, OSError) as error:
                self._report(f"{self._settings.host}: {error}")
            # A client that fails as it closes replaces the cancellation.
            if (task := asyncio.current_task()) and task.cancelling():
                return
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, RETRY_S[1])

    async def _publish_while_connected(self, client: aiomqtt.Client) -> None:
        """Nothing is subscribed to, so only the loss of the broker ends the wait for a message."""
        tasks = (
            asyncio.ensure_future(anext(client.messages)),
            asyncio.create_task(self._publish(client)),
        )
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _publish(self, client: aiomqtt.Client) -> None:
        async with aclosing(self._board.changes()) as changes:
            async for news in changes:
                posts = [
                    (t, msgspec.json.encode(v) if v is not None else b"")
                    for t, v in self._posts(news)
                ]
                for batch in batched(posts, BATCH, strict=False):
                    await asyncio.gather(*(client.publish(*post, 1, True) for post in batch))
                for event in self._new_events():
                    await client.publish(f"{self._root}/events", msgspec.json.encode(event), qos=1)
                    self._last_event = event

    def _new_events(self) -> list[Event]:
        events = list(self._board.events)
        return (
            events[events.index(self._last_event) + 1 :] if self._last_event in events else events
        )

    def _posts(self, news: dict[str, Any]) -> Iterator[Post]:
        discovery = self._settings.home_assistant
        if "hazards" in news:
            yield from self._discover_network() if discovery else ()
            yield f"{self._root}/alarm", _alarm(news["hazards"])
        for name in (name for name in SECTIONS if name in news):
            yield f"{self._root}/{name}", news[name]
        for node in news.get("nodes", ()):
            yield from self._discover_node(node) if discovery else ()
            yield f"{self._root}/nodes/{node.id}", node

    def _discover_network(self) -> Iterator[Post]:
        topic, device = f"{self._root}/alarm", ("network", "Tocsin")
        for hazard in map(str, Hazard):
            about = {"device_class": "enum", "options": [*LEVELS, "none"]}
            yield from self._entity("sensor", device, hazard, topic, f"value_json.{hazard}", about)
        template = "'ON' if value_json.unacknowledged else 'OFF'"
        yield from self._entity(
            "binary_sensor", device, "alarm", topic, template, {"device_class": "safety"}
        )

    def _discover_node(self, node: NodeView) -> Iterator[Post]:
        """Imputed values are left out: Home Assistant would take them for measurements."""
        topic, device = f"{self._root}/nodes/{node.id}", (str(node.id), node.name)
        template = "'ON' if value_json.state in ['fault', 'silent', 'revoked'] else 'OFF'"
        yield from self._entity(
            "binary_sensor", device, "problem", topic, template, {"device_class": "problem"}
        )
        gauges = {
            q: (f"readings.get('{q}')", UNITS[q], DEVICE_CLASSES.get(q)) for q in node.readings
        }
        if node.charge_percent is not None:
            gauges["battery"] = "charge_percent", "%", "battery"
        for name, (field, unit, device_class) in gauges.items():
            about = {"unit_of_measurement": unit, "state_class": "measurement"}
            about |= {"device_class": device_class} if device_class else {}
            yield from self._entity("sensor", device, name, topic, f"value_json.{field}", about)

    def _entity(
        self,
        component: str,
        device: tuple[str, str],
        name: str,
        topic: str,
        template: str,
        about: dict[str, Any],
    ) -> Iterator[Post]:
        device_id = f"tocsin_{self._board.network_id}_{device[0]}"
        if (unique_id := f"{device_id}_{name}") not in self._discovered:
            self._discovered.add(unique_id)
            yield (
                f"{self._settings.discovery_prefix}/{component}/{device_id}/{name}/config",
                {
                    "name": name.replace("_", " ").capitalize(),
                    "unique_id": unique_id,
                    "state_topic": topic,
                    "value_template": f"{{{{ {template} }}}}",
                    "availability_topic": f"{self._root}/gateway",
                    "device": {"identifiers": [device_id], "name": device[1]},
                    "origin": {"name": "Tocsin", "sw_version": __version__},
                    **about,
                },
            )


def _alarm(hazards: list[dict[str, Any]]) -> dict[str, Any]:
    found = {(hazard["hazard"], hazard["level"]) for hazard in hazards}
    worst = {str(h): next((x for x in LEVELS if (str(h), x) in found), "none") for h in Hazard}
    return worst | {"unacknowledged": sum(hazard["needs_answer"] for hazard in hazards)}
