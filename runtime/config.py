"""Read a YAML file into `Section`s, and report every mistake at once with its line."""

import math
import os
import re
from datetime import datetime
from enum import Enum
from functools import reduce
from operator import or_
from pathlib import Path
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec
import yaml

from tocsin.runtime.annotations import unaliased
from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.plugins import Catalogue, find_class
from tocsin.runtime.settings import Plugin, Section
from tocsin.runtime.yaml_tree import explained, is_empty, parse_tree

MISTAKES_MAX = 50
MAGNITUDES = (1e-9, 1e10)  # Of any number but 0. Past them, arithmetic overflows or stands still.


type Entries = dict[str, tuple[yaml.Node, yaml.Node]]


def load_config[S: Section](path: Path, schema: type[S], catalogue: Catalogue | None = None) -> S:
    """Read `path` as a `schema`. Raises `InputError` listing all that is wrong with it."""
    return read_tree(parse_tree(path), path, schema, catalogue)[0]


def read_tree[S: Section](
    root: yaml.Node, path: Path, schema: type[S], catalogue: Catalogue | None = None
) -> tuple[S, dict[yaml.Node, Path]]:
    """The config, and the values in the tree that name files."""
    reader = _Reader(path, catalogue or {})
    with explained(path):
        config: S = reader.read(root, schema, "")
    if reader.mistakes:
        raise reader.refusal()
    return config, reader.files


class _Reader:
    """Walks the YAML tree beside the schema. A value that is wrong reads as None."""

    def __init__(self, path: Path, catalogue: Catalogue) -> None:
        self.mistakes: list[tuple[int, str]] = []
        self.files: dict[yaml.Node, Path] = {}
        self._path = path
        self._catalogue = catalogue

    def read(self, node: yaml.Node, kind: Any, key: str) -> Any:
        kind = unaliased(kind)
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Union and NoneType in arguments:
            others = reduce(or_, (each for each in arguments if each is not NoneType))
            return None if is_empty(node) else self.read(node, others, key)
        if origin is Plugin:
            return self._plugin(node, arguments[0], key)
        if origin in (tuple, list):
            return origin(self._sequence(node, arguments, key))
        if origin is dict:
            return {
                self.read(name, arguments[0], key): self.read(value, arguments[1], f"{key}.{text}")
                for text, (name, value) in self._entries(node, key).items()
            }
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return self._section(node, self._entries(node, key), kind, key)
        return self._scalar(node, kind, key)

    def refusal(self) -> InputError:
        return InputError("\n".join(text for _, text in sorted(self.mistakes)))

    def _complain(self, node: yaml.Node, key: str, what: str) -> None:
        line = node.start_mark.line + 1
        where = f"{self._path}:{line}: {key.lstrip('.')}".removesuffix(": ")
        self.mistakes.append((line, f"{where}: {what}"))
        if len(self.mistakes) == MISTAKES_MAX:
            raise self.refusal()

    def _entries(self, node: yaml.Node, key: str) -> Entries:
        if not isinstance(node, yaml.MappingNode):
            if not is_empty(node):
                self._complain(node, key, "expected `key: value` lines here")
            return {}
        entries: Entries = {}
        for name, value in node.value:
            if str(name.value) in entries:
                self._complain(name, f"{key}.{name.value}", "given twice; keep one")
            entries[str(name.value)] = (name, value)
        if "<<" in entries:
            entries = self._entries(entries.pop("<<")[1], key) | entries
        return entries

    def _section(self, node: yaml.Node, entries: Entries, kind: Any, key: str) -> Any:
        mistakes_before = len(self.mistakes)
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        if "version" in fields and "version" in entries:
            self._refuse_later(entries["version"][1], fields["version"].type)
        values = {}
        for text, (name, value) in entries.items():
            if text in fields:
                values[text] = self.read(value, fields[text].type, f"{key}.{text}")
            else:
                self._complain(name, f"{key}.{text}", f"unknown key; {suggest(text, fields)}")
        for field in fields.values():
            if field.required and field.name not in values:
                self._complain(node, f"{key}.{field.name}", "is required; add it")
        if len(self.mistakes) > mistakes_before:
            return None
        section = kind(**values)
        for problem in section.problems() if isinstance(section, Section) else ():
            where = entries[problem.key][0] if problem.key in entries else node
            self._complain(where, f"{key}.{problem.key}", f"{problem.what}; {problem.fix}")
        return section

    def _refuse_later(self, node: yaml.Node, kind: Any) -> None:
        """At once: its other keys would be called mistakes, and be deleted."""
        latest = get_args(kind)[-1] if get_origin(kind) is Literal else None
        later = re.fullmatch(r"[0-9]{1,9}", str(node.value))
        if isinstance(latest, int) and later and int(later[0]) > latest:
            self._complain(node, "version", f"{later[0]} is from a newer Tocsin; upgrade this one")
            raise self.refusal()

    def _sequence(self, node: yaml.Node, kinds: tuple[Any, ...], key: str) -> list[Any]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        items = [] if is_empty(node) else items
        if len(kinds) == 1 or kinds[1] is ...:
            kinds = kinds[:1] * len(items)
        if len(items) != len(kinds):
            self._complain(node, key, f"expected a list of {len(kinds)} values")
            return []
        return [self.read(item, kinds[i], f"{key}[{i}]") for i, item in enumerate(items)]

    def _plugin(self, node: yaml.Node, base: type, key: str) -> Plugin[Any] | None:
        bare = isinstance(node, yaml.ScalarNode)
        entries = {"use": (node, node)} if bare else self._entries(node, key)
        if "use" not in entries:
            self._complain(node, key, f"say which {base.__name__.lower()} with `use:`")
            return None
        use = entries.pop("use")[1]
        try:
            cls = find_class(str(use.value), base, self._catalogue, self._path.parent)
        except InputError as error:
            self._complain(use, key, str(error))
            return None
        if use.value.partition(":")[0].endswith(".py"):
            self.files[use] = self._path.parent / use.value
        name = use.value if use.value in self._catalogue.get(base, {}) else cls.__name__
        return Plugin(name, cls, self._section(node, entries, cls.settings_type(), key))

    def _scalar(self, node: yaml.Node, kind: Any, key: str) -> Any:
        if not isinstance(node, yaml.ScalarNode) or is_empty(node):
            return self._complain(node, key, "expected one value here")
        # The schema types the text, not YAML's guesses: `name: no` and `password: 0123` stay text.
        text: str = node.value
        if kind is Path:
            self.files[node] = self._path.parent / Path(_expand_variables(text)).expanduser()
            return self.files[node]
        if choices := _choices(kind):
            if text.lower() not in choices:
                self._complain(node, key, f"'{text}' is not known; {suggest(text, choices)}")
            return choices.get(text.lower())
        try:
            if kind is datetime:
                return _moment(text)
            number = get_args(kind)[:1] in ((float,), (int,)) or kind in (float, int)
            value = msgspec.convert(_number(text) if number else text, kind, strict=False)
        except ValueError as error:
            reason = str(error).replace("`", "").removesuffix(", got str")
            return self._complain(node, key, f"cannot use '{text}': {reason}")
        return value


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("expected a plain number like 2.5; the unit is in the key's name")
    if number and not MAGNITUDES[0] <= abs(number) <= MAGNITUDES[1]:
        raise ValueError("a number is 0, or from {:g} to {:g} in size".format(*MAGNITUDES))
    return number


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write a time like 2027-08-14T12:00-07:00") from None


def _choices(kind: Any) -> dict[str, Any]:
    if kind is bool:
        return dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
            ("false", "no", "off"), False
        )
    if get_origin(kind) is Literal:
        return {str(choice).lower(): choice for choice in get_args(kind)}
    if isinstance(kind, type) and issubclass(kind, Enum):
        return {member.name.lower(): member for member in kind}
    return {}


def _expand_variables(text: str) -> str:
    """Replace `${NAME}` and `${NAME:-default}` from the environment, as a shell does."""
    return re.sub(
        r"\$\{(\w+)(?::-([^}]*))?\}", lambda m: os.environ.get(m[1]) or m[2] or m[0], text
    )
