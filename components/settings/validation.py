"""Checking plain data against a settings class, with errors that name the key."""

import dataclasses
import functools
import reprlib
import typing
from typing import Any

import pydantic

from components.base.errors import InputError, suggest


def validate[T](kind: type[T], tree: Any, source: str) -> T:
    """Returns `tree` as a `kind`. Errors name `source` and the key."""
    try:
        checked: T = _adapter(kind).validate_python(tree)  # type: ignore[arg-type]
        return checked
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        place = [str(part) for part in problem["loc"]]
        key = ".".join(place)
        if problem["type"] == "unexpected_keyword_argument":
            within = key.removesuffix(place[-1])
            known = _keys(kind)
            known += [within + name for name in _keys(_kind_at(kind, place[:-1]))]
            reason = f"unknown key {key!r}. {suggest(key, set(known))}"
        elif problem["type"] == "missing":
            reason = f"{key} is missing. Add it."
        elif problem["type"] == "value_error":
            reason = problem["msg"].removeprefix("Value error, ")
        elif problem["type"] == "dataclass_type":
            reason = f"{key} is a group of settings. Set one of them, as in {key}.NAME=VALUE."
        else:
            reason = f"{key} is {reprlib.repr(problem['input'])}. {problem['msg']}."
        raise InputError(f"{source}: {reason}") from None


_adapter = functools.cache(pydantic.TypeAdapter)


def _kind_at(kind: Any, place: list[str]) -> Any:
    for part in place:
        is_mapping = typing.get_origin(kind) is dict
        kind = typing.get_args(kind)[1] if is_mapping else typing.get_type_hints(kind)[part]
    return kind


def _keys(kind: Any) -> list[str]:
    """Every dotted key of a settings class."""
    hints = typing.get_type_hints(kind)
    keys = []
    for field in dataclasses.fields(kind):
        keys.append(field.name)
        if dataclasses.is_dataclass(hints[field.name]):
            keys += [f"{field.name}.{key}" for key in _keys(hints[field.name])]
    return keys
