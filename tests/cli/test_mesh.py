"""Real `tocsin node` processes on real links, and the commands that steer them."""

import base64
import json
import os
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from unittest.mock import Mock

import pytest
import yaml
from commands import free_port, running_node, tocsin, tocsin_json, wait_for
from fake_modems import FakeRak, FakeRNode, FakeRockBlock
from paho.mqtt import publish

from tocsin.agents.mesh_store import read_membership
from tocsin.agents.status import read_status
from tocsin.comms.inbox import hand_over
from tocsin.comms.keys import Authority, load_keys
from tocsin.runtime.errors import InputError
from tocsin.runtime.geo import Place

WITNESS = """
from tocsin.runtime import Agent
from tocsin.runtime.messages import Hazard, Report

class Witness(Agent):
    def start(self):
        if self.node.boots == 1:
            self.after(0.1, lambda: self.share(Report(Hazard.WILDFIRE)))
"""
UNLOCKED = {"env": os.environ | {"TOCSIN_PASSPHRASE": "correct horse"}}


@pytest.fixture
def town(tmp_path):
    """Configures a node, and returns its file."""
    authority = Authority()
    for keys in [authority.enrol(name, Place(39, -121)) for name in ("ridge", "creek", "hall")]:
        authority.save_node(keys, tmp_path / "town" / keys.member.name / "keys")
    authority.save_root(tmp_path / "town")
    (tmp_path / "witness.py").write_text(WITNESS)

    def configure(name, *links, witness=False):
        path = tmp_path / "town" / name / "node.yaml"
        config = {"keys": "keys", "links": list(links), "storage": {"flush_s": 0.5}}
        config["agents"] = [str(tmp_path / "witness.py")] * witness
        path.write_text(yaml.safe_dump(config | {"without": ["detection", "imputation"]}))
        return path

    return configure


def status(config):
    with suppress(InputError):
        return read_status(config.parent / "state/node")
    return {"hazards": [], "neighbours": [], "frames": {}, "boots": 0, "key_epoch": 0}


def witnesses(config):
    return [hazard["witnesses"] for hazard in status(config)["hazards"]]


def on(broker, use="mqtt"):
    return {"use": use, "host": "127.0.0.1", "port": broker.port}


def test_two_nodes_confirm_a_fire_through_rnodes(town, tmp_path):
    radio = {"use": "rnode", "frequency_mhz": 869.525, "spreading_factor": 7, "bandwidth_khz": 500}
    with FakeRNode(tmp_path / "a") as one, FakeRNode(tmp_path / "b") as other, ExitStack() as stack:
        one.on_air, other.on_air = other.hear, one.hear
        configs = [
            town(name, radio | {"device": str(modem.path)}, witness=True)
            for name, modem in (("ridge", one), ("creek", other))
        ]
        for config in configs:
            stack.enter_context(running_node(config))
        wait_for(lambda: [witnesses(config) for config in configs] == [[[1, 2]]] * 2)


@pytest.mark.parametrize("server", ["chirpstack", "things_stack"])
def test_an_alert_comes_in_over_lorawan(town, broker, tmp_path, server):
    def forward(payload):
        data, gateways = base64.b64encode(payload).decode(), [{"rssi": -110, "snr": 2.5}, {}]
        if server == "chirpstack":
            topic = "application/17c8/device/0101010101010101/event/up"
            event = {"deviceInfo": {"devEui": "01"}, "fPort": 84, "data": data, "rxInfo": gateways}
        else:
            topic = "v3/town@ttn/devices/ridge/up"
            event = {"uplink_message": {"f_port": 84, "frm_payload": data, "rx_metadata": gateways}}
        for text in ("[[", '{"uplink_message": {}}', json.dumps(event)):
            publish.single(topic, text, qos=1, hostname="127.0.0.1", port=broker.port)

    hall = town("hall", on(broker, server))
    with FakeRak(tmp_path / "tty") as modem, running_node(hall):
        modem.on_air = forward
        wait_for(lambda: "/up" in broker.subscriptions.read_text())
        link = {"use": "rak3172", "device": str(modem.path), "region": "EU868"}
        with running_node(town("ridge", link, witness=True)):
            wait_for(lambda: witnesses(hall) == [[1]])
        assert len(modem.sent) >= 2


def test_an_alert_comes_in_by_satellite_once_and_with_its_true_age(town, tmp_path):
    port = free_port()

    def post(**fields):
        form = urllib.parse.urlencode(fields).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(f"http://127.0.0.1:{port}/rockblock", form, timeout=60).status
        except urllib.error.URLError as error:
            return getattr(error, "code", None)

    hall = town("hall", {"use": "rockblock_webhook", "port": port})
    with FakeRockBlock(tmp_path / "tty") as modem, running_node(hall):
        with running_node(
            town("ridge", {"use": "rockblock", "device": str(modem.path)}, witness=True)
        ):
            (message,) = wait_for(lambda: modem.sent)
        assert wait_for(lambda: post(data="no hex")) == 400
        long_ago = time.strftime("%y-%m-%d %H:%M:%S", time.gmtime(time.time() - 10 * 3600))
        for _ in range(2):
            assert post(data=message.hex(), transmit_time=long_ago, momsn=7) == 200
        wait_for(lambda: status(hall)["frames"].get("replayed") and witnesses(hall))
        assert [alert["level"] for alert in status(hall)["recent_alerts"]] == ["stale"]


def test_an_alert_raised_offline_outlives_kill_9_and_is_shown_once(town, broker):
    ridge, hall = town("ridge", on(broker), witness=True), town("hall", on(broker))
    broker.kill()
    with running_node(ridge):
        wait_for(lambda: witnesses(ridge))
    broker.start()
    with running_node(hall):
        for boots in (2, 3):
            with running_node(ridge):
                wait_for(lambda: status(ridge)["boots"] == boots and status(ridge)["neighbours"])  # noqa: B023
                wait_for(lambda: witnesses(hall))
        assert status(hall)["alerts_stored"] == 1


def test_an_operator_revokes_a_stolen_node_and_the_installer_changes_the_key(
    town, broker, tmp_path
):
    ridge, creek = (town(name, on(broker), witness=True) for name in ("ridge", "creek"))
    hall, key, network = town("hall", on(broker)), tmp_path / "ann.key", tmp_path / "town"
    enrolled = tocsin_json(
        "mesh", "operator", network, "ann", "--key", key, "--via", hall, **UNLOCKED
    )
    assert (enrolled["state"], key.stat().st_mode & 0o077) == ("waiting", 0)

    with running_node(ridge), running_node(creek), running_node(hall):
        wait_for(lambda: witnesses(creek) == [[1, 2]])
        keys = load_keys(creek.parent / "keys")
        wait_for(lambda: 4 in read_membership(keys, creek.parent / "state/node").roster)
        order = tmp_path / "order.signed"
        tocsin_json("mesh", "revoke", " Ridge", "--key", key, "--save", order, **UNLOCKED)
        assert tocsin_json("mesh", "send", order, "--via", hall)["state"] == "sent"
        wait_for(lambda: witnesses(creek) == witnesses(hall) == [[2]])

        changed = tocsin_json("mesh", "rekey", network, "--after-min", 0, "--via", hall)
        assert changed == {"state": "sent", "epoch": 1, "retired": ["ridge"]}
        wait_for(lambda: status(creek)["key_epoch"] == status(hall)["key_epoch"] == 1)
        wait_for(lambda: status(ridge)["frames"].get("unknown_key"))
        assert status(ridge)["key_epoch"] == 0

        order.write_bytes(order.read_bytes()[:-9] + bytes(8) + order.read_bytes()[-1:])
        refused = tocsin("mesh", "send", order, "--via", hall)
        assert (refused.returncode, "not signed" in refused.stderr) == (2, True)


def test_what_root_hands_over_belongs_to_the_nodes_user(tmp_path, monkeypatch):
    (tmp_path / "inbox").mkdir()
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "chown", chown := Mock())
    hand_over(tmp_path, b"order")
    (path,), owner = (tmp_path / "inbox").iterdir(), (tmp_path / "inbox").stat()
    assert chown.call_args.args == (path, owner.st_uid, owner.st_gid)


def test_a_mistaken_command_changes_nothing(town, tmp_path):
    hall, key, network = town("hall"), tmp_path / "ann.key", tmp_path / "town"
    tocsin_json("mesh", "operator", network, "ann", "--key", key, "--via", hall, **UNLOCKED)
    Authority().save_root(tmp_path / "other")
    before = [(network / name).read_bytes() for name in ("root.key", "roster.json")]
    for words, arguments, options in [
        (
            "passphrase",
            ("revoke", "ridge", "--key", key, "--via", hall),
            {"input": "wrong\n", "start_new_session": True},
        ),
        ("did you mean 'ridge'", ("rekey", network, "--retire", "rigde", "--via", hall), {}),
        ("--save FILE", ("rekey", network), {}),
        ("--keep-all", ("rekey", network, "--save", tmp_path / "new"), {}),
        ("another network", ("rekey", tmp_path / "other", "--via", hall), {}),
        ("exists already", ("operator", network, "bob", "--key", key, "--via", hall), UNLOCKED),
        ("not a file that", ("send", key, "--via", hall), {}),
    ]:
        result = tocsin("mesh", *arguments, **options)
        assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert before == [(network / name).read_bytes() for name in ("root.key", "roster.json")]
