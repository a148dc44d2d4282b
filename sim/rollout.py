"""What to deploy, from a CSV of sites or from the scenario in which a network was tried."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec.structs import fields

from tocsin.agents.config import BUILT_IN, Behaviour
from tocsin.comms.airtime import LoraSettings
from tocsin.runtime.config import read_tree
from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import Site, read_sites
from tocsin.runtime.yaml_tree import as_written, parse_tree


class Rollout(NamedTuple):
    sites: Sequence[Site]
    settings: Mapping[str, Any] = {}
    lora: Mapping[str, Any] = {}
    files: Sequence[Path] = ()  # The settings name these as if they lay beside the config.
    sentinel: bool = False


def read_rollout(path: Path, seed: int = 0) -> Rollout:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return Rollout(read_sites(path))
    from tocsin.sim.scenario import load_scenario
    from tocsin.sim.world import World

    scenario = load_scenario(path)
    section = next((value for key, value in parse_tree(path).value if key.value == "node"), None)
    named = _move_beside_config(section, path) if section else ()
    files = list({(file.resolve(), file.name): file for file in named}.values())
    settings = (section and as_written(section)) or {}
    if len({file.name for file in files}) < len(files):
        raise InputError(f"{path}: two of its agents' files have one name; rename one")
    lora = {field.name: getattr(scenario.radio, field.name) for field in fields(LoraSettings)}
    lora = {key: value for key, value in lora.items() if value is not None}
    return Rollout(
        World(scenario, seed).sites, settings, lora, files, scenario.hardware.waker == "sentinel"
    )


def _move_beside_config(section: yaml.Node, path: Path) -> Iterator[Path]:
    """Yields each file or model that the section names, and leaves its bare name there."""
    from tocsin.models.folder import MANIFEST_NAME

    for value, named in read_tree(section, path, Behaviour, BUILT_IN)[1].items():
        source = named.with_name(named.name.partition(":")[0]) if ".py:" in named.name else named
        is_data = source.is_file() and not source.is_relative_to("/sys")
        if is_data or (source / MANIFEST_NAME).is_file():
            value.value = named.name
            yield source
