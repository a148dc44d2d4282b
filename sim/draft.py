"""A scenario as its author wrote it, to change, save in another folder or send to a worker."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import yaml

from tocsin.agents.config import BUILT_IN
from tocsin.runtime.config import read_tree
from tocsin.runtime.errors import InputError
from tocsin.runtime.yaml_tree import MAPPING_TAG, parse_tree
from tocsin.sim.scenario import Scenario

KEY_PARTS_MAX = 8


@dataclass(frozen=True)
class Draft:
    path: Path
    root: yaml.Node

    @classmethod
    def of(cls, path: Path | str) -> Self:
        path = Path(path)
        return cls(path.absolute(), parse_tree(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Draft, (self.path, self.root)  # A user's agents load from files, and do not pickle.

    @cached_property
    def scenario(self) -> Scenario:
        return read_tree(self.root, self.path, Scenario, BUILT_IN)[0]

    @property
    def files(self) -> list[Path]:
        """Its own, and those that it names."""
        return [self.path, *read_tree(self.root, self.path, Scenario, BUILT_IN)[1].values()]

    def changed(self, changes: Mapping[str, Any]) -> Draft:
        """Keys are dotted, as in `radio.power_dbm` or `fires.0.at_h`."""
        root = self.root
        for key, value in changes.items():
            if key.count(".") >= KEY_PARTS_MAX:
                raise InputError(f"{key}: no setting lies this deep")
            root = _with(root, key.split("."), tree_of(value))
        return Draft(self.path, root)

    def text(self, folder: Path) -> str:
        """For a file in `folder`."""
        return self._serialized(lambda file: path_from(folder, file))

    def fingerprint(self) -> str:
        """It follows the values and what is in the files, wherever they lie."""
        return hashlib.sha256(self._serialized(_digest).encode()).hexdigest()

    def _serialized(self, spell: Callable[[Path], str]) -> str:
        root = deepcopy(self.root)
        for node, file in read_tree(root, self.path, Scenario, BUILT_IN)[1].items():
            node.value, node.tag = spell(file), "tag:yaml.org,2002:str"
        return str(yaml.serialize(root, allow_unicode=True, width=100))


def tree_of(value: object) -> yaml.Node:
    text = yaml.safe_dump(value, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return cast(yaml.Node, yaml.compose(text, yaml.SafeLoader))


def path_from(folder: Path, file: Path) -> str:
    """Relative if the two lie together, so that they can be moved together."""
    folder, file = folder.resolve(), file.resolve()
    together = len(Path(os.path.commonpath([folder, file])).parts) > 1
    return os.path.relpath(file, folder) if together else str(file)


def refuse_to_overwrite(
    folder: Path, names: Iterable[str], force: bool, inputs: Iterable[Path | None]
) -> None:
    """`force` gives up earlier results, but never an input."""
    taken = [folder / name for name in names if (folder / name).exists()]
    for path in inputs:
        if path and path.exists() and any(map(path.samefile, taken)):
            raise InputError(f"{path} would be overwritten; choose another --out")
    if taken and not force:
        raise InputError(
            f"{folder} already holds {taken[0].name}; choose another --out, or add --force"
        )


def _digest(path: Path) -> str:
    source, colon, class_name = path.name.partition(".py:")
    path = path.with_name(f"{source}.py") if colon else path
    digest = hashlib.sha256(class_name.encode())
    for each in filter(Path.is_file, [path, *sorted(path.glob("*"))]):
        with each.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _with(node: yaml.Node | None, keys: list[str], value: yaml.Node) -> yaml.Node:
    """Copies what it changes, since an alias may share it."""
    if not keys:
        return value
    key, *rest = keys
    if isinstance(node, yaml.SequenceNode):
        if key not in map(str, range(len(node.value))):
            raise InputError(f"'{key}' is no item of a list of {len(node.value)}; count from 0")
        node = copy(node)
        node.value = [
            _with(item, rest, value) if str(number) == key else item
            for number, item in enumerate(node.value)
        ]
        return node
    mark = value.start_mark
    node = (
        copy(node)
        if isinstance(node, yaml.MappingNode)
        else yaml.MappingNode(MAPPING_TAG, [], mark, mark)
    )
    entries = {str(name.value): (name, old) for name, old in node.value}
    name, old = entries.get(key, (yaml.ScalarNode("tag:yaml.org,2002:str", key, mark, mark), None))
    node.value = list((entries | {key: (name, _with(old, rest, value))}).values())
    return node
