"""The recipes, feature sets and studies that come with reelcap. Listing them imports nothing."""

from pathlib import Path

from components.methods import shipped_recipes

_ROOT = Path(__file__).parents[2]
_FOLDERS = {"feature_sets": "workflows/config/feature_sets", "studies": "tuning/studies"}


def shipped(kind: str) -> dict[str, Path]:
    """Returns the files by name. The kind is "recipes", "feature_sets" or "studies"."""
    if kind == "recipes":
        return shipped_recipes()
    return {path.stem: path for path in sorted((_ROOT / _FOLDERS[kind]).glob("*.yaml"))}
