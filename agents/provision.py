"""Turn a list of sites into keys and one config folder for each node."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from tocsin.comms.keys import Authority
from tocsin.runtime.errors import InputError
from tocsin.runtime.sites import Site

CONFIG_NAME = "node.yaml"


def provision(sites: Sequence[Site], out: Path, settings: Mapping[str, Any]) -> list[Path]:
    """Write the root key to `out`, and a folder for each site. Returns the configs' paths."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already holds files, perhaps a network's keys; name a new folder")
    authority = Authority()
    enrolled = [authority.enrol(site.name, site.place) for site in sites]
    text = yaml.safe_dump({"version": 1, "keys": "keys", **settings}, sort_keys=False)
    paths: dict[Path, None] = {}
    try:
        authority.save_root(out)
        for keys in enrolled:
            folder = re.sub(r"[^\w-]+", "-", keys.member.name.lower()).strip("-") or "node"
            while out / folder / CONFIG_NAME in paths:
                folder += f"-{keys.id}"
            authority.save_node(keys, out / folder / "keys")
            (out / folder / CONFIG_NAME).write_text(text)
            paths[out / folder / CONFIG_NAME] = None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return list(paths)
