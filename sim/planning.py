"""Puts planners on a few simulated nodes, and keeps the plans that they come to follow."""

from msgspec.structs import replace

from tocsin.agents.evacuation.agent import Planner, load_town
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.messages.public import Evacuation
from tocsin.runtime.settings import Plugin
from tocsin.sim.exodus import planner_settings
from tocsin.sim.network import Network
from tocsin.sim.people import PeopleSettings
from tocsin.sim.station import Station


def add_planners(network: Network, people: PeopleSettings) -> list[tuple[float, Evacuation]]:
    """Call it before the first boot. The list fills as the network runs."""
    settings, plans = planner_settings(people), list[tuple[float, Evacuation]]()
    load_town(settings)
    stations = {station.name: station for station in network.stations if not station.airframe}
    names = list(stations)
    for name in dict.fromkeys(people.planners or (names[0], names[len(names) // 2], names[-1])):
        if name not in stations:
            raise InputError(f"people.planners: no node is called '{name}'; {suggest(name, names)}")
        config = stations[name].config
        stations[name].config = replace(
            config, agents=(*config.agents, Plugin("evacuation", Planner, settings))
        )

    def keep(plan: Evacuation) -> None:
        if not plans or plan.generation >= plans[-1][1].generation:
            plans.append((network.now_s, plan))

    def listen(station: Station, event: str) -> None:
        # A drone's plan reaches drivers only through a node on the ground.
        if event == "boot" and station.node and not station.airframe:
            station.node.bus.subscribe(Evacuation, keep, network.crashes.append)

    network.observers.append(listen)
    return plans
