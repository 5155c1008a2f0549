"""The folder that `sweep --out` names."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from components.io.locations import Location
from components.io.transfer import copy_file, require_writable_folder
from infra.stores.outputs import Coverage, Output, is_own_output, write_together
from tuning.ledger import Trial

_REPORT_FILES = ("table.csv", "table.md", "table.tex", "plot_*.png", "heat_map.png")


class ReportFolder:
    """Making this checks that a report may be written there, so do that before the work."""

    def __init__(self, folder: Location, overwrite: bool) -> None:
        self.folder, self._overwrite = folder, overwrite
        require_writable_folder(folder)
        self._outputs(self._earlier())

    def replace(self, report: Location, trials: Sequence[Trial]) -> bool:
        """Returns False, and changes nothing, if failed trials would make the tables poorer."""
        done = Counter(trial.key for trial in trials if trial.is_settled)
        failed = frozenset(trial.key for trial in trials if not trial.is_settled)
        coverage, files = Coverage(done, failed, False), {f.name: f for f in report.glob("*.*")}
        outputs = self._outputs([self.folder / name for name in sorted(files)])
        writers = {output: partial(copy_file, files[output.path.name]) for output in outputs}
        if not write_together(writers, coverage):
            return False
        for stale in (path for path in self._earlier() if path.name not in files):
            if is_own_output(stale):
                stale.unlink()
        return True

    def _earlier(self) -> list[Location]:
        return [path for pattern in _REPORT_FILES for path in self.folder.glob(pattern)]

    def _outputs(self, paths: Sequence[Location]) -> list[Output]:
        return [Output(path, self._overwrite) for path in paths]
