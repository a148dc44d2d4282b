"""Real `tocsin node` processes."""

import shutil
import socket
from contextlib import ExitStack

import click
import pytest
from commands import running_node, tocsin, tocsin_json, wait_for

from tocsin.agents.status import read_status
from tocsin.cli import main
from tocsin.runtime.errors import InputError


def status_when(config, condition):
    def ask():
        try:
            status = read_status(config.parent / "state" / config.stem)
        except InputError:
            return None
        return status if condition(status) else None

    return wait_for(ask)


def levels(status):
    return [(hazard["level"], len(hazard["witnesses"])) for hazard in status["hazards"]]


def test_three_nodes_confirm_a_fire_though_the_broker_restarts(broker, examples, tmp_path):
    town = tmp_path / "town"
    options = ("--out", town, "--mqtt", "127.0.0.1", "--port", broker.port, "--simulated")
    configs = [
        tmp_path / path for path in tocsin_json("init", examples / "sites.csv", *options)["configs"]
    ]
    with ExitStack() as stack:
        for config in configs:
            config.write_text(config.read_text() + "detection: {hold_s: 10}\n")
            stack.enter_context(running_node(config))
        for config in configs:
            assert not status_when(config, lambda s: len(s["neighbours"]) == 2)["hazards"]

        broker.kill()
        (town / "fire").touch()
        for config in configs:
            status_when(config, lambda s: levels(s) == [("suspected", 1)] and s["faults"])
        broker.start()

        for config in configs:
            status_when(config, lambda s: levels(s) == [("confirmed", 3)] and not s["faults"])


def test_the_laptop_node_survives_kill_9_and_stops_cleanly(examples, tmp_path):
    config = tmp_path / "laptop-node.yaml"
    text = (examples / config.name).read_text().replace("fire_after_s: 20", "fire_after_s: 2")
    config.write_text(text + "detection: {hold_s: 10}\n")
    with running_node(config):
        status_when(config, lambda s: s["hazards"])
        second = tocsin("node", config)
        assert (second.returncode, "running already" in second.stderr) == (2, True)
    before = tocsin_json("status", config)
    assert not before["running"]

    config.write_text(text.replace("fire_after_s: 2", "fire_after_s: 9000"))
    with running_node(config) as process:
        after = status_when(config, lambda s: s["boots"] == 2 and s["hazards"])
        status_when(config, lambda s: s["samples_stored"] > after["samples_stored"])
        assert "wildfire suspected" in tocsin("status", config).stdout
        process.terminate()
        assert process.wait(60) == 0

    assert after["hazards"] == before["hazards"]
    assert after["recent_alerts"] == before["recent_alerts"]
    assert after["samples_stored"] >= before["samples_stored"] > 0


def test_a_users_own_agent_sensor_and_link_carry_their_own_message(examples, tmp_path, capfd):
    for name in ("frost.py", "thermometer.py", "udp_link.py"):
        shutil.copy(examples / name, tmp_path)
    tocsin_json("init", examples / "sites.csv", "--out", tmp_path / "town")
    with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
        ports = [str(each.bind(("127.0.0.1", 0)) or each.getsockname()[1]) for each in (a, b)]
    with ExitStack() as stack:
        for name, (own, peer), millidegrees in (
            ("ridge", ports, -4000),
            ("creek", ports[::-1], 9000),
        ):
            text = (examples / "frost-node.yaml").read_text()
            text = text.replace("name: orchard", f"keys: town/{name}/keys")
            text = text.replace("47001", own).replace("47002", peer).replace("millidegrees", name)
            (tmp_path / name).write_text(str(millidegrees))
            (tmp_path / f"{name}.yaml").write_text(text)
            stack.enter_context(running_node(tmp_path / f"{name}.yaml"))
        said = []
        wait_for(
            lambda: (
                said.append(capfd.readouterr().err)
                or "".join(said).count("frost at ridge: -4.0") == 2
            )
        )


def test_init_never_overwrites_a_network(examples, tmp_path):
    tocsin_json("init", examples / "sites.csv", "--out", tmp_path)
    root = (tmp_path / "root.key").read_bytes()
    assert tocsin("init", examples / "sites.csv", "--out", tmp_path).returncode == 2
    assert (tmp_path / "root.key").read_bytes() == root


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_every_command_has_help_with_an_example(name):
    (line,) = tocsin(name, "--help").stdout.partition("Example:")[2].strip().splitlines()
    assert line.startswith(f"tocsin {name}")


def test_the_examples_are_written_out_and_never_overwritten(tmp_path):
    tocsin_json("examples", cwd=tmp_path)
    assert tocsin("check", "examples/laptop-node.yaml", cwd=tmp_path).returncode == 0
    (tmp_path / "examples/sites.csv").write_text("mine")
    assert tocsin("examples", cwd=tmp_path).returncode == 2
    assert (tmp_path / "examples/sites.csv").read_text() == "mine"
