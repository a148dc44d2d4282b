"""What a node starts with: its config, the updates on top of it, or after failures, safe mode."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import fields, replace

from tocsin.agents.config import STANDARD_AGENTS, NodeConfig
from tocsin.agents.standard import Setup
from tocsin.comms.keys import Keys
from tocsin.runtime.errors import InputError
from tocsin.runtime.settings import Section
from tocsin.runtime.store import Store

ROLL_BACK_AFTER_STARTS = 3
SAFE_MODE_AFTER_STARTS = 5
ESSENTIAL = {"recorder", "mesh", "consensus", "power", "upkeep", "watch", "detection", "sensing"}
# Never devices, agents or paths: an update is data, and cannot cut a node off or run code on it.
UPDATABLE = ("sampling", "detection", "consensus", "power", "storage")

type Subject = Literal["config", "model"]


class Startup(msgspec.Struct):
    """Its updates lie beside it in the store, so that this stays small to write."""

    failed_starts: int = 0  # Those that ended uncleanly within minutes, this one included.
    on_trial: dict[Subject, float] = {}  # Since when; infinity until the first start with it.
    rolled_back: str = ""  # Why, until the operator has been told.

    @classmethod
    def load(cls, store: Store) -> Startup:
        return store.get("startup", cls) or cls()

    def end_trial(self, store: Store, failure: str | None) -> None:
        for subject in self.on_trial:
            if failure is None:
                store.put(f"kept {subject}", store.get(f"trial {subject}", bytes))
            store.delete(f"trial {subject}")
        if failure:
            self.rolled_back = f"{' and '.join(self.on_trial)} update rolled back: {failure}"
        self.on_trial = {}
        store.put("startup", self)


def begin(config: NodeConfig, keys: Keys, store: Store) -> Setup:
    """Count this start as failed until it proves otherwise, and choose what to run."""
    startup = Startup.load(store)
    if startup.on_trial and startup.failed_starts >= ROLL_BACK_AFTER_STARTS:
        startup.failed_starts = 0
        startup.end_trial(store, "the node kept failing to start")
    safe_mode = startup.failed_starts >= SAFE_MODE_AFTER_STARTS
    startup.failed_starts += 1
    store.put("startup", startup)
    store.sync()
    if safe_mode:
        without = tuple({*config.without, *STANDARD_AGENTS.keys() - ESSENTIAL})
        return Setup(replace(config, agents=(), without=without), keys, safe_mode=True)

    def update(subject: Subject) -> bytes | None:
        return store.get(f"{'trial' if subject in startup.on_trial else 'kept'} {subject}", bytes)

    try:
        config = updated(config, packed) if (packed := update("config")) else config
    except InputError as error:  # The node's own file has been edited since.
        startup.rolled_back = f"config update set aside: {error}"
        store.put("startup", startup)
    return Setup(config, keys, update("model"))


def updated(config: NodeConfig, packed: bytes) -> NodeConfig:
    """With the keys that an update names changed. Raises `InputError` if they do not fit."""
    try:
        changes = msgspec.msgpack.decode(packed, type=dict[str, dict[str, Any]])
        if others := changes.keys() - UPDATABLE:
            raise InputError(f"{min(others)} cannot be updated")
        return _changed(config, changes)
    except (msgspec.MsgspecError, TypeError) as error:
        raise InputError(str(error)) from None


def _changed[S: Section](section: S, changes: Mapping[str, Any]) -> S:
    kinds, values = {field.name: field.type for field in fields(section)}, {}
    for key, value in changes.items():
        if key not in kinds:
            raise InputError(f"{key} is unknown to this version")
        nested = isinstance(old := getattr(section, key), Section) and isinstance(value, dict)
        values[key] = _changed(old, value) if nested else msgspec.convert(value, kinds[key])
    section = replace(section, **values)
    for problem in section.problems():
        raise InputError(f"{problem.key} {problem.what}")
    return section
