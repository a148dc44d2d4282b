"""From `tocsin init` to a service. Paths and commands are fakes: the system is not touched."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from commands import TOCSIN, running_node, tocsin, tocsin_json, wait_for
from fake_sysfs import add_chip, write_files

from tocsin.agents.config import load_node_config
from tocsin.agents.deploy.check import check
from tocsin.agents.deploy.provision import REFERENCE_KIT, provision, replace_node
from tocsin.comms.keys import Authority, Role, load_keys
from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import read_sites
from tocsin.sim.scenario import load_scenario
from tocsin.sim.world import World


@pytest.fixture
def town(examples, tmp_path):
    provision(read_sites(examples / "sites.csv"), tmp_path / "town", REFERENCE_KIT)
    return tmp_path / "town"


def test_a_scenario_is_deployed_with_its_sites_settings_radio_and_agents(examples, tmp_path):
    shutil.copy(examples / "frost.py", tmp_path)
    scenario = tmp_path / "plan.yaml"
    scenario.write_text(
        "nodes: {count: 2}\nradio: {frequency_mhz: 869.525}\nterrain: {size_m: 2000}\n"
        "node: {power: {reserve_wh: 9}, agents: [frost.py, {use: warnings, templates: a/t.yaml}]}"
    )
    write_files(tmp_path / "a", **{"t.yaml": "languages: {}"})
    path = tmp_path / tocsin_json("init", scenario, "--out", tmp_path / "town")["configs"][1]
    config = load_node_config(path)
    assert (config.links[0].name, config.links[0].settings.frequency_mhz) == ("rnode", 869.525)
    assert load_keys(config.keys).member.place == World(load_scenario(scenario), 0).sites[1].place
    assert (config.power.reserve_wh, config.waker.name) == (9, "witty_pi")
    assert (path.parent / "frost.py").exists()
    assert config.agents[1].settings.templates == path.parent / "t.yaml"
    assert "WatchdogSec" in (path.parent / "tocsin.service").read_text()


@pytest.mark.parametrize("broker", ["--mqtt=localhost:1884", "--mqtt=mqtt://hall", "--port=1884"])
def test_init_makes_no_keys_for_a_broker_that_nodes_would_refuse(examples, tmp_path, broker):
    refused = tocsin("init", examples / "sites.csv", "--out", tmp_path / "town", broker)
    assert refused.returncode == 2 and "--port" in refused.stderr
    assert not (tmp_path / "town").exists()


def test_adding_and_replacing_a_node_leave_the_others_as_they_were(town, tmp_path):
    def files(site):
        return {path: path.read_bytes() for path in (town / site).rglob("*") if path.is_file()}

    before, old = files("ridge"), load_keys(town / "creek/keys")
    (tmp_path / "more.csv").write_text("name,lat,lon\nRidge,39.0040,-121.0030\nmill,39.01,-121\n")
    assert len(tocsin_json("init", tmp_path / "more.csv", "--out", town, "--add")["configs"]) == 1
    tocsin_json("init", "--out", town, "--replace", "creek")

    new, authority = load_keys(town / "creek/keys"), Authority.load(town)
    assert files("ridge") == before
    assert (new.member.place, new.network_key) == (old.member.place, old.network_key)
    assert new.id != old.id and authority.retired == {old.id}
    assert {member.name for member in new.roster.values()} == {"ridge", "creek", "school", "mill"}
    assert tocsin("init", "--out", town, "--replace", "crek").returncode == 2
    authority.enrol("ann", old.member.place, Role.OPERATOR)
    authority.save_root(town)
    with pytest.raises(InputError, match="is an operator"):
        replace_node("ann", town)


@pytest.fixture
def node_yaml(tmp_path):
    """A node on a flat battery, which wants to halt at once."""
    write_files(tmp_path / "rtc", since_epoch=1_800_000_000, wakealarm="")
    write_files(tmp_path / "sys/class/power_supply/BAT0", type="Battery", capacity=3)
    config = {
        "sensors": [
            {"use": "iio", "device": "bme280", "quantities": "temperature", "sysfs": "sys"}
        ],
        "gauge": {"use": "power_supply", "sysfs": "sys"},
        "waker": {"use": "rtc", "device": "rtc", "power_off": f"touch {tmp_path}/off"},
    }
    (tmp_path / "node.yaml").write_text(yaml.safe_dump(config))
    return tmp_path / "node.yaml"


def test_check_says_what_to_fix_and_never_halts(node_yaml, tmp_path):
    broken = tocsin("check", node_yaml)
    assert broken.returncode == 1 and "no 'bme280'" in broken.stdout
    link = "bus/iio/devices/iio:device0"
    add_chip(tmp_path / "sys", link, "1-0076", name="bme280", in_temp_input=21_500)
    findings = {f["part"]: f for f in tocsin_json("check", node_yaml)["findings"]}
    assert findings["sensors"]["text"] == "temperature 21.5 °C"
    assert (findings["battery"]["verdict"], findings["waker"]["verdict"]) == ("warning", "ok")
    assert not (tmp_path / "off").exists()


def test_check_lists_the_neighbours(broker, examples, tmp_path):
    town = tmp_path / "town"
    options = ("--out", town, "--mqtt", "127.0.0.1", "--port", broker.port, "--simulated")
    ridge, creek, school = tocsin_json("init", examples / "sites.csv", *options)["configs"]
    with running_node(ridge), running_node(creek):
        findings = tocsin_json("check", school)["findings"]
    assert {"neighbour ridge", "neighbour creek"} <= {finding["part"] for finding in findings}


@pytest.mark.parametrize(
    ("link", "verdict"),
    [
        ({"use": "rockblock"}, "warning"),
        ({"use": "rak3172", "region": "EU868"}, "warning"),
        ({"use": "rnode", "frequency_mhz": 869.525}, "problem"),
    ],
)
def test_check_expects_neighbours_only_on_a_two_way_link(examples, tmp_path, link, verdict):
    settings = {"links": [link | {"device": str(tmp_path / "unplugged")}]}
    path = provision(read_sites(examples / "sites.csv"), tmp_path / "town", settings)[0]
    findings = check(load_node_config(path), listen_s=0)
    assert [finding.verdict for finding in findings if finding.part == "mesh"] == [verdict]


def test_only_the_service_halts_and_it_feeds_the_watchdog_despite_a_slip(node_yaml, tmp_path):
    with running_node(node_yaml):
        wait_for(lambda: "3%" in tocsin("status", node_yaml).stdout)
    assert not (tmp_path / "off").exists()

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        env = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "300000"}
        for text in (node_yaml.read_text(), "sensor: oops", "keys: kyes"):
            node_yaml.write_text(text)
            with subprocess.Popen([*TOCSIN, "node", "--service", node_yaml], env=env) as process:
                try:
                    assert all(b"WATCHDOG=1" in systemd.recv(100) for _ in range(3))
                    wait_for((tmp_path / "off").exists)
                finally:
                    process.terminate()
            assert process.returncode == 0
            (tmp_path / "off").unlink()
    assert node_yaml.with_suffix(".last-good").stat().st_mode & 0o077 == 0  # It may hold a secret.
    assert 0 < int((tmp_path / "rtc/wakealarm").read_text()) - 1_800_000_000 <= 7200


def test_a_laptops_config_cannot_have_a_waker(tmp_path):
    (tmp_path / "node.yaml").write_text("gauge: system\nwaker: rtc\n")
    with pytest.raises(InputError, match="laptop is never halted"):
        load_node_config(tmp_path / "node.yaml")


def test_the_install_script_sets_up_a_fake_pi_and_keeps_its_state_when_run_again(town, tmp_path):
    root, fakes = tmp_path / "root", tmp_path / "bin"
    write_files(
        root / "boot/firmware", **{"config.txt": "", "cmdline.txt": "console=serial0,115200 ro"}
    )
    logged = f'#!/bin/sh\necho "$@" >>{tmp_path}/pip.log'
    write_files(root / "opt/tocsin/bin", pip=logged)
    write_files(root / "opt/tocsin-python/uv/bin", pip=logged, uv=logged)
    write_files(fakes, dpkg="#!/bin/sh\necho arm64", python3="#!/bin/sh")
    for name in ("apt-get", "systemctl", "useradd", "usermod", "chown"):
        write_files(fakes, **{name: f"#!/bin/sh\ntouch {tmp_path}/system-touched"})
    for program in (*fakes.iterdir(), *root.glob("opt/**/bin/*")):
        program.chmod(0o755)
    (tmp_path / "tocsin.whl").touch()

    def install(site):
        env = {"PATH": f"{fakes}:{os.environ['PATH']}", "DESTDIR": str(root)}
        subprocess.run(
            ["sh", town / site / "install.sh", tmp_path / "tocsin.whl"], env=env, check=True
        )

    home = root / "var/lib/tocsin"
    install("ridge")
    write_files(home / "state", kept="yes")
    install("ridge")
    assert (home / "state/kept").exists() and not (tmp_path / "system-touched").exists()
    assert load_keys(load_node_config(home / "node.yaml").keys).member.name == "ridge"
    assert (home / "keys/node.key").stat().st_mode & 0o077 == 0
    assert (root / "boot/firmware/config.txt").read_text().count("i2c_arm=on") == 1
    assert (root / "boot/firmware/cmdline.txt").read_text() == "ro\n"
    assert "tocsin.whl" in (tmp_path / "pip.log").read_text()
    version = (Path(__file__).parents[2] / ".python-version").read_text().strip()
    assert f"--python {version} " in (tmp_path / "pip.log").read_text()
    install("creek")
    assert not (home / "state").exists() and list(home.glob("state-until-*/kept"))


def test_a_running_node_takes_a_signed_update_and_restarts_with_it(examples, tmp_path):
    town = tmp_path / "town"
    ridge = tocsin_json("init", examples / "sites.csv", "--out", town, "--simulated")["configs"][0]
    (tmp_path / "changes.yaml").write_text("power: {inference_cap_mw: 0.0001}\n")
    with running_node(ridge):
        wait_for(lambda: "mode normal" in tocsin("status", ridge).stdout)
        tocsin_json("update", town, "--config", tmp_path / "changes.yaml", "--via", ridge)
        wait_for(lambda: "mode ultra_low" in tocsin("status", ridge).stdout)
