"""A command line, checked here and rewritten for a cluster."""

from typing import Any

from components.errors import InputError, suggest
from reelcap.arguments import is_override
from workflows.submit import Parcel

_LOCAL_ONLY = ("submit", "ui")
# How the parcel treats an argument, by its name in the commands.
_TREATMENTS = {
    **dict.fromkeys(("dataset", "source", "predictions", "arguments"), Parcel.input),
    **dict.fromkeys(("model", "init", "names"), Parcel.model),
    **dict.fromkeys(("recipe", "study", "features"), Parcel.preset),
    **dict.fromkeys(("out", "sheet"), Parcel.output),
    "overrides": Parcel.override,
}


def for_cluster(group: Any, words: list[str], parcel: Parcel) -> list[str]:
    """group: the command line's own parser, so a wrong flag is refused before anything is sent."""
    command, name, *rest = group, *words
    known = [own for own in group.commands if own not in _LOCAL_ONLY]
    if name not in known:
        raise InputError(f"{name!r} is no command that a cluster can run. {suggest(name, known)}")
    if hasattr(command := group.commands[name], "commands"):
        return [name, *for_cluster(command, rest or [""], parcel)]
    context = command.make_context(name, list(rest))
    given, *_ = command.make_parser(context).parse_args(list(rest))
    flags, positional = [], []
    for parameter in command.params:
        value = given.get(parameter.name)
        if value is True:
            flags.append(parameter.opts[0])
        for text in value if isinstance(value, list | tuple) else [value]:
            if isinstance(text, str):
                kind = parameter.name
                kind = "overrides" if kind == "arguments" and is_override(text) else kind
                sent = _TREATMENTS[kind](parcel, text) if kind in _TREATMENTS else text
                if parameter.param_type_name == "argument":
                    positional.append(sent)
                else:
                    flags.append(f"{parameter.opts[0]}={sent}")
    return [name, *positional, *flags]
