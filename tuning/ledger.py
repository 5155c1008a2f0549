"""What a sweep has done so far, in one small file per trial, so that it can resume."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from components.base.digest import digest
from components.io.files import read_record, write_record
from components.io.locations import Location
from tuning.study import Params

FORMAT_VERSION = 1

Scores = dict[str, float]


@dataclass
class Trial:
    params: Params
    number: int  # in the order of their first start
    status: Literal["started", "finished", "stopped", "failed"] = "started"
    error: str | None = None
    run_id: str | None = None
    val_scores: Scores | None = None  # of a stopped trial, its last epoch's
    scores: Scores | None = None  # on test
    val_cider: dict[str, float] = field(default_factory=dict)  # by clip
    curve: list[tuple[int, float]] = field(default_factory=list)  # (percent trained, CIDEr)
    seconds: float = 0.0  # of training and scoring
    advice: str | None = None  # where it is no better than one fixed sentence
    costs: dict[str, float] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(self.params)

    @property
    def is_settled(self) -> bool:
        """Whether a resumed sweep leaves it alone."""
        return self.status in ("finished", "stopped")

    @property
    def score(self) -> float | None:
        """What trials are ranked by."""
        return self.val_scores["CIDEr"] if self.val_scores else None


class Ledger:
    def __init__(self, folder: Location) -> None:
        self._folder = folder
        trials = sorted(map(_read, folder.glob("*.json")), key=lambda trial: trial.number)
        self._trials = {trial.key: trial for trial in trials}

    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    def find(self, params: Params) -> Trial | None:
        return self._trials.get(digest(params))

    def start(self, params: Params) -> Trial:
        earlier = self.find(params)
        trial = Trial(params, earlier.number if earlier else len(self._trials))
        trial.curve = earlier.curve if earlier else []
        self.save(trial)
        return trial

    def save(self, trial: Trial) -> None:
        self._trials[trial.key] = trial
        write_record(self._folder / f"{trial.key}.json", FORMAT_VERSION, asdict(trial))


def _read(path: Location) -> Trial:
    record = read_record(
        path, range(1, FORMAT_VERSION + 1), "Delete it, and that trial runs again."
    )
    del record["format_version"]
    return Trial(**record)
