"""Making the assets that a recipe's method needs, if it needs any."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from components.base.lazy import lazy_imports
from components.data.clips import Clip
from components.io.locations import Location
from components.methods import shipped_recipes
from components.methods.registry import find_method
from components.model_folder.recipe import Recipe
from components.models.assets import Assets
from infra.home import home

with lazy_imports():
    from workflows.features.pipeline import Pipeline


class HomeWorkshop:
    """Keeps assets in the home, and makes large ones on Ray Data."""

    def folder(self, kind: str, key: str) -> Location:
        return home() / kind / key

    def run[T](
        self,
        make_stage: Callable[[], Callable[[list[T]], list[T]]],
        items: Sequence[T],
        on_ray: bool,
    ) -> Iterator[T]:
        return Pipeline([make_stage]).run(items, on_ray)


class AssetFolders(NamedTuple):
    """Each folder's name is a hash of what it holds."""

    training: Location | None = None
    captioning: Location | None = None  # where that is another


def make_assets(recipe: Recipe, clips: Sequence[Clip], for_training: bool = True) -> AssetFolders:
    if not (maker := find_method(recipe.method).assets):
        return AssetFolders()
    training = maker.for_training(recipe.model, clips, HomeWorkshop()) if for_training else None
    return AssetFolders(
        training, maker.for_captioning(recipe.model, recipe.decode, clips, HomeWorkshop())
    )


def load_assets(recipe: Recipe, folder: Location | None) -> Assets | None:
    maker = find_method(recipe.method).assets
    return maker.load(folder) if maker and folder else None


def asset_settings(recipe: Recipe) -> dict[str, Any]:
    """Returns the values of the recipe's fields that decide its assets."""
    maker = find_method(recipe.method).assets
    return {name: attrgetter(name)(recipe) for name in (maker.fields if maker else ())}


def asset_fields() -> list[str]:
    """Returns the dotted keys that decide the assets of any shipped method."""
    makers = (find_method(name).assets for name in shipped_recipes())
    return [name for maker in makers if maker for name in maker.fields]


def described_inputs(recipe: Recipe, folders: AssetFolders) -> dict[str, str]:
    """Returns hashes of what shapes a training beside its recipe and its clips."""
    method = find_method(recipe.method)
    assets = (
        {method.assets.name: folders.training.name} if method.assets and folders.training else {}
    )
    return assets | ({"code": method.revision} if method.revision else {})
