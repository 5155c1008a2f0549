"""Reading the dataset that a command names, and saying which files that was."""

from collections.abc import Sequence

from components.base.errors import InputError, name_some
from components.base.progress import note
from components.data.clips import Clip, Dataset, Reading
from components.datasets.caption_table import is_caption_table
from components.datasets.layout import NoAnnotationsError
from components.datasets.loading import load_dataset
from components.io.locations import Location, real_path
from components.media.discover import expand_videos
from infra.stores.outputs import is_own_output


def read_dataset(
    source: Location, split_as_spelled: bool = False, announces: bool = True
) -> Dataset:
    """A model's captions are taken as annotations only if `source` names their file."""
    dataset = load_dataset(source, is_own_output, split_as_spelled)
    _note_models_captions(_announced(dataset) if announces else dataset)
    return dataset


def read_references(
    source: Location, predictions: Sequence[Location] = (), split_as_spelled: bool = False
) -> Dataset:
    """Reads a dataset to score against, which is never reelcap's output or what is scored."""
    scored = set(map(real_path, predictions))

    def is_output(path: Location) -> bool:
        return real_path(path) in scored or is_own_output(path)

    dataset = load_dataset(source, is_output, split_as_spelled)
    for path in filter(is_output, dataset.files):
        raise InputError(
            f"{path} holds a model's captions, so a score against it would mean nothing. "
            "Name the references that people wrote."
        )
    _note_models_captions(_announced(dataset))
    return dataset


def read_any_captions(source: Location) -> Dataset:
    """Reads a dataset for a job that scores no model, so that a model's captions will do."""
    try:
        return _announced(load_dataset(source, is_own_output))
    except NoAnnotationsError as error:
        if not error.outputs:
            raise
        newest = max(error.outputs, key=lambda path: path.stat().st_mtime_ns)
        return _announced(load_dataset(newest))


def unlabelled(source: Location) -> Dataset:
    """Returns a folder's videos, or one video, as clips without captions."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a video, or a folder of them.")
    clips = (Clip(str(video), real_path(video), "test", ()) for video in expand_videos([source]))
    return Dataset(source, (), tuple(clips), False, (), ())


def annotation_files(dataset: Dataset) -> dict[str, list[str]]:
    """Returns the part of a command's result that says what was read."""
    return {"annotations": list(map(str, dataset.files))}


def how_it_was_read(dataset: Dataset) -> str:
    """Returns one line, of the files, the columns and the splits."""
    files = name_some([reading.file for reading in dataset.readings], 10)
    columns = " ".join(list(dict.fromkeys(map(_columns_read, dataset.readings)))[:10])
    outputs = name_some([path.name for path in dataset.passed_over])
    remark = f" Passed over, as a model's captions: {outputs}." if outputs else ""
    line = f"Annotations: {files}. {columns} Splits: {dataset.splits_from}.{remark}"
    return line.replace("\n", " ")


def _columns_read(reading: Reading) -> str:
    uses = (
        f"{role} from {name_some(names)}"
        if role != "only"
        else f"rows chosen by {name_some(names)}"
        for role, names in reading.columns.items()
    )
    form = f", as {reading.known_as}'s" if reading.known_as else ""
    ignored = f" Ignored: {name_some(reading.ignored, 20)}." if reading.ignored else ""
    cut = " The clips are cut already, so no times are used." if reading.is_cut else ""
    return f"Columns{form}: {'; '.join(uses)}.{ignored}{cut}"


def _announced(dataset: Dataset) -> Dataset:
    for line in (how_it_was_read(dataset), *dataset.warnings):
        note(line)
    return dataset


def _note_models_captions(dataset: Dataset) -> None:
    if own := [str(p) for p in dataset.files if is_caption_table(p) or is_own_output(p)]:
        verb = "come" if own[1:] else "comes"
        note(
            f"{name_some(own, 3)} {verb} from `reelcap caption`, "
            "so scores show agreement with that model."
        )
