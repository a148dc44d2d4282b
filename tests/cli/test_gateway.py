"""`tocsin gateway` and `tocsin drill` as processes, with mosquitto, a fake radio and Chromium."""

import csv
import http.server
import io
import json
import os
import re
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import paho.mqtt.client as mqtt
import pytest
import yaml
from commands import TOCSIN, free_port, running_node, tocsin, wait_for
from fake_modems import FakeMeshtastic
from lxml import etree
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from small_town import write_town

from tocsin.agents.status import read_status
from tocsin.comms.keys import Authority, Role
from tocsin.comms.operators import Operator
from tocsin.runtime.errors import InputError
from tocsin.sim.harness import ORIGIN

expect.set_options(timeout=90_000)
MARKUP = "=1+<img src=x>/#"
PASSPHRASE = "correct horse"
SMOKE = """
from pathlib import Path
from tocsin.runtime import Agent
from tocsin.runtime.messages import Evidence, Fault, Hazard, Report, Sample

class Smoke(Agent):
    def start(self):
        self.every(0.2, self.look)
        self.publish(Fault("sensor <b>co</b>", "no answer" if self.node.name == "creek" else None))

    def look(self):
        self.publish(Sample({"pm25": 7.0, "temperature": -3.5}))
        self.publish(Sample({"co": 0.25}, imputed=True))
        if (fire := Path(__file__).with_name(f"fire{self.node.id}")).exists():
            fire.unlink()
            self.share(Report(Hazard.WILDFIRE, (Evidence.of("pm25", 300, 6),)))
"""
PILOT = """
from tocsin.runtime import Agent, Heard, on
from tocsin.runtime.messages.flight import *

class Pilot(Agent):
    def start(self):
        self.flying = False
        self.share(FlightProposal(4, Errand.CHECK_FIRE, self.node.place.moved(500, 500), 1400, 200))
        self.every(1, lambda: self.share(DronePosition(self.node.place, 60, 80, self.flying)))

    @on
    def go(self, heard: Heard[FlightApproval]):
        self.flying = (heard.role, heard.key, heard.message.number) == ("operator", self.node.id, 4)
"""


@pytest.fixture
def town(tmp_path, broker):
    authority, stack = Authority(), ExitStack()
    roles = {"hall": Role.NODE, MARKUP: Role.NODE, "creek": Role.NODE, "kite": Role.DRONE}
    members = [
        authority.enrol(name, ORIGIN.moved(450 * i - 600, 900 - 500 * (i % 2)), role)
        for i, (name, role) in enumerate(roles.items())
    ]
    Operator.of(authority.enrol("Ann", ORIGIN, Role.OPERATOR)).save(
        tmp_path / "ann.key", PASSPHRASE
    )
    for keys in members:
        authority.save_node(keys, tmp_path / f"keys{keys.id}")
    (tmp_path / "smoke.py").write_text(SMOKE)
    (tmp_path / "pilot.py").write_text(PILOT)
    on_broker = {"host": "127.0.0.1", "port": broker.port}

    def start(number, *agents, links=(), options=(), command="node", **more):
        config = {"keys": f"keys{number}", "links": [{"use": "mqtt", **on_broker}, *links]}
        config |= {"agents": list(agents), "storage": {"flush_s": 0.5}, **more}
        path = tmp_path / f"{number}.yaml"
        path.write_text(
            yaml.safe_dump(config | {"without": ["detection", "imputation", "sensing"]})
        )
        return stack.enter_context(running_node(path, *options, command=command))

    def status(number):
        with suppress(InputError):
            return read_status(tmp_path / f"state/{number}")
        return {"hazards": [], "neighbours": [], "faults": {}, "drill_results": []}

    with stack:
        yield SimpleNamespace(
            start=start,
            status=status,
            stack=stack,
            broker=on_broker,
            id=members[0].network_id,
            ignite=lambda number: (tmp_path / f"fire{number}").touch(),
            levels=lambda number: [each["level"] for each in status(number)["hazards"]],
        )


def visit(page, url):
    def loaded():
        with suppress(BrowserError):
            return page.goto(url)

    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 390, "height": 844})
    wait_for(loaded)


def log_in(page, name, passphrase):
    page.fill("[name=name]", name)
    page.fill("[name=passphrase]", passphrase)
    page.keyboard.press("Enter")


def do(page, opener, **fields):
    page.get_by_role("button", name=opener).first.click()
    for name, value in fields.items():
        page.fill(f"dialog [name={name}]", value)
    page.click("dialog .go")
    expect(page.locator("dialog")).to_have_count(0)


def shoot(page, name):
    """Set TOCSIN_SHOTS to a folder to see the page."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if folder := os.environ.get("TOCSIN_SHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def listen(town):
    topics, client = {}, mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda _, __, message: topics.update({message.topic: message.payload})
    client.reconnect_delay_set(1, 1)
    client.connect(**town.broker)
    client.loop_start()
    town.stack.callback(client.loop_stop)
    return topics


def test_a_warden_works_a_night_from_a_phone(town, broker, page, tmp_path):
    port, files, topics = free_port(), write_town(tmp_path), listen(town)
    screen = {"use": "gateway", "broker_every_s": 1, "mqtt": town.broker | {"home_assistant": True}}
    planner = {"use": "evacuation", "roads": str(files.roads), "origins": "o.csv", "exits": "e.csv"}
    options, url = ("--key", tmp_path / "ann.key", "--port", port), f"http://127.0.0.1:{port}/"
    gateway = town.start(1, screen, planner, options=options, command="gateway")
    for number in (2, 3):
        town.start(number, "smoke.py", sensors=["simulated"], gauge="simulated")
    town.start(4, "pilot.py")
    page.emulate_media(color_scheme="dark")
    visit(page, url)
    headline, alarms = page.locator("h1"), page.locator("#alarms")
    expect(page.locator("#tiles")).to_contain_text("3of 3 reporting")
    expect(headline).to_have_text("No alarm")
    page.locator("#node-lists button", has_text="sensor <b>co</b>: no answer").click()
    expect(page.locator("#node-facts")).to_contain_text("0.25 ppm (imputed)")
    expect(page.locator("#charts circle.imputed").first).to_be_attached()
    shoot(page, "calm")
    page.click("#zoom-out")
    page.click("#map", position={"x": 20, "y": 20})
    page.click("#new-burn")
    assert re.fullmatch(r"39\.0\d+,-121\.0\d+", page.input_value("[name=place]"))
    page.click("text=Back")

    town.ignite(2)
    expect(alarms).to_contain_text(f"Near {MARKUP}, 1 witness")
    expect(alarms).to_contain_text("PM2.5 is 300")
    page.click("text=Confirm…")
    page.click("dialog .go")
    log_in(page, "ann", "wrong horse")
    expect(page.locator(".problem").last).to_contain_text("do not unlock")
    log_in(page, "ann", PASSPHRASE)
    expect(page.locator("#banner.urgent")).to_contain_text("Wildfire confirmed")
    shoot(page, "alarm")
    assert page.request.get(f"{url}cap.atom").text().count("<entry>") == 0  # Only a draft so far.
    page.click("button.first")
    wait_for(lambda: [h["answered_by"] for h in town.status(3)["hazards"]] == ["Ann"])
    do(page, "Warn public", area="Upper <i>Ridge", route="West Road")
    do(page, "Approve the flight")
    expect(page.locator(".drone.flying")).to_have_count(1)
    page.click("#new-closure")
    page.fill("[name=road]", "Wets Road")
    page.click("dialog .go")
    expect(page.locator(".problem")).to_contain_text("west")
    page.click("text=Back")
    do(page, "Close road", road="west road")
    expect(page.locator("#orders")).to_contain_text("By Ann, until")
    do(page, "Planned burn", name="Slash", place="39.02,-121.01")
    expect(page.locator("circle.planned")).to_have_count(1)
    shoot(page, "orders")
    assert page.locator("img, dialog, #orders i, #node-lists b").count() == 0

    link = etree.fromstring(page.request.get(f"{url}cap.atom").body()).find("{*}entry/{*}link")
    cap = etree.fromstring(page.request.get(link.get("href")).body())
    assert (cap.findtext("{*}status"), cap.findtext(".//{*}areaDesc")) == (
        "Actual",
        "Upper <i>Ridge",
    )
    features = page.request.get(f"{url}export/map.geojson").json()["features"]
    kinds = {feature["properties"]["kind"] for feature in features}
    assert kinds >= {"node", "hazard", "warning", "burn", "drone", "closure"}
    assert features[0]["geometry"]["coordinates"] == pytest.approx([-121, 39], abs=0.02)
    table = page.request.get(f"{url}export/readings.csv").body().decode("utf-8-sig")
    rows = {(r["node"], r["quantity"], r["imputed"]) for r in csv.DictReader(io.StringIO(table))}
    assert rows >= {(f"'{MARKUP}", "pm25", "0"), ("creek", "co", "1")}
    families = text_string_to_metric_families(page.request.get(f"{url}metrics").text())
    metrics = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert metrics["tocsin_temperature_celsius", "2", MARKUP] == -3.5
    assert metrics["tocsin_hazards", "wildfire", "confirmed"] == 1
    root, device = f"tocsin/{town.id}", f"homeassistant/sensor/tocsin_{town.id}_2"
    wait_for(lambda: f"{device}/pm25/config" in topics and b"confirmed" in topics[f"{root}/alarm"])
    entity = json.loads(topics[f"{device}/pm25/config"])
    assert json.loads(topics[entity["state_topic"]])["name"] == entity["device"]["name"] == MARKUP
    assert all(re.fullmatch(r"[\w/]+", topic) for topic in list(topics))

    do(page, "Drill")
    page.click(".drill .first")
    expect(page.locator(".drill")).to_contain_text("Acknowledged by Ann")
    page.set_viewport_size({"width": 1400, "height": 900})
    shoot(page, "desk")
    do(page, "Dismiss")
    wait_for(lambda: town.levels(3) == ["dismissed"])
    town.ignite(3)
    expect(page.locator("#banner.urgent")).to_be_visible()
    do(page, "Revoke this node")
    wait_for(lambda: town.levels(2) == ["dismissed"])
    for opener in ("End…", "Open…", "Call off"):
        do(page, opener)
    expect(page.locator(".overlay circle")).to_have_count(0)

    broker.kill()
    expect(headline).to_have_text("Cut off from the mesh")
    topics.clear()
    broker.start()
    wait_for(lambda: f"{device}/pm25/config" in topics)
    gateway.terminate()
    assert gateway.wait() == 0
    expect(headline).to_contain_text("No connection")
    wait_for(lambda: topics.get(f"{root}/gateway") == b"offline")
    town.start(1, options=options, command="gateway")
    expect(headline).to_have_text("No alarm")
    log = page.request.get(f"{url}export/events.csv").text()
    deeds = (
        "confirmed a",
        "acknowledged the",
        "approved 'evac",
        "approved flight",
        "closed",
        "opened",
    )
    deeds += ("declared", "called off", "dismissed", "revoked creek", "approved 'cancel")
    assert [log.count(f"Ann {deed}") for deed in deeds] == [1] * len(deeds)


def test_a_drill_and_a_fire_reach_a_phone_with_no_gateway_about(town, tmp_path):
    posts, statuses = [], [503]

    class Ntfy(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.send_response(statuses.pop() if statuses else 200)
            self.end_headers()
            posts.append((urlsplit(self.path), self.headers["Authorization"], body))

    server = town.stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Ntfy))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    town.stack.callback(server.shutdown)
    radio = town.stack.enter_context(FakeMeshtastic(tmp_path / "radio"))
    (tmp_path / "relay").write_text("0")
    (tmp_path / "token").write_text("tk_1\n")
    link = {"use": "meshtastic", "device": "radio", "region": "US", "preset": "SHORT_TURBO"}
    hook = {"use": "webhook", "url": f"http://127.0.0.1:{server.server_port}/fire"}
    pager = {"use": "pager", "volunteers_channel": 1, "public_channel": 0, "every_s": 4}
    town.start(1, pager, "warnings", {"use": "siren", "file": "relay"}, links=[link])
    town.start(2, "smoke.py", hook | {"format": "ntfy", "token_file": "token"})
    town.start(3, "smoke.py", hook | {"url": f"{hook['url']}.json"})
    wait_for(lambda: len(town.status(2)["neighbours"]) == 2 and radio.configured)

    def pages(words):
        return [text for channel, text in radio.texts if channel == 1 and words in text]

    command = [*TOCSIN, "drill", "--key", "ann.key", "--via", "2.yaml", "--siren", "--json"]
    unlocked = os.environ | {"TOCSIN_PASSPHRASE": PASSPHRASE}
    drill = subprocess.Popen(command, cwd=tmp_path, env=unlocked, stdout=subprocess.PIPE)
    town.stack.callback(drill.kill)
    wait_for(lambda: len(pages("EXERCISE. Tocsin drill")) >= 2 and len(posts) >= 3)
    wait_for(lambda: [r["worked"] for r in town.status(2)["drill_results"]] == [True] * 4)
    radio.hear(b"ack", portnum=1, channel=1)
    outcome = json.loads(drill.communicate()[0])
    assert (drill.returncode, outcome["acknowledged_by"]) == (0, "!55667788")
    assert {s["step"] for s in outcome["steps"]} == {"page", "webhook", "siren", "acknowledgement"}
    assert all(channel == 1 and text.startswith("EXERCISE.") for channel, text in radio.texts)

    town.ignite(2)
    town.ignite(3)
    wait_for(lambda: pages(f"Wildfire near {MARKUP}: CONFIRMED") and 0 in dict(radio.texts))
    wait_for(lambda: (tmp_path / "relay").read_text() == "1" and len(pages("CONFIRMED")) >= 2)
    url, token, text = wait_for(lambda: [p for p in posts if "CONFIRMED" in p[0].query])[0]
    wait_for(lambda: any("CONFIRMED" in body for to, _, body in posts if to.path == "/fire.json"))
    radio.hear(b"ACK", portnum=1, channel=0)
    radio.hear(b"ACK going", portnum=1, channel=1)
    wait_for(
        lambda: [h["answered_by"] for h in town.status(3)["hazards"]] == ["!55667788 via hall"]
    )
    assert parse_qs(url.query) == {
        "title": [f"Wildfire near {MARKUP}: CONFIRMED."],
        "priority": ["5"],
    }
    assert token == "Bearer tk_1" and "PM2.5 is 300" in text
    bodies = [json.loads(body) for url, _, body in posts if url.path.endswith(".json")]
    assert {(b["event"], b["exercise"]) for b in bodies} >= {("page", True), ("page", False)}


def test_a_gateway_that_cannot_be_used_says_why_before_it_starts(tmp_path, broker):
    (config := tmp_path / "node.yaml").write_text("name: hall")
    refusals = {
        "nobody could log in": ("gateway", config, "--host", "0.0.0.0"),
        "cannot listen": ("gateway", config, "--port", broker.port),
        "not running": ("drill", "--key", config, "--via", config),
    }
    for words, arguments in refusals.items():
        result = tocsin(*arguments)
        assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_a_service_whose_screen_cannot_listen_is_still_a_node(town, broker):
    town.start(1, options=("--service", "--port", broker.port), command="gateway")
    wait_for(lambda: "in use" in town.status(1)["faults"].get("agent gateway", ""))


def test_a_simulation_is_watched_and_steered_live(page, tmp_path):
    (tmp_path / "n.csv").write_text("name,x_m,y_m\na,-700,-420\nb,-400,-230\nc,0,0\n")
    fires = "[{at_h: 0.8, place: {east_m: -1100, north_m: -650}}]"
    (tmp_path / "s.yaml").write_text(f"duration_h: 30\nnodes: {{csv: n.csv}}\nfires: {fires}")
    command = [*TOCSIN, "sim", "s.yaml", "--live", "--speed", "200", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as sim:
        try:
            url, passphrase = (sim.stderr.readline().split()[-1] for _ in range(2))
            visit(page, url)
            expect(page.locator("#log")).to_contain_text("Wildfire confirmed")
            expect(page.locator("#where")).to_contain_text("simulated")
            page.click("#login")
            log_in(page, "operator", passphrase)
            do(page, "Planned burn", place="39.1,-121.1", lasts_h="24")
            expect(page.locator("#log")).to_contain_text("operator declared")
            sim.send_signal(signal.SIGINT)
            assert (sim.wait(60), "Traceback" in sim.stderr.read()) == (0, False)
        finally:
            sim.kill()
