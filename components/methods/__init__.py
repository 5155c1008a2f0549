"""The shipped methods. Each has one folder, and nothing outside that folder names it."""

from pathlib import Path


def shipped_recipes() -> dict[str, Path]:
    """Returns each shipped method's recipe file, by the method's name."""
    paths = sorted(Path(__file__).parent.glob("*/recipe.yaml"))
    return {path.parent.name.replace("_", "-"): path for path in paths}
