"""A config update, as the installer writes it: the keys to change on every node."""

from pathlib import Path
from typing import Any

import msgspec

from tocsin.agents.config import BUILT_IN, Behaviour
from tocsin.agents.startup import UPDATABLE
from tocsin.runtime.config import load_config
from tocsin.runtime.errors import InputError
from tocsin.runtime.settings import Section
from tocsin.runtime.yaml_tree import as_written, parse_tree


def config_update(path: Path | str) -> bytes:
    """Check a YAML file of changes, and pack it for `tocsin.comms.updates.sign_update`."""
    path = Path(path)
    changes = load_config(path, Behaviour, BUILT_IN)
    written = as_written(parse_tree(path)) or {}
    if not written or written.keys() - UPDATABLE:
        raise InputError(f"{path}: an update changes one or more of {', '.join(UPDATABLE)}")
    if changes.detection.model:
        raise InputError(
            f"{path}: detection.model is a path on one computer; send the model itself"
        )
    return msgspec.msgpack.encode(_written(changes, written))


def _written(section: Section, written: dict[str, Any]) -> dict[str, Any]:
    """Only the keys in the file, but with the values as the schema read them."""
    values = {key: getattr(section, key) for key in written}
    return {
        key: _written(value, written[key] or {}) if isinstance(value, Section) else value
        for key, value in values.items()
    }
