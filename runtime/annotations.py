"""Annotations that are read at run time: those of handlers, and of settings."""

from typing import Any, TypeAliasType, get_args, get_origin


def unaliased(annotation: Any) -> Any:
    """What a name from a `type` statement stands for. Any other annotation is left as it is."""
    if isinstance(annotation, TypeAliasType):
        return unaliased(annotation.__value__)
    if isinstance(generic := get_origin(annotation), TypeAliasType):
        given = dict(zip(generic.__type_params__, get_args(annotation), strict=True))
        value = generic.__value__
        return unaliased(value[tuple(given[name] for name in value.__parameters__)])
    return annotation
