"""The vocabulary in which each part of Tocsin declares its own config section."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, get_type_hints

import msgspec

type Positive = Annotated[float, msgspec.Meta(gt=0)]
type NonNegative = Annotated[float, msgspec.Meta(ge=0)]
type Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
type Interval = Annotated[float, msgspec.Meta(ge=0.01)]  # Seconds. A shorter one would spin.
type Count = Annotated[int, msgspec.Meta(ge=1)]


class Problem(NamedTuple):
    """A setting that is valid alone, but not beside the others."""

    key: str
    what: str
    fix: str


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A block of settings. Fields are keys; a `Path` is relative to the file that names it."""

    def problems(self) -> Iterator[Problem]:
        """Override to check how the fields relate."""
        yield from ()


class Configurable:
    """An agent or driver. Annotate `settings` with a `Section` to accept keys in the config."""

    settings: Any

    @classmethod
    def settings_type(cls) -> type[Section]:
        declared: type[Section] = get_type_hints(cls)["settings"]
        return Section if declared is Any else declared  # type: ignore[comparison-overlap]


@dataclass(frozen=True, slots=True)
class Plugin[Part: Configurable]:
    """A class chosen in the config with `use:`, and the settings written beside it."""

    name: str
    cls: type[Part]
    settings: Any

    @staticmethod
    def of[Chosen: Configurable](part: type[Chosen], **settings: Any) -> Plugin[Chosen]:
        """Choose a class from Python instead of from a file."""
        return Plugin(part.__name__, part, part.settings_type()(**settings))
