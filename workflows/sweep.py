"""`reelcap sweep`: runs a study's trials, and makes its table."""

from collections.abc import Sequence
from typing import Any

from components.locations import Location
from components.validation import parse_overrides
from tuning.study import read_study
from workflows.datasets import read_dataset
from workflows.presets import find_preset
from workflows.sweep_output import ReportFolder
from workflows.sweep_plan import Plan


def sweep(
    study_name: str,
    source: Location,
    set_name: str | None = None,
    size: str = "paper",
    out: Location | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    path = find_preset("studies", study_name)
    changes = parse_overrides(overrides) | ({"features": set_name} if set_name else {})
    study = read_study(path, size, changes)
    folder = ReportFolder(out, overwrite) if out else None
    plan = Plan(study, size, read_dataset(source), study_name)
    from workflows.sweep_run import run_sweep  # only now, so that a mistake is told at once

    return run_sweep(plan, source, folder)
