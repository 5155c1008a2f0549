"""A function for each command.

All of them share these arguments:

- `dataset` is a folder, an annotation file or a dataset's YAML. Any path may be an `s3://` address.
- `model` is a model folder, an MLflow run id, or a `runs:/` or `models:/` URI. To caption with no
  training, it is "vlm", another such model's hub id or folder, or an OpenAI-compatible address.
- `settings` are overrides, as in `{"train.epochs": 5}` or `["train.epochs=5"]`.
- `home` is where features, models and runs are kept, in place of `REELCAP_HOME`.

Bad input raises `reelcap.InputError`. A video that can't be read is reported in the result.
"""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import location
from reelcap.calling import AnyPath, Settings, call, overrides_in, place, plain
from reelcap.index import Index

with lazy_imports():
    from components.models.captioner import Captioner
    from infra.tracking.dashboard import dashboard_command
    from reelcap import results
    from reelcap.submission import for_cluster
    from workflows.captioning.inputs import Video
    from workflows.commands import caption as _caption
    from workflows.commands import check as _check
    from workflows.commands import compare as _compare
    from workflows.commands import demo as _demo
    from workflows.commands import doctor as _doctor
    from workflows.commands import evaluate as _evaluate
    from workflows.commands import extract as _extract
    from workflows.commands import features as _features
    from workflows.commands import import_features as _import_features
    from workflows.commands import inspect as _inspect
    from workflows.commands import keyframes as _keyframes
    from workflows.commands import score as _score
    from workflows.commands import serve as _serve
    from workflows.commands import submit as _submit
    from workflows.commands import sweep as _sweep
    from workflows.commands import train as _train
    from workflows.commands.search import require_queries


Size = Literal["paper", "small"]


def demo(*, settings: Settings | None = None, home: AnyPath | None = None) -> results.Demo:
    """Captions three photographs with no training, then trains a model on 216 generated clips."""
    with call(home):
        return results.Demo.from_json(_demo.demo(overrides_in(settings)))


def doctor(*, home: AnyPath | None = None) -> results.Diagnosis:
    """Says what this machine or cluster will use and why, and takes a tiny step on each device."""
    with call(home):
        return results.Diagnosis(_doctor.doctor())


def inspect(dataset: AnyPath, *, home: AnyPath | None = None) -> results.Inspection:
    """Counts a dataset's clips and captions, and lists its problems, without decoding anything."""
    with call(home):
        return results.Inspection.from_json(_inspect.inspect(location(dataset)))


def keyframes(
    videos: AnyPath | Iterable[AnyPath],
    *,
    sheet: AnyPath | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Keyframes:
    """Picks each video's keyframes. A folder stands for its videos.

    With `sheet`, it also draws them in that .png or .jpg file. `settings` takes `frames.*`.
    """
    paths = plain([videos] if isinstance(videos, str | os.PathLike) else list(videos))
    with call(home):
        rows = _keyframes.keyframes(paths, place(sheet), overrides_in(settings), overwrite)
    return results.Keyframes(rows)


def extract(
    dataset: AnyPath,
    *,
    features: AnyPath = "siglip",
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Extraction:
    """Computes the features that the store lacks. `features` is a set's name or its YAML file."""
    with call(home):
        report = _extract.extract(location(dataset), plain(features), overrides_in(settings))
    return results.Extraction.from_json(report)


def import_features(
    dataset: AnyPath,
    source: AnyPath,
    *,
    features: str,
    stream: str = "image",
    network: AnyPath | None = None,
    home: AnyPath | None = None,
) -> results.Import:
    """Stores published features as one stream of the set that `features` names.

    The source is a folder of .npy files, an .npz or an HDF5 file, with an array for each clip.
    Name the `network` that made them if models trained on them are to caption raw video.
    """
    with call(home):
        report = _import_features.import_features(
            location(dataset), location(source), features, stream, plain(network)
        )
    return results.Import.from_json(report)


def list_features(*, home: AnyPath | None = None) -> results.StoredStreams:
    """Lists the streams that the feature store holds, with their sizes."""
    with call(home):
        return results.StoredStreams(_features.list_features())


def remove_features(name: str, *, home: AnyPath | None = None) -> results.Removal:
    """Deletes a set's features, except for streams that another set shares."""
    with call(home):
        return results.Removal.from_json(_features.remove_features(name))


def train(
    recipe: "AnyPath | type[Captioner]",
    dataset: AnyPath,
    *,
    features: AnyPath | None = None,
    size: Size = "paper",
    init: AnyPath | None = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Training:
    """Extracts what is missing, trains a model, scores it, and records the run in MLflow.

    The recipe is a shipped one's name, a YAML file, a captioner of your own, or a model whose run
    is to be repeated. `init` is a model to fine-tune, and `out` the folder for the new one.
    The same call continues a training that was interrupted.
    """
    with call(home):
        report = _train.train(
            plain(recipe),
            location(dataset),
            plain(features),
            _checked(size),
            plain(init),
            place(out),
            overrides_in(settings),
            overwrite,
        )
    return results.Training.from_json(report)


def sweep(
    study: AnyPath | Mapping[str, Any],
    dataset: AnyPath,
    *,
    features: AnyPath | None = None,
    size: Size = "paper",
    out: AnyPath | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Sweep:
    """Runs a study's trials, and ranks them on validation. The same call resumes it.

    The study is a shipped one's name, a YAML file, or what such a file would hold, as in
    `{"grid": {"recipe": [Mine, "stacked-lstm"]}}`. `out` is a folder for the tables and plots.
    """
    with call(home):
        report = _sweep.sweep(
            plain(study),
            location(dataset),
            plain(features),
            _checked(size),
            place(out),
            overrides_in(settings),
            overwrite,
        )
    return results.Sweep.from_json(report)


def evaluate(
    model: AnyPath,
    dataset: AnyPath,
    *,
    split: str = "test",
    features: AnyPath | None = None,
    spice: bool = False,
    out: AnyPath | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Evaluation:
    """Captions a split and scores it, without the clips that the model was trained on.

    It is recorded as a run in MLflow. `out` is a .json, .jsonl, .csv or .html file to write, or a
    folder for all four.
    """
    with call(home):
        report = _evaluate.evaluate(
            plain(model),
            location(dataset),
            split,
            plain(features),
            overrides_in(settings),
            spice,
            place(out),
            overwrite,
        )
    return results.Evaluation.from_json(report)


def caption(
    model: AnyPath,
    videos: "Video | Iterable[Video]",
    *,
    scenes: bool = False,
    features: AnyPath | None = None,
    out: AnyPath | None = None,
    sidecars: bool = False,
    top: int | None = None,
    match: bool = False,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Captions:
    """Captions videos, whole or scene by scene, and continues where an earlier call stopped.

    Each video is a file, a folder, a file's bytes or a `reelcap.Segment`. `out` is a .jsonl, .csv,
    .parquet, .srt or .vtt file to write. For many calls on few videos, `reelcap.load` is quicker.

    `sidecars` writes NAME.txt beside each video that has none. `top` adds so many `candidates`
    with their scores to each row, and `match` how well its caption fits the video.
    """
    with call(home):
        rows = _caption.caption(
            plain(model),
            videos,
            place(out),
            overrides_in(settings),
            plain(features),
            scenes,
            overwrite,
            sidecars=sidecars,
            top=top,
            match=match,
        )
    return results.Captions(rows)


def search(
    videos: AnyPath,
    queries: str | Iterable[str],
    *,
    top: int = 10,
    scenes: bool = False,
    features: AnyPath | None = None,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Search:
    """Finds a folder's videos or scenes by text, from their frames and any captions.

    It extracts only the features that the store lacks. `reelcap.Index` keeps a folder loaded.
    """
    require_queries(several := [queries] if isinstance(queries, str) else list(queries), top)
    index = Index(videos, scenes=scenes, features=features, settings=settings, home=home)
    return index.search(several, top)


def check(
    dataset: AnyPath,
    *,
    split: str = "all",
    features: AnyPath | None = None,
    out: AnyPath | None = None,
    overwrite: bool = False,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> results.Check:
    """Rates each caption against its video, with no references, and flags faults and repeats.

    `out` is an .html, .csv or .jsonl file to write, or a folder for all three.
    """
    with call(home):
        report = _check.check(
            location(dataset), split, plain(features), place(out), overrides_in(settings), overwrite
        )
    return results.Check.from_json(report)


def serve(
    model: AnyPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_megabytes: int = 200,
    replicas: int | None = None,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> None:
    """Captions the videos that are uploaded to it over HTTP, until it is interrupted.

    With `replicas`, it runs on Ray Serve. `reelcap.serving` has the application by itself.
    """
    with call(home):
        _serve.serve(plain(model), overrides_in(settings), host, port, max_megabytes, replicas)


def score(
    predictions: AnyPath,
    dataset: AnyPath,
    *,
    split: str | None = None,
    subset: bool = False,
    per_clip: bool = False,
    spice: bool = False,
    home: AnyPath | None = None,
) -> results.Scores:
    """Scores a file of anyone's predictions against a dataset's captions.

    With `subset`, clips that lack a prediction are left out. `per_clip` adds each clip's scores.
    """
    with call(home):
        report = _score.score(
            location(predictions), location(dataset), split, subset, per_clip, spice
        )
    return results.Scores.from_json(report)


def compare(
    names: Iterable[AnyPath],
    dataset: AnyPath,
    *,
    split: str | None = None,
    subset: bool = False,
    out: AnyPath | None = None,
    overwrite: bool = False,
    home: AnyPath | None = None,
) -> results.Comparison:
    """Scores run ids or prediction files side by side, and tests each against the first.

    `out` is a .tex, .md, .csv or .html file to write, or a folder for all four.
    """
    with call(home):
        report = _compare.compare(
            plain(list(names)), location(dataset), split, subset, place(out), overwrite
        )
    return results.Comparison.from_json(report)


def submit(
    command: Sequence[AnyPath],
    *,
    address: str | None = None,
    wait: bool = True,
    env: Sequence[str] = (),
    home: AnyPath | None = None,
) -> results.Job:
    """Runs a command on a Ray cluster, as in `submit(["train", "flagship", "s3://bucket/clips"])`.

    The address is that of Ray's dashboard. `env` names further variables that the job is given.
    """
    with call(home):
        sent, job_files = for_cluster(plain(list(command)))
        return results.Job.from_json(_submit.submit(sent, job_files, address, wait, env))


def ui(*, port: int = 5000, home: AnyPath | None = None) -> "subprocess.Popen[bytes] | None":
    """Starts the MLflow dashboard on loopback, and returns its process: `terminate()` stops it.

    Returns None where `MLFLOW_TRACKING_URI` names a server, since that has its own.
    """
    with call(home):
        command = dashboard_command(port)
        return subprocess.Popen(command) if command else None


def _checked(size: str) -> str:
    if size not in ("paper", "small"):
        raise InputError(f"size is {size!r}. Choose 'paper' or 'small'.")
    return size
