"""What connects Ray Tune's loop to a sweep. Import this only after Ray is configured."""

import pickle
from collections.abc import Iterator
from typing import Any

from ray import tune

from tuning.jobs import Listener

_CRASH = "Its process died, perhaps for lack of memory. Run again with --verbose."


class _Unsaved:
    """Tune pickles its parts in order to restore them, but a sweep resumes from its ledger."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Jobs(_Unsaved, tune.search.Searcher):
    def __init__(self, jobs: Iterator[Any]) -> None:
        super().__init__("score", "max")
        self._jobs = jobs

    def suggest(self, trial_id: str) -> Any:
        job = next(self._jobs, None)
        return self.FINISHED if job is None else {"job": pickle.dumps(job)}

    def on_trial_complete(self, *_: Any, **__: Any) -> None: ...
    def save(self, checkpoint_path: str) -> None: ...
    def save_to_dir(self, *_: Any, **__: Any) -> None: ...


class Events(_Unsaved, tune.Callback):
    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **_: Any
    ) -> None:
        self._listener.heard(job_of(trial.config), pickle.loads(result["message"]))

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._listener.ended(job_of(trial.config), None)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._listener.ended(job_of(trial.config), _CRASH)


def job_of(config: dict[str, bytes]) -> Any:
    return pickle.loads(config["job"])
