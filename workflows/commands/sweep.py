"""`reelcap sweep`: runs a study's trials, and makes its table."""

from typing import Any

from components.base.lazy import lazy_imports
from components.io.locations import Location
from components.settings.reading import Overrides, parse_overrides
from components.settings.trees import Tree
from tuning.study import parse_study, read_study
from workflows.config.datasets import read_dataset
from workflows.config.presets import find_preset
from workflows.sweeping.plan import SweepPlan
from workflows.sweeping.report_folder import ReportFolder

with lazy_imports():
    from workflows.sweeping.running import run_sweep


def sweep(
    study: str | Tree,
    source: Location,
    set_name: str | None = None,
    size: str = "paper",
    out: Location | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    """The study is a shipped one's name, a YAML file, or what such a file would hold."""
    changes = parse_overrides(overrides) | ({"features": set_name} if set_name else {})
    if isinstance(study, str):
        described, name = read_study(find_preset("studies", study), size, changes), study
    else:
        name = str(study.get("name", "study"))
        described = parse_study(
            {k: v for k, v in study.items() if k != "name"}, name, name, size, changes
        )
    folder = ReportFolder(out, overwrite) if out else None
    plan = SweepPlan(described, size, read_dataset(source), name)
    return run_sweep(plan, folder)
