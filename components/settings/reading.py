"""Reading settings from YAML files and from overrides."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from components.base.errors import InputError
from components.io.files import read_text
from components.io.locations import Location
from components.settings.trees import MOST_LEVELS, Tree, merge, nested

_MOST_YAML_CHARACTERS = 2**20

# Either `key=value` texts, or values by their dotted keys.
Overrides = Iterable[str] | Mapping[str, Any]


def read_yaml(path: Location) -> Tree:
    if len(text := read_text(path)) > _MOST_YAML_CHARACTERS:
        raise InputError(f"{path} is over the limit of 1 MiB for a YAML file. Shorten it.")
    tree = _parse_yaml(text, str(path))
    if not isinstance(tree, dict):
        raise InputError(f"{path}: expected lines of `key: value`.")
    return tree


def parse_overrides(overrides: Overrides) -> Tree:
    """Gives `["train.epochs=3"]` or `{"train.epochs": 3}` as `{"train": {"epochs": 3}}`."""
    if isinstance(overrides, Mapping):
        return nested(overrides)
    tree: Tree = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key:
            raise InputError(f"{override!r} is not a setting. Write key=value, as in seed=1.")
        is_text = key.rpartition(".")[2] == "prompt" and text != "null"
        value = _as_text(text) if is_text else _parse_yaml(text, override)
        tree = merge(tree, nested({key: value}))
    return tree


def _as_text(text: str) -> str:
    """A prompt is taken as typed, colons and all. Only quotes around all of it are dropped."""
    quoted = re.fullmatch(r"\"([^\"]*)\"|'([^']*)'", text)
    return quoted[1] or quoted[2] or "" if quoted else text


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last, and vast values."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._level = 0
        self._extents: dict[int, tuple[int, int]] = {}  # by node: its characters and its levels

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, is_alias = self.get_mark(), self.check_event(yaml.AliasEvent)
        self._level += 1
        node = super().compose_node(parent, index) if self._level <= MOST_LEVELS else None
        self._level -= 1
        if node and not is_alias:
            self._extents[id(node)] = self._extent(node)
        # An alias within its own value has no extent yet.
        size, levels = self._extents.get(id(node), (0, MOST_LEVELS + 1))
        if levels > MOST_LEVELS:
            problem = f"values nest over {MOST_LEVELS} levels deep"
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
