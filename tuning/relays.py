"""What connects Ray Tune's loop to a sweep. Import this only after Ray is configured."""

from collections.abc import Iterator
from typing import Any

from ray import tune

from tuning.jobs import MESSAGE, PROPOSAL, Listener, Proposal

_CRASH = "Its process died, perhaps for lack of memory. Run again with --verbose."


class _Unsaved:
    """Tune pickles its parts in order to restore them, but a sweep resumes from its ledger."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Proposals(_Unsaved, tune.search.Searcher):
    """Each trial's config is its hyperparameters, with its job beside them."""

    def __init__(self, proposals: Iterator[Proposal[Any]]) -> None:
        super().__init__("score", "max")
        self._proposals = proposals

    def suggest(self, trial_id: str) -> Any:
        proposal = next(self._proposals, None)
        return self.FINISHED if proposal is None else proposal.params | {PROPOSAL: proposal}

    def on_trial_complete(self, *_: Any, **__: Any) -> None: ...
    def save(self, checkpoint_path: str) -> None: ...
    def save_to_dir(self, *_: Any, **__: Any) -> None: ...


class Events(_Unsaved, tune.Callback):
    def __init__(self, listener: Listener[Any, Any]) -> None:
        self._listener = listener

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **_: Any
    ) -> None:
        self._listener.heard(trial.config[PROPOSAL].job, result[MESSAGE])

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._listener.ended(trial.config[PROPOSAL].job, None)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._listener.ended(trial.config[PROPOSAL].job, _CRASH)
