"""A YAML file as a tree of text that remembers its lines, within limits of size and nesting."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import yaml

from tocsin.runtime.errors import InputError
from tocsin.runtime.files import read_bytes

CONFIG_MAX_BYTES = 1 << 20
# With aliases written out, since they let a small file spell a huge one.
VALUES_MAX = 200_000
TEXT_MAX_CHARACTERS = 4 << 20
NESTING_MAX = 32

MAPPING_TAG = "tag:yaml.org,2002:map"
_TOP = yaml.Mark("", 0, 0, 0, None, 0)


def parse_tree(path: Path) -> yaml.Node:
    with explained(path):
        root = yaml.compose(read_bytes(path, CONFIG_MAX_BYTES, "a config"), yaml.SafeLoader)
        root = root or yaml.MappingNode(MAPPING_TAG, [], _TOP, _TOP)
        characters = 0
        for count, text in enumerate(_texts(root)):
            characters += len(text)
            if count > VALUES_MAX or characters > TEXT_MAX_CHARACTERS:
                raise InputError(
                    f"{path}: a config may hold at most {VALUES_MAX:,} values and "
                    f"{TEXT_MAX_CHARACTERS:,} characters, with its aliases written out"
                )
    return root


def _texts(node: yaml.Node, depth: int = 0) -> Iterator[str]:
    """One for each key, value, list and mapping."""
    if depth > NESTING_MAX:
        raise RecursionError
    yield node.value if isinstance(node, yaml.ScalarNode) else ""
    if isinstance(node, yaml.CollectionNode):
        for child in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
            yield from _texts(child, depth + 1)


def as_written(node: yaml.Node) -> Any:
    """A tree that `read_tree` took, as plain values that mean the same when saved again."""
    if isinstance(node, yaml.MappingNode):
        entries = {name.value: as_written(value) for name, value in node.value}
        return (entries.pop("<<", None) or {}) | entries
    if isinstance(node, yaml.SequenceNode):
        return [as_written(item) for item in node.value]
    if re.fullmatch(r"true|false|(0|-?[1-9]\d{0,8})(\.\d{0,5}[1-9]|\.0)?", node.value, re.ASCII):
        return msgspec.json.decode(node.value)
    return None if is_empty(node) else node.value  # YAML itself would take 0123 for 83.


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # From a check on a file that it names.
        raise InputError(f"{path}: {error.filename!s:.100}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "; indent with spaces, not tabs" * ("'\\t'" in str(error.problem))
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}{fix}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not valid text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply, over {NESTING_MAX} levels") from None


def is_empty(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"
