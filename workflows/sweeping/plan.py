"""A study, checked whole, with the features and assets that its trials share."""

import functools
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from components.base.digest import digest
from components.base.errors import InputError
from components.base.progress import note_once
from components.data.clips import Dataset
from components.data.feature_set import FeatureSet
from components.datasets.splitting import cross_validation_fold
from components.io.locations import Location
from components.methods.registry import find_method
from components.metrics.spice import require_spice
from components.model_folder.recipe import Recipe
from components.training.config import CHECKPOINT_VERSION
from tuning.study import Params, Range, Study, describe
from workflows.config.presets import FEATURE_KEYS
from workflows.config.recipes import read_recipe
from workflows.config.resolving import check_dataset, resolve_recipe
from workflows.features.assets import (
    AssetFolders,
    asset_fields,
    asset_settings,
    described_inputs,
    make_assets,
)
from workflows.features.stored import StoredDataset
from workflows.training.preparation import check_captions, prepare_dataset

# Fields that decide what must be ready before any trial starts.
_SHARED_WORK = ("recipe", "method", "features", "model.network", *FEATURE_KEYS)


class TrialSetup(NamedTuple):
    """All that one trial trains from."""

    recipe: Recipe
    data: str  # its key among the plan's datasets
    assets: AssetFolders

    @property
    def inputs(self) -> dict[str, str]:
        return described_inputs(self.recipe, self.assets)

    @property
    def training_key(self) -> str:
        """Trials that differ only in how they decode share it."""
        return self._key(self.recipe)

    @property
    def first_phase_key(self) -> str | None:
        """Trials that differ only in what a later phase of training reads share it."""
        model = self.recipe.model.first_phase()
        return self._key(replace(self.recipe, model=model)) if model else None

    def _key(self, recipe: Recipe) -> str:
        trained = asdict(recipe) | {"decode": None}
        return digest([trained, self.data, self.inputs, CHECKPOINT_VERSION])


class SweepPlan:
    def __init__(self, study: Study, size: str, dataset: Dataset, source: str) -> None:
        self.study, self.dataset = study, dataset
        self.size, self._source = size, source
        self.datasets: dict[str, StoredDataset] = {}
        self._assets: dict[str, AssetFolders] = {}
        self._recipes, self.workers = functools.cache(read_recipe), 1
        self._points = points = self._telling_points()
        self.workers = max(self._resolved(params)[0].train.workers for params in points)
        check_dataset(dataset)
        if "SPICE" in study.columns.scorers:
            require_spice()
        self._folds = {params.get("fold"): dataset for params in points}
        for name in filter(None, self._folds):
            self._folds[name] = cross_validation_fold(dataset, *map(int, name.split("/")))
        for fold_dataset in self._folds.values():
            _require_validation(len(fold_dataset.split("val")), dataset.source)

    def prepare(self) -> None:
        """Extracts the features, and makes the assets."""
        study, dataset = self.study, self.dataset
        setups = [self.setup(params) for params in self._points]
        self.trainings = study.trials or len({setup.training_key for setup in setups})
        self.described = {key: data.described() for key, data in self.datasets.items()}
        for data, train in {(setup.data, setup.recipe.train) for setup in setups}:
            check_captions(self.datasets[data].splits["train"], train, dataset.source)
        inputs: list[Any] = [
            [asdict(s.recipe), *(path and path.name for path in s.assets)] for s in setups
        ]
        self.methods = {setup.recipe.method: find_method(setup.recipe.method) for setup in setups}
        inputs += filter(None, (method.revision for method in self.methods.values()))
        inputs.append(study.columns.scorers)
        # A search may be given more trials later, so their number is no part of it.
        self.key = digest([study.name, study.axes, study.early_stopping, inputs, self.described])

    def caveats(self) -> list[str]:
        """Returns what a reader must know who compares our scores with the published ones."""
        if not (published := self.study.columns.published):
            return []
        clips = min(len(data.splits["test"]) for data in self.datasets.values())
        source = f"The published scores are of {published.test_clips:,} {published.dataset} clips"
        if clips != published.test_clips:
            return [f"{source}, and these are of {clips:,} test clips. They can't be compared."]
        return [f"{source}, at the paper's size and on its own features."]

    def setup(self, params: Params) -> TrialSetup:
        recipe, features = self._resolved(params)
        dataset = self._folds[fold := params.get("fold")]
        if (key := digest([asdict(features), fold])) not in self.datasets:
            self.datasets[key] = prepare_dataset(dataset, features)
            _require_validation(len(self.datasets[key].splits["val"]), self.dataset.source)
        for remark in recipe.model.remarks(self.datasets[key].features.streams):
            note_once(remark)
        if (needs := digest([fold, asset_settings(recipe)])) not in self._assets:
            unseen = self.dataset.split("test") if fold else []  # still kept out of the assets
            self._assets[needs] = make_assets(recipe, [*dataset.clips, *unseen])
        return TrialSetup(recipe, key, self._assets[needs])

    def _resolved(self, params: Params) -> tuple[Recipe, FeatureSet]:
        changes = {key: value for key, value in self.study.changes(params).items() if key != "fold"}
        try:
            given = self._recipes(
                str(changes.pop("recipe", "")), self.size, str(changes.get("method"))
            )
            recipe, features = resolve_recipe(given, None, changes, None, self.dataset)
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
        early = (*_SHARED_WORK, *asset_fields())
        shared = [n for n in study.axes if any(f.startswith(early) for f in study.fields_of(n))]
        if ranges := [name for name in shared if isinstance(study.axes[name], Range)]:
            raise InputError(
                f"{self._source}: features are extracted before the trials, so {ranges[0]} "
                "can't be a range. List its values."
            )
        return [*study.points(shared), *(p for name in study.axes for p in study.points([name]))]


def _require_validation(clips: int, source: Location) -> None:
    if clips < 2:
        raise InputError(
            f"{source} has {clips} usable val clips, and trials are ranked by their CIDEr. "
            "Put at least two in that split."
        )
