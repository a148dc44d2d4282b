"""Turn a list of sites into keys and one folder for each node, and add or replace nodes later."""

import re
import shutil
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from tocsin.comms.keys import Authority, Keys, Role, load_keys
from tocsin.comms.roster import named
from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import Site

CONFIG_NAME = "node.yaml"
TEMPLATE_NAME = "_template"  # What each new node's folder starts as.
DEPLOY = Path(__file__).parent

REFERENCE_KIT: dict[str, Any] = {
    "sensors": [
        {
            "use": "pms5003",
            "device": "/dev/serial0",
            "set_file": "/sys/class/leds/pms5003/brightness",
        },
        {"use": "iio", "device": "1-0076", "quantities": ["temperature", "humidity", "pressure"]},
    ],
    "gauge": {"use": "ina2xx", "battery": "1-0040", "panel": "1-0041", "shunt_ohm": 0.02},
    "waker": "witty_pi",
}
SENTINEL_KIT = REFERENCE_KIT | {"sensors": ["sentinel"], "waker": "sentinel"}
DRONE_KIT: dict[str, Any] = {
    "autopilot": {"use": "mavlink", "address": "/dev/serial0"},
    "agents": [{"use": "drone", "zones": "zones", "chart": "state/flight.html"}],
}
SIMULATED: dict[str, Any] = {
    "sensors": [{"use": "simulated", "fire_file": "../fire"}],
    "gauge": "simulated",
    "sampling": {"fastest_s": 1, "calm_s": 2},
    "storage": {"flush_s": 2},
}


def lora_link(radio: Mapping[str, Any]) -> dict[str, Any]:
    """The kit's radio, under the name that the install script gives it."""
    return {"use": "rnode", "device": "/dev/radio", **radio}


def provision(
    sites: Sequence[Site], out: Path | str, settings: Mapping[str, Any], files: Sequence[Path] = ()
) -> list[Path]:
    """Write the root key to `out`, and a folder for each site. Returns the configs' paths.

    `files` are the agents, models and data that the settings name, to be copied beside each config.
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        fix = "name a new folder, or use --add or --replace"
        raise InputError(f"{out}: already holds files, perhaps a network's keys; {fix}")
    template = out / TEMPLATE_NAME
    template.mkdir(parents=True)
    out.chmod(0o700)
    text = yaml.safe_dump({"version": 1, "keys": "keys", **settings}, sort_keys=False)
    (template / CONFIG_NAME).write_text(text)
    for path in (DEPLOY / "install.sh", DEPLOY / "tocsin.service", *files):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, template / path.name)
    return _enrol(Authority(), sites, out)


def add_nodes(sites: Sequence[Site], out: Path | str) -> list[Path]:
    """Enrol the sites whose names are new. No other node's folder is touched."""
    out = Path(out)
    authority = Authority.load(out)
    places = {member.name.casefold(): member.place for member in authority.roster.values()}
    for site in sites:
        if places.get(site.name.casefold(), site.place).distance_m(site.place) > 1:
            fix = "name the new site differently, or move the node with --replace"
            raise InputError(f"'{site.name}' is in the network already, at another place; {fix}")
    if not (new := [site for site in sites if site.name.casefold() not in places]):
        raise InputError(f"every site is in the network in {out} already")
    return _enrol(authority, new, out)


def replace_node(name: str, out: Path | str, sites: Sequence[Site] = ()) -> list[Path]:
    """New keys for a new box, in the old one's folder. `sites` may give it a new place."""
    out = Path(out)
    authority = Authority.load(out)
    old = named(authority.roster, name)
    if old.role is Role.OPERATOR:
        fix = "use `tocsin mesh roster --retire`, and then `tocsin mesh operator`"
        raise InputError(f"{old.name} is an operator, not a node; {fix}")
    places = (site.place for site in sites if site.name.casefold() == old.name.casefold())
    keys = authority.replace(name, next(places, None))
    folders = (path.parent for path in out.glob(f"{_slug(old.name)}*/keys"))
    folder = next((f for f in folders if load_keys(f / "keys").id == old.id), None)
    folder = folder or _new_folder(keys, out)
    authority.save_root(out)
    authority.save_node(keys, folder / "keys")
    if (folder / "state").exists():  # It was the old identity's.
        (folder / "state").rename(folder / f"state-before-{keys.id}")
    return [folder / CONFIG_NAME]


def _enrol(authority: Authority, sites: Sequence[Site], out: Path) -> list[Path]:
    enrolled = [authority.enrol_site(site) for site in sites]
    folders = [_new_folder(keys, out) for keys in enrolled]
    authority.save_root(out)
    for keys, folder in zip(enrolled, folders, strict=True):
        authority.save_node(keys, folder / "keys")
    return [folder / CONFIG_NAME for folder in folders]


def _new_folder(keys: Keys, out: Path) -> Path:
    name = _slug(keys.member.name)
    while (out / name).exists() or name == "fire":
        name += f"-{keys.id}"
    folder = Path(shutil.copytree(out / TEMPLATE_NAME, out / name))
    if keys.member.role is Role.DRONE:
        _fit_for_flight(folder)
    return folder


def _fit_for_flight(folder: Path) -> None:
    """The network's links and consensus, with none of a solar node's hardware."""
    fixed = yaml.safe_load((folder / CONFIG_NAME).read_bytes())
    shared = {key: fixed[key] for key in ("version", "keys", "links", "consensus") if key in fixed}
    (folder / CONFIG_NAME).write_text(yaml.safe_dump(shared | DRONE_KIT, sort_keys=False))
    (folder / "zones").mkdir()


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w-]+", "-", plain)[:60].strip("-_") or "node"
