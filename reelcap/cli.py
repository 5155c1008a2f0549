"""The command line. A command imports its workflow only when it runs, so --help is quick."""

from typing import Annotated

import typer

from components.locations import location
from reelcap import display
from reelcap.arguments import (
    FEATURES,
    Dataset,
    Model,
    Overrides,
    Overwrite,
    ScoredSplit,
    Size,
    Spice,
    Subset,
    Videos,
    maybe_location,
    paths_and_overrides,
)
from reelcap.running import Json, Verbose, running

app = typer.Typer(
    description="Train, score and compare video captioners, and caption new videos with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
features_app = typer.Typer(
    description="See or free what the feature store holds.", no_args_is_help=True
)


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

        show(inspect(location(dataset)), display.inspection)


@app.command()
def keyframes(
    arguments: Videos,
    sheet: Annotated[
        str | None, typer.Option(description="Draw a contact sheet (.png, .jpg).")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Pick keyframes by MS-SSIM."""
    with running(json, verbose) as show:
        from workflows.keyframes import keyframes

        paths, overrides = paths_and_overrides(arguments)
        show(keyframes(paths, maybe_location(sheet), overrides, overwrite), display.keyframes)


@app.command()
def extract(
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str, FEATURES] = "siglip",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Compute the features that the store lacks."""
    with running(json, verbose) as show:
        from workflows.extract import extract

        show(extract(location(dataset), features, overrides or ()), display.extraction)


@app.command("import-features")
def import_features(
    dataset: Dataset,
    source: Annotated[str, typer.Argument(description="A folder of .npy files, an .npz or HDF5.")],
    features: Annotated[str, typer.Option(metavar="SET", description="The set to make or add to.")],
    stream: Annotated[str, typer.Option(description="The stream's name.")] = "image",
    network: Annotated[
        str | None,
        typer.Option(description="The network that made them, for captioning raw video."),
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Store published features."""
    with running(json, verbose) as show:
        from workflows.import_features import import_features

        show(
            import_features(location(dataset), location(source), features, stream, network),
            display.imported,
        )


@app.command()
def train(
    recipe: Annotated[
        str, typer.Argument(description="A recipe's name or YAML file, or a MODEL to train again.")
    ],
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str | None, FEATURES] = None,
    size: Size = "paper",
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", description="A model to fine-tune.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", description="The model's folder.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Extract what is missing, train, and score on the test split."""
    with running(json, verbose) as show:
        from workflows.train import train

        show(
            train(
                recipe,
                location(dataset),
                features,
                size,
                init,
                maybe_location(out),
                overrides or (),
                overwrite,
            ),
            display.training,
        )


@app.command()
def sweep(
    study: Annotated[str, typer.Argument(description="A study's name or YAML file.")],
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str | None, FEATURES] = None,
    size: Size = "paper",
    out: Annotated[
        str | None, typer.Option(metavar="DIR", description="A folder for the tables and plots.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run a study, and make its table. The same command resumes it."""
    with running(json, verbose) as show:
        from workflows.sweep import sweep

        show(
            sweep(
                study,
                location(dataset),
                features,
                size,
                maybe_location(out),
                overrides or (),
                overwrite,
            ),
            display.study,
        )


@app.command()
def evaluate(
    model: Model,
    dataset: Dataset,
    overrides: Overrides = None,
    split: Annotated[str, typer.Option(description="train, val or test.")] = "test",
    features: Annotated[str | None, FEATURES] = None,
    spice: Spice = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption a split and score it."""
    with running(json, verbose) as show:
        from workflows.evaluate import evaluate

        show(
            evaluate(model, location(dataset), split, features, overrides or (), spice),
            display.scores,
        )


@app.command()
def caption(
    model: Model,
    arguments: Videos,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", description="A .jsonl, .csv, .parquet, .srt or .vtt file."),
    ] = None,
    scenes: Annotated[
        bool, typer.Option("--scenes", description="Caption each scene, with its times.")
    ] = False,
    features: Annotated[str | None, FEATURES] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption videos."""
    with running(json, verbose) as show:
        from workflows.caption import caption

        paths, overrides = paths_and_overrides(arguments)
        show(
            caption(model, paths, maybe_location(out), overrides, features, scenes, overwrite),
            display.captions,
        )


@app.command()
def score(
    predictions: Annotated[
        str, typer.Argument(description="COCO JSON, JSONL, CSV or id<TAB>caption.")
    ],
    dataset: Dataset,
    split: ScoredSplit = None,
    subset: Subset = False,
    per_clip: Annotated[
        bool, typer.Option("--per-clip", description="Add each clip's scores.")
    ] = False,
    spice: Spice = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score anyone's predictions."""
    with running(json, verbose) as show:
        from workflows.score import score

        shown = display.scores_by_clip if per_clip else display.scores
        show(score(location(predictions), location(dataset), split, subset, per_clip, spice), shown)


@app.command()
def compare(
    names: Annotated[
        list[str], typer.Argument(metavar="A B...", description="Run ids or predictions.")
    ],
    dataset: Annotated[str, typer.Option(description="The references.")],
    split: ScoredSplit = None,
    subset: Subset = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score runs or prediction files side by side, and test each against the first."""
    with running(json, verbose) as show:
        from workflows.compare import compare

        show(compare(names, location(dataset), split, subset), display.comparison)


@app.command()
def ui(port: Annotated[int, typer.Option(ge=1, le=65535)] = 5000, verbose: Verbose = False) -> None:
    """Serve the MLflow dashboard, on loopback."""
    with running(False, verbose):
        from infra.dashboard import open_dashboard

        open_dashboard(port)


@app.command()
def submit(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", description="What to run.")
    ],
    address: Annotated[
        str | None,
        typer.Option(metavar="URL", description="Ray's dashboard: http://127.0.0.1:8265."),
    ] = None,
    wait: Annotated[bool, typer.Option(description="Follow the job's log to its end.")] = True,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", description="A further variable to pass on.")
    ] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Run any command on a cluster, as a Ray job."""
    with running(json or "--json" in command, verbose) as show:
        from reelcap.submission import for_cluster
        from workflows.submit import Parcel, submit

        sent = for_cluster(typer.main.get_command(app), command, parcel := Parcel())
        report = submit(sent, parcel, address, wait, env or ())
        show(report, display.job)
    raise typer.Exit(report.get("exit_code", 0))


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
