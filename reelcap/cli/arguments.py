"""The kinds of argument that several commands take."""

import os
import re
from typing import Annotated, Any, Literal

import typer

from components.base.errors import InputError

Dataset = Annotated[str, typer.Argument(description="A dataset's folder, annotation file or YAML.")]
Model = Annotated[
    str,
    typer.Argument(
        description="A model folder, MLflow run id or models:/ URI. With no training: vlm, "
        "another such model's hub id or folder, or an OpenAI-compatible address."
    ),
]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", description="Settings to override.")
]
Videos = Annotated[
    list[str],
    typer.Argument(metavar="VIDEO|DIR... [KEY=VALUE]...", description="Videos and settings."),
]
ScoredSplit = Annotated[
    str | None, typer.Option(description="train, val, all, or by default test.")
]
Subset = Annotated[
    bool, typer.Option("--subset", description="Leave out clips that lack a prediction.")
]
Spice = Annotated[
    bool, typer.Option("--spice", description="Add SPICE, which needs Java and CoreNLP.")
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", description="Replace files that are not as reelcap wrote them."),
]
Size = Annotated[
    Literal["paper", "small"], typer.Option(description="small trains in minutes on 2 cores.")
]
FEATURES = typer.Option(
    "--features", metavar="SET", description="A feature set's name or YAML file."
)


def out_option(endings: str) -> Any:
    return typer.Option(metavar="FILE|DIR", description=f"A {endings} file, or a folder for each.")


def split_settings(words: list[str]) -> tuple[list[str], list[str]]:
    """Returns a search's queries and its overrides. A query such as "e=mc2" stays a query."""
    settings = [word for word in words if re.match(r"(frames|streams|scenes)\.[\w.-]+=", word)]
    return [word for word in words if word not in settings], settings


def is_override(argument: str) -> bool:
    looks_so = re.match(r"[a-z_.]+=[^/]*$|prompt=|(decode|streams|model|match)\.[\w.-]+=", argument)
    return bool(looks_so) and not os.path.exists(argument)


def paths_and_overrides(arguments: list[str]) -> tuple[list[str], list[str]]:
    paths = [argument for argument in arguments if not is_override(argument)]
    if not paths:
        raise InputError("No video is named. Give a video file, or a folder of them.")
    return paths, list(filter(is_override, arguments))
