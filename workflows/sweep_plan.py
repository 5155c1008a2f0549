"""A study, checked whole, with the features and corpora that its trials share."""

import functools
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from components.datasets.splitting import cross_validation_fold
from components.datasets.table import Dataset
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.locations import Location
from components.progress import note_once
from components.recipe import Recipe
from components.settings import digest
from components.training.config import CHECKPOINT_VERSION
from tuning.study import Params, Range, Study, describe
from workflows.corpora import Corpora
from workflows.preparation import Material, check_captions, gather_material
from workflows.presets import FEATURE_KEYS
from workflows.recipe_reading import read_recipe
from workflows.settling import check_dataset, settle

# Fields that decide what must be ready before any trial starts.
_SHARED_WORK = ("recipe", "method", "features", *FEATURE_KEYS, "model.corpus", "decode.corpus")


class Setup(NamedTuple):
    """Of one trial."""

    recipe: Recipe
    material: str  # its key in the plan
    corpora: Corpora

    @property
    def training_key(self) -> str:
        """Trials that differ only in how they decode share it."""
        trained = asdict(self.recipe) | {"decode": None}
        return digest([trained, self.material, self.corpora.described(), CHECKPOINT_VERSION])


class Plan:
    def __init__(self, study: Study, size: str, dataset: Dataset, source: str) -> None:
        self.study, self.dataset = study, dataset
        self.size, self._source = size, source
        self.materials: dict[str, Material] = {}
        self._corpora: dict[str, Corpora] = {}
        self._recipes, self.workers = functools.cache(read_recipe), 1
        self._points = points = self._telling_points()
        self.workers = max(self._settled(params)[0].train.workers for params in points)
        check_dataset(dataset)
        self._folds = {params.get("fold"): dataset for params in points}
        for name in filter(None, self._folds):
            self._folds[name] = cross_validation_fold(dataset, *map(int, name.split("/")))
        for own in self._folds.values():
            _require_validation(len(own.split("val")), dataset.source)

    def prepare(self) -> None:
        """Extracts the features, and embeds the corpora."""
        study, dataset = self.study, self.dataset
        setups = [self.setup(params) for params in self._points]
        self.trainings = study.trials or len({setup.training_key for setup in setups})
        self.described = {key: material.described() for key, material in self.materials.items()}
        for material, train in {(setup.material, setup.recipe.train) for setup in setups}:
            check_captions(self.materials[material].splits["train"], train, dataset.source)
        inputs: list[Any] = [
            [_without_init(s.recipe), *(path and path.name for path in s.corpora)] for s in setups
        ]
        # A search may be given more trials later, so their number is no part of it.
        self.key = digest([study.name, study.axes, study.early_stopping, inputs, self.described])

    def setup(self, params: Params) -> Setup:
        recipe, features = self._settled(params)
        dataset = self._folds[fold := params.get("fold")]
        if (key := _material_key(features, fold)) not in self.materials:
            self.materials[key] = gather_material(dataset, features)
            _require_validation(len(self.materials[key].splits["val"]), self.dataset.source)
        for remark in recipe.model.remarks(self.materials[key].features.streams):
            note_once(remark)
        corpus = digest(
            [fold, *(getattr(p, "corpus", None) for p in (recipe.model, recipe.decode))]
        )
        if corpus not in self._corpora:
            unseen = self.dataset.split("test") if fold else []  # still kept out of a corpus
            self._corpora[corpus] = Corpora.of(recipe, [*dataset.clips, *unseen])
        return Setup(recipe, key, self._corpora[corpus])

    def _settled(self, params: Params) -> tuple[Recipe, FeatureSet]:
        changes = {key: own for key, own in self.study.changes(params).items() if key != "fold"}
        try:
            given = self._recipes(str(changes.pop("recipe", "")), self.size)
            recipe, features = settle(given, None, changes, None)
            if recipe.init:
                raise InputError("a trial can't start from another model. Add init=null.")
        except InputError as error:
            reason = str(error).removeprefix("overrides: ")
            raise InputError(f"{self._source}, at {describe(params)}: {reason}") from None
        # One device needs no DeepSpeed, and Ray Train would take half a minute to start each trial.
        engine: Any = "deepspeed" if self.workers > 1 else "torch"
        if recipe.train.workers == 1:
            recipe = replace(recipe, train=replace(recipe.train, engine=engine))
        return recipe, features

    def _telling_points(self) -> list[Params]:
        """All of a grid. Of a search: each value and end, and every mix that needs shared work."""
        study = self.study
        if study.trials is None:
            return list(study.points())
        shared = [
            n for n in study.axes if any(f.startswith(_SHARED_WORK) for f in study.fields_of(n))
        ]
        if ranges := [name for name in shared if isinstance(study.axes[name], Range)]:
            raise InputError(
                f"{self._source}: features are extracted before the trials, so {ranges[0]} "
                "can't be a range. List its values."
            )
        return [*study.points(shared), *(p for name in study.axes for p in study.points([name]))]


def _without_init(recipe: Recipe) -> dict[str, Any]:
    """No trial has one, and a sweep from before that field must keep its key."""
    return {name: value for name, value in asdict(recipe).items() if name != "init"}


def _material_key(features: FeatureSet, fold: str | None) -> str:
    tree = asdict(features)
    for stream in tree["streams"].values():
        if stream["precision"] is None:  # so that a sweep from before that field resumes
            del stream["precision"]
    return digest([tree, fold] if fold else tree)


def _require_validation(clips: int, source: Location) -> None:
    if clips < 2:
        raise InputError(
            f"{source} has {clips} usable val clips, and trials are ranked by their CIDEr. "
            "Put at least two in that split."
        )
