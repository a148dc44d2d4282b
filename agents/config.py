"""A node's config file, gathered from the sections that each part declares."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from tocsin.agents.drone.autopilot import Autopilot
from tocsin.comms.consensus import ConsensusSettings
from tocsin.comms.links import Link
from tocsin.comms.links.base import TextLink
from tocsin.models.settings import DetectionSettings
from tocsin.power.gauge import Gauge
from tocsin.power.sampling import SamplingSettings
from tocsin.power.settings import PowerSettings
from tocsin.power.waker import Waker
from tocsin.runtime.agent import Agent
from tocsin.runtime.config import load_config
from tocsin.runtime.errors import suggest
from tocsin.runtime.geo import Place
from tocsin.runtime.plugins import Catalogue
from tocsin.runtime.sensors import Sensor
from tocsin.runtime.settings import Count, Interval, Plugin, Problem, Section

# In the order that they start. The first sample is taken only once all of them listen.
STANDARD_AGENTS = {
    "recorder": "tocsin.agents.recorder:Recorder",
    "mesh": "tocsin.agents.mesh:MeshAgent",
    "consensus": "tocsin.agents.consensus:Consensus",
    "power": "tocsin.agents.power:PowerManager",
    "upkeep": "tocsin.agents.upkeep:Upkeep",
    "watch": "tocsin.agents.herald:Herald",
    "detection": "tocsin.agents.detection:Detection",
    "observer": "tocsin.agents.observer:Observer",
    "imputation": "tocsin.agents.imputation:Imputation",
    "sensing": "tocsin.agents.sensing:Sensing",
}
MOBILE_AGENTS = {  # Beside them, on a node with an autopilot.
    "autopilot": "tocsin.agents.drone.tracker:Tracker",
    "errands": "tocsin.agents.drone.errands:Errands",
}
BUILT_IN: dict[type, dict[str, str]] = {
    Agent: {
        "coordinator": "tocsin.agents.warning.coordinator:Coordinator",
        "drone": "tocsin.agents.drone.agent:Drone",
        "evacuation": "tocsin.agents.evacuation.agent:Planner",
        "gateway": "tocsin.agents.gateway.agent:Gateway",
        "forecast": "tocsin.agents.drone.anticipation:Anticipation",
        "learning": "tocsin.agents.learning:Learning",
        "pager": "tocsin.agents.paging.pager:Pager",
        "patterns": "tocsin.agents.patterns:PatternMiner",
        "roadside": "tocsin.agents.evacuation.roadside:Roadside",
        "siren": "tocsin.agents.paging.siren:Siren",
        "scout": "tocsin.agents.drone.scout:Scout",
        "warnings": "tocsin.agents.warning.agent:Warner",
        "webhook": "tocsin.agents.paging.webhook:Webhook",
    },
    Autopilot: {"mavlink": "tocsin.agents.drone.mavlink.driver:Mavlink"},
    Sensor: {
        "counter": "tocsin.runtime.sensors.counter:PulseCounter",
        "hwmon": "tocsin.runtime.sensors.linux:HwmonSensor",
        "iio": "tocsin.runtime.sensors.linux:IioSensor",
        "log": "tocsin.runtime.sensors.replay:ReplayedLog",
        "mqtt": "tocsin.agents.mqtt_sensor:MqttSensor",
        "pms5003": "tocsin.runtime.sensors.pms5003:Pms5003",
        "sentinel": "tocsin.agents.sentinel.drivers:SentinelSensor",
    },
    Gauge: {
        "ina2xx": "tocsin.power.drivers.linux:InaGauge",
        "power_supply": "tocsin.power.drivers.linux:PowerSupplyGauge",
        "system": "tocsin.power.gauge:SystemGauge",
        "vedirect": "tocsin.power.drivers.vedirect:VeDirectGauge",
    },
    Waker: {
        "command": "tocsin.power.drivers.wakers:CommandWaker",
        "rtc": "tocsin.power.drivers.wakers:RtcWaker",
        "sentinel": "tocsin.agents.sentinel.drivers:SentinelWaker",
        "witty_pi": "tocsin.power.drivers.witty_pi:WittyPi",
    },
    Link: {
        "chirpstack": "tocsin.comms.links.lorawan:ChirpStackLink",
        "meshtastic": "tocsin.comms.links.meshtastic:MeshtasticLink",
        "mqtt": "tocsin.comms.links.mqtt:MqttLink",
        "rak3172": "tocsin.comms.links.rak3172:RakLink",
        "rnode": "tocsin.comms.links.rnode:RNodeLink",
        "rockblock": "tocsin.comms.links.rockblock:RockBlockLink",
        "rockblock_webhook": "tocsin.comms.links.webhook:RockBlockWebhook",
        "things_stack": "tocsin.comms.links.lorawan:ThingsStackLink",
    },
}


class StorageSettings(Section, frozen=True):
    flush_s: Interval = 300.0  # Samples are written in batches, because SD cards wear out.
    samples_max: Count = 500_000


class Behaviour(Section, frozen=True):
    """What a node does. A scenario sets this for all its nodes, with the same keys."""

    agents: tuple[Plugin[Agent], ...] = ()  # Beside the standard ones.
    without: tuple[str, ...] = ()  # Standard agents to leave out.
    sampling: SamplingSettings = SamplingSettings()
    detection: DetectionSettings = DetectionSettings()
    consensus: ConsensusSettings = ConsensusSettings()
    power: PowerSettings = PowerSettings()
    storage: StorageSettings = StorageSettings()

    def problems(self) -> Iterator[Problem]:
        for name in self.without:
            if name not in STANDARD_AGENTS:
                what = f"'{name}' is no standard agent"
                yield Problem("without", what, suggest(name, STANDARD_AGENTS))


class NodeConfig(Behaviour, frozen=True):
    version: Literal[1] = 1
    keys: Path | None = None  # A folder from `tocsin init`. Without one, the node is on its own.
    name: str | None = None  # These two are for a node on its own: a roster has them otherwise.
    place: Place | None = None
    state_dir: Path | None = None
    sensors: tuple[Plugin[Sensor], ...] = ()
    links: tuple[Plugin[Link], ...] = ()
    gauge: Plugin[Gauge] | None = None
    waker: Plugin[Waker] | None = None  # Without one, the node never halts.
    autopilot: Plugin[Autopilot] | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for key in ("name", "place"):
            if self.keys and getattr(self, key):
                yield Problem(key, "comes from the signed roster in `keys`", "remove this line")
        if self.waker and (not self.gauge or self.gauge.name == "system"):
            what = "needs the gauge of a node's own battery: a laptop is never halted"
            yield Problem("waker", what, "set `gauge`, or remove this")
        agents = {agent.name: agent.settings for agent in self.agents}
        if pager := agents.get("pager"):
            if not any(issubclass(link.cls, TextLink) for link in self.links):
                yield Problem("agents", "`pager` has no way to phones", "add a `meshtastic` link")
            if pager.public_channel is not None and "warnings" not in agents:
                what = "`public_channel` would never carry an operator's warning"
                yield Problem("agents", what, "add the `warnings` agent")
        if not self.autopilot and any(agent.name in ("drone", "scout") for agent in self.agents):
            yield Problem("agents", "a drone needs an autopilot", "add `autopilot: {use: mavlink}`")
        if self.autopilot and self.waker:
            yield Problem("waker", "could halt the companion in flight", "remove this")
        cap_mw = self.power.cap_mw
        if cap_mw and not self.waker and cap_mw < 1000 * self.power.idle_w:
            yield Problem("power", "cap_mw is under idle_w", "add a `waker`, or raise the cap")


def load_node_config(path: Path, more: Catalogue | None = None) -> NodeConfig:
    """`more` adds built-in names, as the command line does for simulated devices."""
    extra: Mapping[type, Mapping[str, str]] = more or {}
    catalogue = {base: {**names, **extra.get(base, {})} for base, names in BUILT_IN.items()}
    config = load_config(path, NodeConfig, catalogue)
    return replace(config, state_dir=config.state_dir or path.parent / "state" / path.stem)
