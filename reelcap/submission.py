"""A command line, checked here and rewritten for a cluster."""

from typing import Any

import typer

from components.base.errors import InputError, suggest
from reelcap.cli.arguments import is_override
from reelcap.cli.commands import app
from workflows.submitting.job_files import JobFiles

_LOCAL_ONLY = ("submit", "ui", "serve")
# How `JobFiles` treats an argument, by its name in the commands.
_TREATMENTS = {
    **dict.fromkeys(("dataset", "source", "predictions", "arguments", "videos"), JobFiles.input),
    **dict.fromkeys(("model", "init", "names"), JobFiles.model),
    **dict.fromkeys(("recipe", "study", "features"), JobFiles.preset),
    **dict.fromkeys(("out", "sheet"), JobFiles.output),
    "overrides": JobFiles.override,
}


def for_cluster(words: list[str]) -> tuple[list[str], JobFiles]:
    """Parses them as the command line does, so that a wrong flag is refused before it is sent."""
    job_files = JobFiles()
    return _rewritten(typer.main.get_command(app), words or [""], job_files), job_files


def _rewritten(group: Any, words: list[str], job_files: JobFiles) -> list[str]:
    command, name, *rest = group, *words
    known = [command_name for command_name in group.commands if command_name not in _LOCAL_ONLY]
    if name not in known:
        raise InputError(f"{name!r} is no command that a cluster can run. {suggest(name, known)}")
    if hasattr(command := group.commands[name], "commands"):
        return [name, *_rewritten(command, rest or [""], job_files)]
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
                sent = _TREATMENTS[kind](job_files, text) if kind in _TREATMENTS else text
                if parameter.param_type_name == "argument":
                    positional.append(sent)
                else:
                    flags.append(f"{parameter.opts[0]}={sent}")
    return [name, *positional, *flags]
