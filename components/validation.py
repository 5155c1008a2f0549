"""From YAML and `key=value` overrides to checked settings."""

import dataclasses
import functools
import re
import reprlib
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import pydantic
import yaml

from components.errors import InputError, suggest
from components.files import read_text
from components.locations import Location

T = TypeVar("T")
Tree = dict[str, Any]

_MOST_LEVELS, _MOST_YAML_CHARACTERS = 32, 2**20


def read_yaml(path: Location) -> Tree:
    if len(text := read_text(path)) > _MOST_YAML_CHARACTERS:
        raise InputError(f"{path} is over the limit of 1 MiB for a YAML file. Shorten it.")
    tree = _parse_yaml(text, str(path))
    if not isinstance(tree, dict):
        raise InputError(f"{path}: expected lines of `key: value`.")
    return tree


def parse_overrides(overrides: Iterable[str]) -> Tree:
    """`["train.epochs=3"]` as `{"train": {"epochs": 3}}`."""
    tree: Tree = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key:
            raise InputError(f"{override!r} is not a setting. Write key=value, as in seed=1.")
        tree = merge(tree, nested({key: _parse_yaml(text, override)}))
    return tree


def nested(tree: Mapping[str, Any]) -> Tree:
    """With each dotted key as a key within a key."""
    result: Tree = {}
    for key, value in tree.items():
        if len(parts := str(key).split(".")) > _MOST_LEVELS:
            raise InputError(f"{reprlib.repr(key)} has over {_MOST_LEVELS} parts. Correct the key.")
        for part in reversed(parts):
            value = {part: value}
        result = merge(result, value)
    return result


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Tree:
    merged = dict(base)
    for key, value in changes.items():
        both_trees = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_trees else value
    return merged


def validate(kind: type[T], tree: Any, source: str) -> T:
    """`tree` as a `kind`. Errors name `source` and the key."""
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


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last, and vast values."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._level = 0
        self._extents: dict[int, tuple[int, int]] = {}  # by node: its characters and its levels

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, is_alias = self.get_mark(), self.check_event(yaml.AliasEvent)
        self._level += 1
        node = super().compose_node(parent, index) if self._level <= _MOST_LEVELS else None
        self._level -= 1
        if node and not is_alias:
            self._extents[id(node)] = self._extent(node)
        # An alias within its own value has no extent yet.
        size, levels = self._extents.get(id(node), (0, _MOST_LEVELS + 1))
        if levels > _MOST_LEVELS:
            problem = f"values nest over {_MOST_LEVELS} levels deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        if size > 2 * _MOST_YAML_CHARACTERS:
            problem = "its aliases (*name) repeat more than 2 MiB of values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        return node

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value), 0
        is_mapping = isinstance(node, yaml.MappingNode)
        children = [child for pair in node.value for child in pair] if is_mapping else node.value
        extents = [self._extents[id(child)] for child in children]
        return 1 + sum(size for size, _ in extents), 1 + max((n for _, n in extents), default=0)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# To PyYAML, 1e-4 is text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE]-\d+$"), list("-+0123456789")
)


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date such as 2020-13-45
        mark = getattr(error, "problem_mark", None)
        place = f"{source}, line {mark.line + 1}" if mark else source
        raise InputError(f"{place}: {getattr(error, 'problem', error)}. Fix the YAML.") from None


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
