"""The commands. Each parses its arguments, calls the API, and shows the result."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from components import VERSION
from components.base.lazy import lazy_imports
from reelcap import api
from reelcap.cli.arguments import (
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
    out_option,
    paths_and_overrides,
    split_settings,
)
from reelcap.cli.running import Json, Verbose, running
from workflows.config.shipped import shipped

with lazy_imports():
    from infra.tracking.dashboard import dashboard_command


app = typer.Typer(
    description="Train, score and compare video captioners, and caption new videos with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
features_app = typer.Typer(
    description="See or free what the feature store holds.", no_args_is_help=True
)


def _epilog(example: str, *kinds: str) -> str:
    """Names what is shipped of each kind, and gives the example."""
    lists = [
        f"{kind.replace('_', ' ').capitalize()}: {', '.join(shipped(kind))}." for kind in kinds
    ]
    return "\n\n".join([*lists, f"Example: {example}"])


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"reelcap {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, description="Print the version."
        ),
    ] = False,
) -> None: ...


@app.command(epilog=_epilog("reelcap demo"))
def demo(overrides: Overrides = None, json: Json = False, verbose: Verbose = False) -> None:
    """Caption photographs with no training, then train on generated clips."""
    with running(json, verbose) as show:
        show(api.demo(settings=overrides))


@app.command(epilog=_epilog("reelcap doctor"))
def doctor(json: Json = False, verbose: Verbose = False) -> None:
    """Say what this machine or cluster will use, and try each part."""
    with running(json, verbose) as show:
        show(api.doctor())


@app.command(epilog=_epilog("reelcap inspect my-clips/"))
def inspect(dataset: Dataset, json: Json = False, verbose: Verbose = False) -> None:
    """Count a dataset's clips and captions, and list its problems."""
    with running(json, verbose) as show:
        show(api.inspect(dataset))


@app.command(epilog=_epilog("reelcap keyframes film.mp4 --sheet frames.png frames.count=12"))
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
        paths, overrides = paths_and_overrides(arguments)
        show(api.keyframes(paths, sheet=sheet, overwrite=overwrite, settings=overrides))


@app.command(epilog=_epilog("reelcap extract my-clips/ --features siglip", "feature_sets"))
def extract(
    dataset: Dataset,
    overrides: Overrides = None,
    features: Annotated[str, FEATURES] = "siglip",
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Compute the features that the store lacks."""
    with running(json, verbose) as show:
        show(api.extract(dataset, features=features, settings=overrides))


@app.command(
    "import-features",
    epilog=_epilog("reelcap import-features msrvtt/ resnet152.h5 --features published"),
)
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
        show(
            api.import_features(dataset, source, features=features, stream=stream, network=network)
        )


@app.command(
    epilog=_epilog(
        "reelcap train flagship my-clips/ --out my-model train.epochs=5", "recipes", "feature_sets"
    )
)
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
        show(
            api.train(
                recipe,
                dataset,
                features=features,
                size=size,
                init=init,
                out=out,
                overwrite=overwrite,
                settings=overrides,
            )
        )


@app.command(
    epilog=_epilog(
        "reelcap sweep lambda my-clips/ --size small --out tables/", "studies", "feature_sets"
    )
)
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
        show(
            api.sweep(
                study,
                dataset,
                features=features,
                size=size,
                out=out,
                overwrite=overwrite,
                settings=overrides,
            )
        )


@app.command(epilog=_epilog("reelcap evaluate my-model other-clips/ decode.beam=3", "feature_sets"))
def evaluate(
    model: Model,
    dataset: Dataset,
    overrides: Overrides = None,
    split: Annotated[str, typer.Option(description="train, val or test.")] = "test",
    features: Annotated[str | None, FEATURES] = None,
    spice: Spice = False,
    out: Annotated[str | None, out_option(".json, .jsonl, .csv or .html")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption a split and score it."""
    with running(json, verbose) as show:
        show(
            api.evaluate(
                model,
                dataset,
                split=split,
                features=features,
                spice=spice,
                out=out,
                overwrite=overwrite,
                settings=overrides,
            )
        )


@app.command(
    epilog=_epilog("reelcap caption vlm videos/ --out captions.csv style=short", "feature_sets")
)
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
    sidecars: Annotated[
        bool,
        typer.Option("--sidecars", description="Write NAME.txt beside each video without one."),
    ] = False,
    top: Annotated[
        int | None, typer.Option(metavar="N", description="Give N captions, with their scores.")
    ] = None,
    match: Annotated[
        bool, typer.Option("--match", description="Rate how well each caption fits its video.")
    ] = False,
    features: Annotated[str | None, FEATURES] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Caption videos."""
    with running(json, verbose) as show:
        paths, overrides = paths_and_overrides(arguments)
        show(
            api.caption(
                model,
                paths,
                scenes=scenes,
                sidecars=sidecars,
                top=top,
                match=match,
                features=features,
                out=out,
                overwrite=overwrite,
                settings=overrides,
            )
        )


@app.command(epilog=_epilog('reelcap search videos/ "someone cooking" --top 5'))
def search(
    videos: Annotated[str, typer.Argument(metavar="DIR", description="A folder of videos.")],
    queries: Annotated[
        list[str], typer.Argument(metavar="QUERY... [KEY=VALUE]...", description="What to find.")
    ],
    top: Annotated[int, typer.Option(metavar="N", description="Results for each query.")] = 10,
    scenes: Annotated[
        bool, typer.Option("--scenes", description="Find scenes, with their times.")
    ] = False,
    features: Annotated[str | None, FEATURES] = None,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Find videos or scenes by text."""
    with running(json, verbose) as show:
        texts, overrides = split_settings(queries)
        show(
            api.search(videos, texts, top=top, scenes=scenes, features=features, settings=overrides)
        )


@app.command(epilog=_epilog("reelcap check my-clips/ --out check.csv"))
def check(
    dataset: Dataset,
    overrides: Overrides = None,
    split: Annotated[str, typer.Option(description="train, val, test or all.")] = "all",
    features: Annotated[str | None, FEATURES] = None,
    out: Annotated[str | None, out_option(".html, .csv or .jsonl")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Rate each caption against its video, and flag loops, cut-off endings and repeats."""
    with running(json, verbose) as show:
        show(
            api.check(
                dataset,
                split=split,
                features=features,
                out=out,
                overwrite=overwrite,
                settings=overrides,
            )
        )


@app.command(epilog=_epilog("reelcap serve vlm --port 8000"))
def serve(
    model: Model,
    overrides: Overrides = None,
    host: Annotated[str, typer.Option(description="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(ge=0, le=65535, description="0 picks a free one.")] = 8000,
    max_megabytes: Annotated[int, typer.Option(ge=1, description="The largest upload.")] = 200,
    replicas: Annotated[
        int | None, typer.Option(ge=1, metavar="N", description="Run N copies on Ray Serve.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Caption uploads over HTTP."""
    with running(False, verbose), suppress(KeyboardInterrupt):  # which is how it is meant to end
        api.serve(
            model,
            host=host,
            port=port,
            max_megabytes=max_megabytes,
            replicas=replicas,
            settings=overrides,
        )


@app.command(epilog=_epilog("reelcap score predictions.json msrvtt/"))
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
        show(
            api.score(
                predictions, dataset, split=split, subset=subset, per_clip=per_clip, spice=spice
            )
        )


@app.command(epilog=_epilog("reelcap compare RUN_ID other.jsonl --dataset msrvtt/"))
def compare(
    names: Annotated[
        list[str], typer.Argument(metavar="A B...", description="Run ids or predictions.")
    ],
    dataset: Annotated[str, typer.Option(description="The references.")],
    split: ScoredSplit = None,
    subset: Subset = False,
    out: Annotated[str | None, out_option(".tex, .md, .csv or .html")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Score runs or prediction files side by side, and test each against the first."""
    with running(json, verbose) as show:
        show(api.compare(names, dataset, split=split, subset=subset, out=out, overwrite=overwrite))


@app.command(epilog=_epilog("reelcap ui --port 5001"))
def ui(port: Annotated[int, typer.Option(ge=1, le=65535)] = 5000, verbose: Verbose = False) -> None:
    """Serve the MLflow dashboard, on loopback."""
    with running(False, verbose):
        if command := dashboard_command(port):
            os.execv(command[0], command)  # so that signals sent to this process reach it


@app.command(epilog=_epilog("reelcap submit -- train flagship s3://bucket/clips"))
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
        show(job := api.submit(command, address=address, wait=wait, env=env or ()))
    raise typer.Exit(job.exit_code or 0)


@features_app.command("list", epilog=_epilog("reelcap features list"))
def list_features(json: Json = False, verbose: Verbose = False) -> None:
    """List the stored sets and streams, with their sizes."""
    with running(json, verbose) as show:
        show(api.list_features())


@features_app.command("remove", epilog=_epilog("reelcap features remove siglip"))
def remove_features(
    name: Annotated[str, typer.Argument(metavar="SET")],
    json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Delete a set's features, except streams that another set shares."""
    with running(json, verbose) as show:
        show(api.remove_features(name))


app.add_typer(features_app, name="features")
