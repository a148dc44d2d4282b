"""Test your own agent on one node or a small mesh, in virtual time.

In pytest, ask for the `testbed` fixture. Elsewhere, use `with Testbed(...) as bed`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from tocsin.agents.config import Behaviour
from tocsin.comms.keys import Role
from tocsin.comms.operators import Operator
from tocsin.comms.updates import roster_update
from tocsin.runtime import Agent, Heard, Message, Shared
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazards, Signed, Verdict
from tocsin.runtime.settings import Plugin
from tocsin.runtime.sites import Site
from tocsin.sim.desk import CLEAN_AIR
from tocsin.sim.hardware import HardwareSettings
from tocsin.sim.network import BOOT_SPREAD_S, Network
from tocsin.sim.radio import RadioSettings
from tocsin.sim.station import Station

ORIGIN = Place(39.0, -121.0)
START_WALL_S = 1_800_000_000.0


class Probe:
    """One node of a testbed: set its `air`, pull its plug, and see what its agents said."""

    def __init__(self, station: Station, bed: Testbed) -> None:
        self.station = station
        self.id = station.keys.id
        self.air = dict(CLEAN_AIR)
        self._bed = bed
        self._messages: defaultdict[type, list[Any]] = defaultdict(list)

    @property
    def hazards(self) -> tuple[Verdict, ...]:
        latest = self.station.node and self.station.node.bus.latest(Hazards)
        return latest.verdicts if latest else ()

    def messages[M: Message](self, kind: type[M]) -> list[M]:
        """Every message of this class on the node's bus so far."""
        return list(self._messages[kind])

    def heard[S: Shared](self, kind: type[S]) -> list[Heard[S]]:
        """What reached this node's agents through the mesh. One of them must subscribe to it."""
        found = [heard for heard in self._messages[Heard] if type(heard.message) is kind]
        node = self.station.node
        if not found and node and kind not in node.bus.shared_types():
            raise LookupError(f"no agent here subscribes to Heard[{kind.__name__}]; add a handler")
        return found

    def publish(self, message: Message) -> None:
        node = self.station.node
        assert node, "this node is off"
        self._bed.act(lambda: node.bus.publish(message))

    def power_off(self) -> None:
        """Without notice: unsynced writes are lost."""
        self.station.unplugged = True
        self._bed.act(lambda: self.station.lose_power("power cut"))

    def power_on(self) -> None:
        self.station.unplugged = False
        self._bed.act(self.station.check_supply)

    def _listen(self) -> None:
        assert self.station.node, "it has just booted"
        self.station.node.bus.tap(
            lambda message: self._messages[type(message)].append(message),
            self.station.network.crashes.append,
        )


class Testbed:
    """Full nodes in clean air, booted and joined by simulated LoRa.

    `nodes` is a count, for a line with `spacing_m` between them, or positions in metres.
    Further keywords are a node's config sections, such as `sampling=SamplingSettings(...)`.
    A run of months should not `keep_messages`.
    """

    __test__ = False  # Not a pytest class, despite its name.

    def __init__(
        self,
        *agents: type[Agent] | Plugin[Agent],
        nodes: int | Sequence[tuple[float, float]] = 1,
        spacing_m: float = 500.0,
        seed: int = 0,
        radio: RadioSettings | None = None,
        hardware: HardwareSettings | None = None,
        keep_messages: bool = True,
        **sections: Any,
    ) -> None:
        self.sunlight_w_m2 = 200.0
        self.allow_crashes = False
        positions = (
            [(i * spacing_m, 0.0) for i in range(nodes)] if isinstance(nodes, int) else nodes
        )
        sites = [Site(f"node-{i}", ORIGIN.moved(*at_m)) for i, at_m in enumerate(positions)]
        plugins = tuple(a if isinstance(a, Plugin) else Plugin.of(a) for a in agents)
        self.network = Network(
            sites,
            Behaviour(agents=plugins, **sections),
            hardware or HardwareSettings(),
            radio or RadioSettings(),
            self,
            seed,
            START_WALL_S,
        )
        self._probes = [Probe(station, self) for station in self.network.stations]
        if keep_messages:
            self.network.observers.append(self._observe)
        self.network.run_until(BOOT_SPREAD_S)

    def run(self, seconds: float = 0.0, *, minutes: float = 0.0, hours: float = 0.0) -> None:
        """Let time pass. An agent's crash is raised here, unless `allow_crashes` is set."""
        self.network.run_until(self.network.now_s + seconds + 60 * minutes + 3600 * hours)
        if self.network.crashes and not self.allow_crashes:
            raise self.network.crashes[0]

    def act(self, action: Callable[[], object]) -> None:
        """Do something inside the loop, now."""
        self.network.loop.call_soon(action)
        self.run(0.001)

    def operator(self, name: str) -> Operator:
        """Enrol one, and let half an hour pass while the roster spreads."""
        authority = self.network.authority
        authority.roster = dict(authority.roster)  # The nodes' keys share the old one.
        keys = authority.enrol(name, ORIGIN, Role.OPERATOR)
        self[0].publish(Signed(roster_update(authority)))
        self.run(minutes=30)
        return Operator.of(keys)

    def partition(self, *cut_off: Probe) -> None:
        """Let these nodes hear only each other. With none, heal the network."""
        for probe in self:
            probe.station.radio.side = int(probe in cut_off)

    def air(self, station: int, time_s: float) -> dict[str, float]:
        return self._probes[station].air

    def exposure(self, time_s: float) -> tuple[float, float]:
        return self.sunlight_w_m2, CLEAN_AIR["temperature"]

    def __getitem__(self, index: int) -> Probe:
        return self._probes[index]

    def __iter__(self) -> Iterator[Probe]:
        return iter(self._probes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.network.__exit__()

    def _observe(self, station: Station, event: str) -> None:
        if event == "boot":
            self._probes[station.index]._listen()
