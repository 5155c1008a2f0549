"""The model folder: all that captioning needs, and no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from components import VERSION
from components.base.errors import InputError
from components.data.feature_set import FeatureSet
from components.io.files import damaged, read_record, sha256_of, write_record
from components.io.locations import Location
from components.io.transfer import copy_file, remove_folder, unwritable, written_folder
from components.model_folder.recipe import Recipe, parse_recipe, recipe_to_repeat
from components.settings.reading import read_yaml
from components.settings.validation import validate

FORMAT_VERSION = 5
MANIFEST, RECIPE, WEIGHTS = "model.json", "recipe.yaml", "weights.safetensors"
ADAPTER = "adapter_model.safetensors"  # in place of the weights, in a tuned pretrained model
# Any file that a model of version 4 may have. Later ones list their own.
_FILES_OF_VERSION_4 = (
    *(RECIPE, WEIGHTS, "vocabulary.json", "neighbours.json", "neighbours.safetensors"),
    *("tokenizer.json", "language_model.json", "corpus.json", "corpus.faiss"),
)
INCOMING = ".incoming"  # within a model folder: its replacement, until that is in place
_REMEDY = "Copy the model folder again, or train again."


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    widths: dict[str, int]
    features: FeatureSet
    timestamps: bool  # whether they line its streams up; imported features have none
    reelcap_version: str = "0.4.0"
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each; none in version 4


class Description(NamedTuple):
    """All but the weights and words."""

    recipe: Recipe
    features: FeatureSet
    widths: dict[str, int]
    timestamps: bool
    version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        """Call this last: it lists the folder's files, and is what makes the folder a model."""
        tree = recipe_to_repeat(self.recipe, self.features)
        text = yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)
        (folder / RECIPE).write_text(text, encoding="utf-8")
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): sha256_of(path) for path in paths}
        manifest = _Manifest(
            FORMAT_VERSION, self.widths, self.features, self.timestamps, VERSION, files
        )
        write_record(folder / MANIFEST, FORMAT_VERSION, asdict(manifest))

    @classmethod
    def read(cls, folder: Location) -> "Description":
        manifest = _manifest(folder := whole_model(folder))
        _require_unchanged(folder, manifest, RECIPE)
        tree = read_yaml(folder / RECIPE) | {"features": manifest.features.name}
        recipe = parse_recipe(tree, str(folder / RECIPE))
        return cls(
            recipe, manifest.features, manifest.widths, manifest.timestamps, manifest.format_version
        )


def whole_model(folder: Location) -> Location:
    """Returns where the folder's model is whole: in the folder, or in a replacement that was cut
    short.
    """
    return folder / INCOMING if (folder / INCOMING / MANIFEST).is_file() else folder


def is_model_folder(folder: Location) -> bool:
    def has(name: str) -> bool:
        return (whole_model(folder) / name).is_file()

    return has(MANIFEST) and has(RECIPE) and (has(WEIGHTS) or has(ADAPTER))


def require_intact(folder: Location) -> None:
    manifest = _manifest(folder)
    for name in manifest.files:
        _require_unchanged(folder, manifest, name)


def users_files_at_risk(folder: Location) -> list[str]:
    """Returns the files in an earlier model's folder that its user made, and a new model may
    replace.
    """
    try:
        listed = _manifest(folder := whole_model(folder)).files
    except InputError:  # a damaged model, which nobody would want to keep
        return []
    present = [name for name in _FILES_OF_VERSION_4 if listed and (folder / name).is_file()]
    is_edited = RECIPE in present and sha256_of(folder / RECIPE) != listed[RECIPE]
    return [name for name in present if name not in listed or (name == RECIPE and is_edited)]


@contextmanager
def written_model(folder: Location) -> Iterator[Path]:
    """Yields an empty folder to fill, whose model then replaces the one in `folder`.

    A reader finds the earlier model or the new one, whole, wherever this stops. A bucket can't
    rename a folder, and the folder may hold the user's own files too. So the new model is first
    completed within it, and is then moved up a file at a time.
    """
    _move_in(folder)
    try:
        with written_folder(folder / INCOMING, MANIFEST) as local:
            yield local
    except BaseException as error:
        with suppress(InputError, OSError):
            (folder / INCOMING / MANIFEST).unlink(missing_ok=True)
            remove_folder(folder / INCOMING)
        if isinstance(error, OSError):
            raise unwritable(folder, error) from None
        raise
    _move_in(folder)


def copy_model(source: Location, target: Location) -> None:
    """Copies the model's own files, and nothing else that its folder holds."""
    source = whole_model(source)
    with written_model(target) as local:
        for name in _files(source):
            copy_file(source / name, local / name)


def weights_digest(folder: Location) -> str:
    files = _manifest(folder := whole_model(folder)).files
    return (files.get(WEIGHTS) or files.get(ADAPTER) or sha256_of(folder / WEIGHTS))[:16]


def _move_in(folder: Location) -> None:
    if (incoming := whole_model(folder)) != folder:
        files = _files(incoming)
        for name in set(_files(folder) if (folder / MANIFEST).is_file() else ()).difference(files):
            (folder / name).unlink(missing_ok=True)
        for name in files:
            copy_file(incoming / name, folder / name, link=True)
        (incoming / MANIFEST).unlink()
    remove_folder(folder / INCOMING)


def _files(folder: Location) -> list[str]:
    """The names of the model's files, with the manifest last."""
    listed: list[str] = []
    with suppress(InputError):
        listed += _manifest(folder).files
    names = listed or [name for name in _FILES_OF_VERSION_4 if (folder / name).is_file()]
    return [*names, MANIFEST]


def _manifest(folder: Location) -> _Manifest:
    if not (path := folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Name a folder that `reelcap train` made.")
    record = read_record(path, range(4, FORMAT_VERSION + 1), _REMEDY)
    manifest = validate(_Manifest, record, str(path))
    is_outside = any(name.startswith("/") or ".." in name.split("/") for name in manifest.files)
    is_whole = RECIPE in manifest.files and not {WEIGHTS, ADAPTER}.isdisjoint(manifest.files)
    if is_outside or (manifest.format_version > 4 and not is_whole):
        raise damaged(path, _REMEDY)
    return manifest


def _require_unchanged(folder: Location, manifest: _Manifest, name: str) -> None:
    path, expected = folder / name, manifest.files.get(name)
    if expected and not (path.is_file() and sha256_of(path) == expected):
        hint = " To change a setting, give it on the command line." if name == RECIPE else ""
        raise damaged(path, _REMEDY + hint)
