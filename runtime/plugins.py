"""Find the class that a config names: a built-in, a user's file, or an installed module."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from tocsin.runtime.errors import InputError, suggest
from tocsin.runtime.extras import missing_extra

# For each base class, the built-in names and their "module:Class". Strings, so that a node
# imports only what its config uses.
type Catalogue = Mapping[type, Mapping[str, str]]


def find_class(use: str, base: type, catalogue: Catalogue, folder: Path) -> type[Any]:
    """Resolve `mqtt`, `frost.py`, `frost.py:FrostWatch` or `package.module:Class`."""
    built_in = catalogue.get(base, {})
    source, _, class_name = built_in.get(use, use).partition(":")
    role = base.__name__
    if not (source.endswith(".py") or class_name):
        raise InputError(f"unknown {role.lower()} '{use}'; {suggest(use, [*built_in, 'FILE.py'])}")
    try:
        module = _import(source, folder)
    except Exception as error:  # A user's file may raise anything.
        if need := missing_extra(error, for_drone=".drone." in source):
            raise InputError(f"'{use}' {need}") from error
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from error

    found = {
        name: member
        for name, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, base) and not inspect.isabstract(member)
        if class_name or member.__module__ == module.__name__
    }
    if class_name in found:
        return found[class_name]
    if not found:
        raise InputError(f"{source} defines no complete subclass of {role}")
    if class_name:
        raise InputError(f"{source} has no {role} '{class_name}'; {suggest(class_name, found)}")
    if len(found) > 1:
        raise InputError(f"{source} defines {', '.join(found)}; write {source}:{min(found)}")
    return found.popitem()[1]


def _import(source: str, folder: Path) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = (folder / source).resolve()
    # Under its own name where that is free, so that a second file or a test which imports it
    # gets the same message classes.
    for name in (path.stem, str(path)):
        loaded = sys.modules.get(name)
        if loaded is None:
            break
        if Path(getattr(loaded, "__file__", None) or "").resolve() == path:
            return loaded
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader, "a .py file always has a loader"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
