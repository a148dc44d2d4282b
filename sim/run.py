"""Run a scenario from start to end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tocsin.agents.status import describe_verdict
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.messages import Level
from tocsin.sim.aftermath import aftermath
from tocsin.sim.aircraft import Track, add_drones
from tocsin.sim.alerts import Warnings, warnings_of
from tocsin.sim.chronicle import Chronicle, Moment
from tocsin.sim.exodus import Exodus, Plans, evacuate
from tocsin.sim.film import Film, Shot, shot_times_s
from tocsin.sim.network import Network
from tocsin.sim.planning import add_planners
from tocsin.sim.scenario import NodeFault, Scenario
from tocsin.sim.station import Station
from tocsin.sim.streets import with_streets
from tocsin.sim.world import World


@dataclass(frozen=True)
class Outcome:
    summary: dict[str, Any]  # Ready to print as JSON.
    moments: list[Moment]
    shots: list[Shot]
    links: list[tuple[int, int]]
    world: World
    warnings: Warnings
    plans: Plans = ()
    exodus: Exodus | None = None
    tracks: Sequence[Track] = ()  # Of the drones, which are the last of the world's sites.


def simulate(
    scenario: Scenario,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
    until_confirmed: bool = False,
    attach: Callable[[Network, World], None] = lambda network, world: None,
) -> Outcome:
    """`attach` may change the network before its first boot."""
    world = World(scenario, seed)
    kit = scenario.node, scenario.hardware, scenario.radio
    start_wall_s = scenario.zoned_start.timestamp()
    with (
        with_streets(scenario.people, world) as people,
        Network(world.sites, *kit, world, seed, start_wall_s, world.landscape) as network,
    ):
        chronicle, film = Chronicle(world, network), Film(network)
        _schedule_losses(world, network)
        drones = add_drones(network, world, people)
        plans = add_planners(network, people) if people else []
        attach(network, world)
        times_s = shot_times_s(world)
        for number, time_s in enumerate(times_s, start=1):
            network.run_until(time_s)
            film.shoot()
            progress(number / len(times_s))
            if until_confirmed and chronicle.first_confirmed_s is not None:
                break
        summary, exodus = _summary(world, network, chronicle, film.shots[-1]), None
        moments = list(chronicle.moments)
        if people and chronicle.first_confirmed_s is not None:
            exodus = evacuate(world, people, chronicle.first_confirmed_s, plans, seed)
            summary["evacuation"] = exodus.summary() | {"plans": len({p.exits for _, p in plans})}
    warnings = list(warnings_of(scenario, film.shots))
    moments = sorted([*moments, *aftermath(warnings, exodus)], key=lambda moment: moment.time_s)
    if drones:
        summary["drones"] = [drone.summary() for drone in drones]
    links, tracks = network.channel.links, [drone.track for drone in drones]
    return Outcome(summary, moments, film.shots, links, world, warnings, plans, exodus, tracks)


def _schedule_losses(world: World, network: Network) -> None:
    for station, burns_s in zip(network.stations, world.burns_s, strict=True):
        if burns_s < math.inf:
            network.loop.call_at(burns_s, station.burn)
    for fault in world.scenario.faults:
        _schedule(fault, network)


def _schedule(fault: NodeFault, network: Network) -> None:
    stations = {station.name: station for station in network.stations}
    if fault.node not in stations:
        raise InputError(
            f"faults: no node is called '{fault.node}'; {suggest(fault.node, stations)}"
        )
    network.loop.call_at(fault.at_s, _set_fault, stations[fault.node], fault, True)
    network.loop.call_at(fault.until_s, _set_fault, stations[fault.node], fault, False)


def _set_fault(station: Station, fault: NodeFault, active: bool) -> None:
    match fault.kind:
        case "flat_battery" if active:  # The sun ends this one.
            station.supply.drain(station.network.now_s)
            station.check_supply()
        case "power_cut":
            station.unplugged = active
            station.lose_power("power cut") if active else station.check_supply()
        case "dead_sensor":
            station.sensor_fault = "dead" if active else None
        case "stuck_sensor":
            station.sensor_fault = "stuck" if active else None


def _summary(world: World, network: Network, chronicle: Chronicle, last: Shot) -> dict[str, Any]:
    scenario = world.scenario
    ignition_s = min((fire.at_s for fire in scenario.fires), default=0.0)

    def after_ignition(time_s: float | None) -> float | None:
        return None if time_s is None else round(time_s - ignition_s, 1)

    stations = network.stations
    return {
        "scenario": scenario.name,
        "seed": network.seed,
        "nodes": len(stations) - len(scenario.drones),
        "simulated_s": last.time_s,
        "first_suspected_s": after_ignition(chronicle.first_suspected_s),
        "first_confirmed_s": after_ignition(chronicle.first_confirmed_s),
        "all_informed_s": after_ignition(chronicle.all_informed_s),
        **(_surge_summary(world, chronicle) if scenario.gauges else {}),
        "false_confirmed": chronicle.false_confirmed,
        "hazards": [describe_verdict(verdict) for verdict in last.verdicts],
        "burnt": sum(station.burnt for station in stations),
        "brownouts": sum(station.brownouts for station in stations),
        "agent_crashes": len(network.crashes),
        "frames_sent": sum(len(station.radio.sent) for station in stations),
        "duty_cycle_violations": network.channel.duty_cycle_violations(),
        "trace_sha256": network.trace_sha256,
    }


def _surge_summary(world: World, chronicle: Chronicle) -> dict[str, float | None]:
    storm = world.storm

    def lead_h(level: Level) -> float | None:
        told_s = chronicle.surge_told_s.get(level)
        return round((storm.peak_s - told_s) / 3600, 1) if storm and told_s is not None else None

    return {
        "surge_peak_m": round(storm.peak_m, 3) if storm else None,
        "surge_notified_lead_h": lead_h(Level.SUSPECTED),
        "surge_confirmed_lead_h": lead_h(Level.CONFIRMED),
    }
