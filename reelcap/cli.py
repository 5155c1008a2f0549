"""The command line. A command imports its workflow only when it runs, so --help is quick."""

import atexit
import gc
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from components.errors import InputError
from reelcap import display
from reelcap.running import Json, Verbose, running

app = typer.Typer(
    help="Train, score and compare video captioners, and caption new videos with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
features_app = typer.Typer(help="See or free what the feature store holds.", no_args_is_help=True)

Dataset = Annotated[Path, typer.Argument(help="A dataset's folder, annotation file or YAML.")]
Model = Annotated[str, typer.Argument(help="A model folder, MLflow run id or models:/ URI.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to override.")
]
Videos = Annotated[
    list[str], typer.Argument(metavar="VIDEO|DIR... [KEY=VALUE]...", help="Videos and settings.")
]
ScoredSplit = Annotated[str | None, typer.Option(help="train, val, all, or by default test.")]
Subset = Annotated[bool, typer.Option("--subset", help="Leave out clips that lack a prediction.")]
Spice = Annotated[bool, typer.Option("--spice", help="Add SPICE, which needs Java and CoreNLP.")]
Size = Annotated[
    Literal["paper", "small"], typer.Option(help="small trains in minutes on 2 cores.")
]
_FEATURES = typer.Option("--features", metavar="SET", help="A feature set's name or YAML file.")


@app.command()
def demo(overrides: Overrides = None, json: Json = False, verbose: Verbose = False) -> None:
    """Run the whole pipeline on generated clips."""
    with running(json, verbose) as show:
        from workflows.demo import demo

        show(demo(overrides or ()), display.demo)


@app.command()
def inspect(dataset: Dataset, json: Json = False, verbose: Verbose = False) -> None:
    """Count a dataset's clips and captions, and list its problems."""
    with running(json, verbose) as show:
        from workflows.inspect import inspect

        show(inspect(dataset), display.inspection)


@app.command()
def keyframes(
    arguments: Videos,
    sheet: Annotated[Path | None, typer.Option(help="Draw a contact sheet (.png, .jpg).")] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Pick keyframes by MS-SSIM."""
    with running(json, verbose) as show:
        from workflows.keyframes import keyframes

        paths, overrides = _paths_and_overrides(arguments)
        show(keyframes(paths, sheet, overrides), display.keyframes)


@app.command()
def extract(
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str, _FEATURES] = "siglip",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Compute the features that the store lacks."""
    with running(json, verbose) as show:
        from workflows.extract import extract

        show(extract(dataset, features, overrides or ()), display.extraction)


@app.command("import-features")
def import_features(
    dataset: Dataset,
    source: Annotated[Path, typer.Argument(help="A folder of .npy files, an .npz or HDF5.")],
    features: Annotated[str, typer.Option(metavar="SET", help="The set to make or add to.")],
    stream: Annotated[str, typer.Option(help="The stream's name.")] = "image",
    network: Annotated[
        str | None, typer.Option(help="The network that made them, for captioning raw video.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Store published features."""
    with running(json, verbose) as show:
        from workflows.import_features import import_features

        show(import_features(dataset, source, features, stream, network), display.imported)


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A recipe's name or YAML file.")],
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str | None, _FEATURES] = None,
    size: Size = "paper",
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="A model to fine-tune.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder.")] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Extract what is missing, train, and score on the test split."""
    with running(json, verbose) as show:
        from workflows.train import train

        show(train(recipe, dataset, features, size, init, out, overrides or ()), display.training)


@app.command()
def sweep(
    study: Annotated[str, typer.Argument(help="A study's name or YAML file.")],
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str | None, _FEATURES] = None,
    size: Size = "paper",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for the tables and plots.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run a study, and make its table. The same command resumes it."""
    with running(json, verbose) as show:
        from workflows.sweep import sweep

        show(sweep(study, dataset, features, size, out, overrides or ()), display.study)


@app.command()
def evaluate(
    model: Model,
    dataset: Dataset,
    overrides: Overrides = None,
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    features: Annotated[str | None, _FEATURES] = None,
    spice: Spice = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption a split and score it."""
    with running(json, verbose) as show:
        from workflows.evaluate import evaluate

        show(evaluate(model, dataset, split, features, overrides or (), spice), display.scores)


@app.command()
def caption(
    model: Model,
    arguments: Videos,
    out: Annotated[Path | None, typer.Option(help="A .jsonl, .csv or .parquet file.")] = None,
    features: Annotated[str | None, _FEATURES] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption videos."""
    with running(json, verbose) as show:
        from workflows.caption import caption

        paths, overrides = _paths_and_overrides(arguments)
        show(caption(model, paths, out, overrides, features), display.captions)


@app.command()
def score(
    predictions: Annotated[Path, typer.Argument(help="COCO JSON, JSONL, CSV or id<TAB>caption.")],
    dataset: Dataset,
    split: ScoredSplit = None,
    subset: Subset = False,
    per_clip: Annotated[bool, typer.Option("--per-clip", help="Add each clip's scores.")] = False,
    spice: Spice = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score anyone's predictions."""
    with running(json, verbose) as show:
        from workflows.score import score

        shown = display.scores_by_clip if per_clip else display.scores
        show(score(predictions, dataset, split, subset, per_clip, spice), shown)


@app.command()
def compare(
    names: Annotated[list[str], typer.Argument(metavar="A B...", help="Run ids or predictions.")],
    dataset: Annotated[Path, typer.Option(help="The references.")],
    split: ScoredSplit = None,
    subset: Subset = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score runs or prediction files side by side, and test each against the first."""
    with running(json, verbose) as show:
        from workflows.compare import compare

        show(compare(names, dataset, split, subset), display.comparison)


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5000, verbose: Verbose = False
) -> None:
    """Serve the MLflow dashboard, on loopback."""
    with running(False, verbose):
        from infra.dashboard import open_dashboard

        open_dashboard(port)


@features_app.command("list")
def list_features(json: Json = False, verbose: Verbose = False) -> None:
    """List the stored sets and streams, with their sizes."""
    with running(json, verbose) as show:
        from infra.feature_catalog import FeatureCatalog

        show(FeatureCatalog().summary(), display.stored_features)


@features_app.command("remove")
def remove_features(
    name: Annotated[str, typer.Argument(metavar="SET")],
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Delete a set's features, except streams that another set shares."""
    with running(json, verbose) as show:
        from infra.feature_catalog import FeatureCatalog

        show({"removed": name, "bytes": FeatureCatalog().remove(name)}, display.removed)


app.add_typer(features_app, name="features")


def _paths_and_overrides(arguments: list[str]) -> tuple[list[str], list[str]]:
    def is_override(argument: str) -> bool:
        return bool(
            re.match(r"[a-z_.]+=[^/]*$|(decode|streams)\.[\w.-]+=", argument)
        ) and not os.path.exists(argument)

    paths = [argument for argument in arguments if not is_override(argument)]
    if not paths:
        raise InputError("No video is named. Give a video file, or a folder of them.")
    return paths, list(filter(is_override, arguments))


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # its extensions report whatever is left as a leak
        gc.freeze()


def main() -> None:
    # Imports and clip tables make millions of objects that live to the end. Searching them for
    # garbage, as they are made and again on exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    app(prog_name="reelcap")
