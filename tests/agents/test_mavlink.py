import asyncio
import json
import os
import socket
from contextlib import asynccontextmanager

import pytest
from commands import running_node, tocsin, tocsin_json, wait_for
from pymavlink.dialects.v20 import common as mav
from vehicle import Vehicle

from tocsin.agents.drone.autopilot import PilotsOwnError
from tocsin.agents.drone.mavlink.driver import Mavlink, MavlinkSettings
from tocsin.agents.drone.mavlink.missions import FENCE, MISSION, are_same, item_of
from tocsin.agents.drone.mavlink.telemetry import Instruments
from tocsin.agents.drone.routing import Fence, Item
from tocsin.runtime.errors import DeviceError
from tocsin.runtime.geo import Place
from tocsin.runtime.host import HostPlatform
from tocsin.runtime.messages.flight import Observation, Seen, Telemetry
from tocsin.runtime.node import Node

HOME = Place(47.4, 8.5)


def waypoints(count, east_m=0):
    places = (HOME.moved(east_m, 50 * n) for n in range(count))
    return [Item(16, 3, (0, 0, 0, 0), at.lat, at.lon, 60) for at in places]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@asynccontextmanager
async def connected(address, tmp_path):
    node, told = Node("drone", HostPlatform(tmp_path)), []
    driver = Mavlink(node, MavlinkSettings(address))
    task = asyncio.create_task(driver.run(told.append))
    try:
        await until(lambda: told and told[-1].place)
        yield driver, told
    finally:
        task.cancel()
        await asyncio.wait([task])
        node.store.close()


async def test_a_mission_and_a_fence_cross_a_line_that_loses_packets(tmp_path):
    mission, fence = waypoints(12), Fence(circles=((HOME.moved(900, 0), 200.0),)).items()
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (driver, told):
            vehicle.loss = 0.1
            await driver.load(mission, fence)
            vehicle.loss = 0.0
            assert are_same(fence, await driver._lists.download(FENCE))
            await until(lambda: vehicle.missions and told[-1].place and told[-1].battery)
    assert vehicle.lost > 3
    assert are_same(mission, list(map(item_of, vehicle.missions[-1])))
    assert told[-1].battery == pytest.approx(0.9, abs=0.011)
    assert told[-1].place.distance_m(HOME) < 0.1


async def test_the_pilots_mission_and_fence_come_back_even_after_a_reboot(tmp_path):
    theirs, our_fence = (
        waypoints(3, east_m=500),
        Fence(circles=((HOME.moved(900, 0), 200),)).items(),
    )
    their_fence = [Item(5003, 0, (3000, 0, 0, 0), HOME.lat, HOME.lon)]
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (driver, _):
            await driver._lists.write(MISSION, theirs)
            await driver._lists.write(FENCE, their_fence)
            await driver.load(waypoints(5), our_fence)
            await driver.load(waypoints(4), our_fence)
            assert are_same(their_fence + our_fence, await driver._lists.download(FENCE))
        async with connected(vehicle.address, tmp_path) as (driver, _):
            await driver.unload()
            assert are_same(theirs, await driver._lists.download(MISSION))
            assert are_same(their_fence, await driver._lists.download(FENCE))


async def test_a_withdrawn_flight_leaves_an_armed_vehicle_no_mission_at_all(tmp_path):
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (driver, told):
            await driver._lists.write(MISSION, theirs := waypoints(3, east_m=500))
            await driver.load(waypoints(2), Fence(circles=((HOME.moved(900, 0), 200),)).items())
            for armed, left in ((True, []), (False, theirs)):
                vehicle.arm(armed)
                await until(lambda armed=armed: told[-1].armed is armed)
                await driver.unload()
                assert are_same(left, await driver._lists.download(MISSION))
            assert await driver._lists.download(FENCE) == []


async def test_ardupilot_gets_its_home_as_the_first_item(tmp_path, monkeypatch):
    # mavsdk calls itself generic.
    monkeypatch.setattr(mav, "MAV_AUTOPILOT_ARDUPILOTMEGA", mav.MAV_AUTOPILOT_GENERIC)
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (driver, _):
            await driver.load(mission := waypoints(3, east_m=100), [])
            await until(lambda: vehicle.missions)  # mavsdk tells of it from another thread.
            home, *rest = map(item_of, vehicle.missions[-1])
            assert Place(home.lat, home.lon).distance_m(HOME) < 0.1
            assert are_same(mission, rest)
            assert [p.seq for p in vehicle.sent if p.get_type() == "MISSION_SET_CURRENT"][-1] == 1


async def test_it_starts_no_unarmed_vehicle_and_takes_over_no_flight_of_the_pilots(tmp_path):
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (driver, told):
            await driver.load(waypoints(2), [])
            with pytest.raises(DeviceError, match="not armed"):
                await driver.start()
            await driver._lists.write(MISSION, waypoints(3, east_m=500))
            vehicle.arm()
            await until(lambda: told[-1].armed)
            with pytest.raises(PilotsOwnError):
                await driver.load(waypoints(2), [])
    assert vehicle.commands() == {mav.MAV_CMD_SET_MESSAGE_INTERVAL}


async def test_the_pilot_reports_from_the_ground_station(tmp_path):
    with Vehicle(HOME) as vehicle:
        async with connected(vehicle.address, tmp_path) as (_, told):
            for command, where in ((31010, (0, 0)), (31011, (47.5, 8.5))):
                params = 0, 0, 0, 0, *where, 0
                vehicle.say_as_pilot(mav.MAVLink_command_long_message(1, 191, command, 0, *params))
            await until(lambda: sum(isinstance(each, Observation) for each in told) == 2)
    assert [each for each in told if isinstance(each, Observation)] == [
        Observation(Seen.FIRE),
        Observation(Seen.ROAD_BLOCKED, Place(47.5, 8.5)),
    ]


async def test_silence_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tocsin.agents.drone.mavlink.driver.SILENCE_MAX_BEATS", 1)
    with socket.socket(type=socket.SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = MavlinkSettings(f"udpout:127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(DeviceError, match="no autopilot has spoken"):
            await Mavlink(Node("drone", HostPlatform(tmp_path)), settings).run(print)


def replay(path):
    """Every state that a log's frames lead to, through our own connection."""
    os.environ["MAVLINK20"] = "1"
    from pymavlink import mavutil

    from tocsin.agents.drone.mavlink.connection import Connection

    instruments, states, packets = Instruments(), [], []
    connection, log = Connection(packets.append, None), mavutil.mavlink_connection(str(path))
    while logged := log.recv_msg():
        if logged.get_type() == "BAD_DATA":
            continue
        connection.datagram_received(bytes(logged.get_msgbuf()), None)
        if (packets[-1].get_srcSystem(), packets[-1].get_srcComponent()) == connection.vehicle:
            instruments.hear(packets[-1], logged._timestamp, logged._timestamp)
            states.append(instruments.read(logged._timestamp))
    log.close()
    return states, packets


def test_a_real_copter_log_has_no_place_before_its_fix_and_a_battery_that_drains(data):
    states, _ = replay(data / "air/mavlink/copter_flight.tlog")
    placed = [state for state in states if state.place]
    assert states[0] == Telemetry()
    assert len(placed) / len(states) == pytest.approx(2684 / 2833, abs=0.01)  # Its fixes.
    assert max(state.place.distance_m(Place(-35.3627, 149.1656)) for state in placed) < 500
    assert any(state.airborne for state in placed)
    assert not states[-1].airborne
    assert states[-1].battery < placed[0].battery <= 0.99


def test_a_real_plane_log_has_no_battery_gauge_and_a_mission_that_reads_back(data):
    states, packets = replay(data / "air/mavlink/vtol.tlog")
    assert {state.battery for state in states} == {None}
    assert states[-1].home.distance_m(Place(-35.361, 149.165)) < 500
    items = [item_of(p) for p in packets if p.get_type() == "MISSION_ITEM_INT"]
    assert len(items) == 10
    assert are_same([item._replace(params=(item.params[0], 0, 0, 0)) for item in items], items)
    assert not are_same([item._replace(lat=item.lat + 1e-5) for item in items], items)


def test_a_node_process_proposes_a_flight_and_steers_it_round_a_new_zone(tmp_path, broker):
    ridge = HOME.moved(0, 2500)
    (tmp_path / "sites.csv").write_text(
        f"name,lat,lon,role\nridge,{ridge.lat},{ridge.lon},\nkestrel,{HOME.lat},{HOME.lon},Drone\n"
    )
    town = tmp_path / "town"
    mqtt = "--mqtt", "127.0.0.1", "--port", broker.port
    tocsin_json("init", tmp_path / "sites.csv", "--out", town, "--simulated", *mqtt)
    node, drone, zones = (
        town / "ridge/node.yaml",
        town / "kestrel/node.yaml",
        town / "kestrel/zones",
    )
    (zones / "none.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    assert "not running" in tocsin("observe", node, "fire").stderr

    with Vehicle(HOME) as vehicle:
        config = drone.read_text().replace("/dev/serial0", vehicle.address)
        drone.write_text(config.replace("  zones: zones", "  zones: zones\n  poll_s: 0.5"))
        with running_node(node), running_node(drone):
            wait_for(lambda: tocsin("observe", node, "fire").returncode == 0)
            wait_for(lambda: "is loaded: check a suspected fire" in vehicle.texts())
            first = wait_for(lambda: vehicle.missions)[-1]
            assert {mav.MAV_CMD_NAV_TAKEOFF, mav.MAV_CMD_NAV_LAND} <= {i.command for i in first}

            vehicle.arm()
            vehicle.height_m, centre = 80, HOME.moved(0, 1200)
            corners = [
                centre.moved(x * 700, y * 200) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))
            ]
            ring = [[at.lon, at.lat] for at in (*corners, corners[0])]
            shape = {"type": "Polygon", "coordinates": [ring]}
            wait_for(lambda: sum(p.get_type() == "HEARTBEAT" for p in vehicle.sent[-4:]) >= 3)
            (zones / "new.geojson").write_text(json.dumps({"type": "Feature", "geometry": shape}))
            wait_for(lambda: "New route" in vehicle.texts() and vehicle.missions[-1] is not first)
            easts_m = [
                HOME.offset_to(Place(i.x / 1e7, i.y / 1e7))[0] for i in vehicle.missions[-1] if i.x
            ]
            assert max(map(abs, easts_m)) > 700

            assert [h["level"] for h in tocsin_json("status", node)["hazards"]] != ["confirmed"]
            tocsin_json("observe", drone, "fire", "--at", f"{ridge.lat},{ridge.lon}")
            wait_for(lambda: "confirmed" in tocsin("status", node, "--json").stdout)
            wait_for((town / "kestrel/state/flight.html").exists)
    assert vehicle.commands() == {mav.MAV_CMD_SET_MESSAGE_INTERVAL}
