"""The gateway's guards and its history in process, and what it learns by radio in virtual time."""

import asyncio
import json
import sqlite3
import ssl
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp.test_utils import make_mocked_request
from commands import free_port
from msgspec.structs import replace
from small_town import write_town

from tocsin.agents.evacuation.agent import Planner
from tocsin.agents.gateway import access
from tocsin.agents.gateway.actions import read_request
from tocsin.agents.gateway.agent import tls_of
from tocsin.agents.gateway.board import Board
from tocsin.agents.gateway.history import Event, History
from tocsin.agents.gateway.observer import Observer
from tocsin.agents.gateway.settings import GatewaySettings
from tocsin.agents.gateway.site import VIEWERS_MAX, Site
from tocsin.agents.gateway.town import TownMap
from tocsin.comms.keys import Authority, Role
from tocsin.comms.operators import Operator
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place
from tocsin.runtime.messages import Hazard, Heard, Outgoing, Report, Signed
from tocsin.runtime.messages.learning import AgreedPattern, AgreedPatterns
from tocsin.runtime.messages.vitals import Vitals
from tocsin.runtime.settings import Plugin

HERE = Place(39, -121)
DRILL = {"do": "drill"}
TOKEN = "0123456789abcdef"
PRIVATE = ("api/state", "api/stream", "api/ground", "api/nodes/1", "metrics", "cap.atom")
PRIVATE += ("cap/x.xml", "export/readings.csv", "export/events.csv", "export/map.geojson")


def new_board():
    board = Board(History(None, 1 << 20), lambda: 1.8e9)
    board.post("network", {"gateway": "hall", "gateway_id": 1, "exercise": False})
    return board


@pytest.fixture(scope="module")
def ann(tmp_path_factory):
    keys, path = Authority().enrol("ann", HERE, Role.OPERATOR), tmp_path_factory.mktemp("k") / "key"
    Operator.of(keys).save(path, "correct horse")
    return keys, path


@pytest.fixture
async def serve(ann, tmp_path):
    async def start(**more):
        board, sent, clock = new_board(), [], SimpleNamespace(now_s=0.0)
        board.roster = dict(ann[0].roster)
        config = GatewaySettings(port=free_port(), operators=(ann[1],), **more)

        async def send(envelope):
            sent.append(envelope)

        site = Site(board, config, send)
        site.door.access = access.Access(board, config.operators, lambda: clock.now_s)
        await stack.enter_async_context(site.serving(tls_of(config, tmp_path)))
        trust = ssl.create_default_context(cafile=config.cert_file)
        trust.check_hostname = False
        jar, connector = aiohttp.CookieJar(unsafe=True), aiohttp.TCPConnector(ssl=trust)
        client = aiohttp.ClientSession(config.url, cookie_jar=jar, connector=connector)
        await stack.enter_async_context(client)

        async def status(path, body=None, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            method = "GET" if body is None else "POST"
            async with client.request(method, f"/{path}", json=body, headers=headers) as response:
                return response.status

        async def log_in():
            body = {"name": " ANN", "passphrase": "correct horse"}
            response = await client.post("/api/login", json=body)
            return (await response.json())["proof"], response.headers["Set-Cookie"]

        return SimpleNamespace(
            status=status,
            log_in=log_in,
            sent=sent,
            board=board,
            clock=clock,
            client=client,
            url=config.url.rstrip("/"),
        )

    async with AsyncExitStack() as stack:
        yield start


async def test_loopback_may_look_but_not_act_and_not_by_another_name(serve):
    site = await serve()
    assert await site.status("api/state") == await site.status("metrics", Host="localhost:9") == 200
    for path in PRIVATE:
        assert await site.status(path, Host="rebound.invalid") == 401
        assert await site.status(path, X_Forwarded_For="192.0.2.1") == 401
    assert await site.status("api/act", DRILL) == 401
    assert await site.status("export/readings.csv?since=soon") == 400

    proof, cookie = await site.log_in()
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert await site.status("api/act", DRILL) == 401
    assert (
        await site.status("api/act", DRILL, X_Tocsin_Proof=proof, Content_Type="text/plain") == 415
    )
    assert await site.status("api/act", ["x" * 300_000], X_Tocsin_Proof=proof) == 413
    wordy = {"do": "burn", "place": [39, -121], "radius_m": 9, "duration_s": 9, "name": "é" * 99}
    assert await site.status("api/act", wordy, X_Tocsin_Proof=proof) == 400
    assert site.sent == []
    assert await site.status("api/act", DRILL, X_Tocsin_Proof=proof) == 200
    site.clock.now_s = access.SIGNING_S
    assert await site.status("api/act", DRILL, X_Tocsin_Proof=proof) == 401
    assert await site.status("api/state", Host="proxy.invalid") == 200
    assert len(site.sent) == 1


async def test_a_closed_gateway_shows_nothing_without_a_login_or_a_token(serve, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    access.own_certificate(tmp_path / "own.pem")
    site = await serve(
        login_to_view=True, token_file=tmp_path / "token", cert_file=tmp_path / "own.pem"
    )
    assert {await site.status(path) for path in PRIVATE} == {401}
    assert "hall" not in await (await site.client.get("/api/session")).text()
    assert await site.status("metrics", Authorization=f"Bearer {TOKEN}") == 200
    assert await site.status("metrics", Authorization="Bearer é") == 401
    assert await site.status("api/act", DRILL, Authorization=f"Bearer {TOKEN}") == 401
    assert "Secure" in (await site.log_in())[1]
    stream = await site.client.get("/api/stream")
    assert b"hall" in await stream.content.readline()
    site.board.roster = {}  # The root has retired her.
    await stream.read()
    assert await site.status("api/state") == 401


def test_off_loopback_there_is_no_plain_http_and_no_anonymous_view(ann, tmp_path):
    config = GatewaySettings(host="0.0.0.0", operators=(ann[1],))  # It is never started.
    request = make_mocked_request("GET", "/metrics", {"Host": "127.0.0.1"})
    assert not Site(new_board(), config, None).door.may_view(request)
    assert tls_of(config, tmp_path) and (tmp_path / "gateway.pem").stat().st_mode & 0o077 == 0


async def test_guessing_is_slowed_even_in_parallel_and_then_forgiven(serve):
    site = await serve()
    guesses = (site.status("api/login", {"name": "ann", "passphrase": f"{n}"}) for n in range(12))
    assert sorted(await asyncio.gather(*guesses)) == [400] * 5 + [429] * 7
    site.clock.now_s = 61
    assert await site.status("api/login", {"name": "bob", "passphrase": "correct horse"}) == 400
    assert await site.log_in()


async def test_a_crowd_of_pages_is_turned_away_and_an_operator_still_acts(serve):
    site = await serve()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as crowd:
        url = site.url + "/api/stream"
        pages = await asyncio.gather(*(crowd.get(url) for _ in range(VIEWERS_MAX + 20)))
        assert sorted(page.status for page in pages) == [200] * VIEWERS_MAX + [503] * 20
        assert await site.status("api/act", DRILL, X_Tocsin_Proof=(await site.log_in())[0]) == 200


WITNESSED = new_board()
WITNESSED.held.add(Heard(Report(Hazard.WILDFIRE), 1, "n", "node", HERE, 0, 5, 0.0), 0.0)


def test_a_dismissal_from_an_outdated_page_is_refused():
    with pytest.raises(InputError, match="look again"):
        read_request(b'{"do": "dismiss", "reports": [[1, 0, 4]]}').commands(WITNESSED)


async def test_history_keeps_its_size_and_drops_alerts_last(tmp_path):
    path, size_max = tmp_path / "history.db", 200_000
    history = History(path, size_max)

    async def kept(readings=0, **events):
        for n in range(readings):
            history.add_reading(n, n % 50, {"pm25": 5.0}, {})
        for kind, numbers in events.items():
            for n in numbers:
                history.add_event(Event(f"{kind} {n}", "t", kind, "", "x" * 100))
        texts = [text async for rows in history.events("") for (text,) in rows]
        count = sum([len(rows) async for rows in history.readings(0)])
        return count, *(
            sum(f'"{kind}"' in text for text in texts) for kind in ("fault", "confirmed")
        )

    readings, *events = await kept(20_000, confirmed=range(100), fault=range(100))
    assert 0 < readings < 20_000 and events == [100, 100]
    readings, faults, alerts = await kept(fault=range(100, 3000))
    assert (readings, alerts) == (0, 100) and faults < 3000
    assert (await kept(confirmed=range(100, 3000)))[:2] == (0, 0)
    history.close()
    assert path.stat().st_size <= size_max + 8192
    reopened = History(path, size_max)
    assert not reopened.add_event(reopened.latest_events(1)[0])


def test_a_damaged_or_later_history_is_left_alone_and_the_gateway_goes_on(tmp_path):
    (damaged := tmp_path / "a.db").write_bytes(b"not a database" * 100)
    sqlite3.connect(later := tmp_path / "b.db").execute(
        "PRAGMA user_version = 99"
    ).connection.close()
    for path in (damaged, later):
        before, history = path.read_bytes(), History(path, 1 << 20)
        assert history.add_event(Event("k", "t", "action", "", "")) and history.fault
        history.close()
        assert path.read_bytes() == before


def watch(bed, *agents, town=None):
    board = Board(History(None, 1 << 20), lambda: 1.8e9 + bed.network.now_s)
    board.town, station = town, bed[0].station
    station.config = replace(station.config, agents=(Plugin("gateway", Observer, board), *agents))
    bed[0].power_off()
    bed[0].power_on()
    return board


def test_far_nodes_report_by_radio_only_while_watched_and_silence_shows(testbed):
    bed = testbed(nodes=4, spacing_m=1100)

    def sent(hours):
        before = len(bed[3].messages(Outgoing))
        bed.run(hours=hours)
        return sum(out.kind is Vitals for out in bed[3].messages(Outgoing)[before:])

    assert sent(1) == 0
    board = watch(bed)
    bed[3].station.sensor_fault = "dead"
    assert 20 <= sent(2) <= 25
    far = board.nodes[4]
    assert (far.state, 3 in far.neighbours, far.charge_percent > 0) == ("fault", True, True)
    assert "no answer" in far.faults and "pm25" in far.imputed and not far.readings
    bed[3].power_off()
    bed.run(minutes=20)
    assert [node.state for node in board.nodes.values()] == ["ok", "ok", "ok", "silent"]
    assert board.events[-1].text == "node-3: has fallen silent"
    (*_, late) = (heard for heard in bed[0].heard(Vitals) if heard.name == "node-3")
    bed[0].publish(late)  # Sent before the silence, and long on its way.
    assert "no answer" in board.events[-1].text
    assert board.events[-1].time >= board.events[-2].time
    bed[0].publish(AgreedPatterns((AgreedPattern(("wind rises", "smoke"), 3, 4, (1, 2)),)))
    assert board.sections["patterns"][0]["text"] == "wind rises, then smoke: 3 of 4 times"
    bed[0].power_off()
    bed[3].power_on()
    sent(6.5)
    assert sent(2) == 0


def test_an_alarm_needs_an_answer_also_once_its_witnesses_are_silent(testbed):
    bed = testbed(nodes=3, spacing_m=150, without=("detection",))
    ann = bed.operator("ann")
    watch(bed)
    for probe in (bed[1], bed[2]):
        probe.publish(Outgoing.of(Report(Hazard.WILDFIRE), Hazard.WILDFIRE))
    bed.run(minutes=70)
    board = watch(bed)
    bed.run(minutes=1)
    (hazard,) = board.sections["hazards"]
    assert (hazard["level"], hazard["needs_answer"]) == ("stale", True)
    reports = [(heard.origin, heard.key, heard.version) for heard in board.held.of(Report)]
    request = json.dumps({"do": "acknowledge", "level": "stale", "reports": reports})
    bed[0].publish(Signed(ann.sign_all(read_request(request.encode()).commands(board))))
    bed.run(minutes=1)
    assert not board.sections["hazards"][0]["needs_answer"]


def test_the_plan_shown_follows_a_closure_and_one_operator_undoes_anothers_orders(
    testbed, tmp_path
):
    files, bed = write_town(tmp_path), testbed(nodes=[(0, 2000), (0, 2300)])
    ann, bob = bed.operator("ann"), bed.operator("bob")
    board = watch(bed, Plugin("evacuation", Planner, files), town=TownMap(files))
    for probe in bed:
        probe.air |= {"pm25": 600, "co": 6}

    def act(operator, **request):
        commands = read_request(json.dumps(request).encode()).commands(board)
        bed[0].publish(Signed(operator.sign_all(commands, version=int(bed.network.now_s))))
        bed.run(minutes=8)
        return {e["name"]: e["households"] for e in board.sections["plan"]["exits"] if e["lines"]}

    bed.run(minutes=10)
    assert act(ann, do="road", road="West Road", state="close") == {"east": 200}
    act(bob, do="road", road="west rd", state="open")
    assert act(bob, do="road", road="East Road", state="close") == {"west": 200}
    place = bed[0].station.keys.member.place
    act(ann, do="burn", place=[place.lat, place.lon], radius_m=900, duration_s=9000)
    assert board.sections["hazards"][0]["level"] == "planned"
    act(bob, do="end_burn", number=board.sections["burns"][0]["number"])
    assert (board.sections["hazards"][0]["level"], board.sections["burns"]) == ("confirmed", [])
