"""What to deploy, from a CSV of sites or from the scenario in which a network was tried."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import fields

from tocsin.comms.airtime import LoraSettings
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
    settings = (as_written(parse_tree(path)) or {}).get("node") or {}
    files = []
    if model := scenario.node.detection.model:
        files.append(model)
        settings["detection"]["model"] = model.name
    if listed := settings.get("agents"):
        entries = listed if isinstance(listed, list) else [listed]
        settings["agents"] = [{"use": e} if isinstance(e, str) else e for e in entries]
        for agent in settings["agents"]:
            source, colon, name = agent["use"].partition(":")
            if source.endswith(".py"):
                files.append((path.parent / source).resolve())
                agent["use"] = files[-1].name + colon + name
    files = list(dict.fromkeys(files))
    if len({file.name for file in files}) < len(files):
        raise InputError(f"{path}: two of its agents' files have one name; rename one")
    lora = {field.name: getattr(scenario.radio, field.name) for field in fields(LoraSettings)}
    lora = {key: value for key, value in lora.items() if value is not None}
    return Rollout(
        World(scenario, seed).sites, settings, lora, files, scenario.hardware.waker == "sentinel"
    )
