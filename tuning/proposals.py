"""Which values to try next: the rest of a grid, or Optuna's choice."""

from collections.abc import Iterator
from typing import Any

from components.base.lazy import lazy_imports
from tuning.ledger import Ledger
from tuning.study import Choices, Params, Range, Study, values_of

with lazy_imports():
    import optuna
    from optuna import distributions


_MOST_REPEATS = 200  # after this many known points in a row, the space counts as used up
_RANDOM_SHARE, _MOST_RANDOM = 3, 10  # a third of the trials, up to ten, come before TPE's


def proposals(study: Study, ledger: Ledger) -> Iterator[Params]:
    """Yields them lazily, so that a search learns from all that has ended when it is asked."""
    if study.trials is None:
        # What needs no training of its own comes last, so that no trial waits for another's.
        decoding = [
            n for n in study.axes if all(f.startswith("decode") for f in study.fields_of(n))
        ]
        order = {name: list(map(repr, values_of(study.axes[name]))) for name in decoding}
        points = sorted(study.points(), key=lambda p: [order[n].index(repr(p[n])) for n in order])
        yield from [p for p in points if not ((found := ledger.find(p)) and found.is_settled)]
        return
    yield from [trial.params for trial in ledger.trials() if not trial.is_settled]
    while len(ledger.trials()) < study.trials and (params := _suggested(study, ledger)):
        yield params


def _suggested(study: Study, ledger: Ledger) -> Params | None:
    """Optuna is told the ledger afresh each time, so there is no second state to keep."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: _distribution(axis) for name, axis in study.axes.items()}
    known = ledger.trials()
    random_trials = min(max(2, study.size // _RANDOM_SHARE), _MOST_RANDOM)
    sampler = optuna.samplers.TPESampler(n_startup_trials=random_trials, seed=len(known))
    search = optuna.create_study(direction="maximize", sampler=sampler)
    search.add_trials(
        optuna.trial.create_trial(
            params={n: _encoded(axis, trial.params[n]) for n, axis in study.axes.items()},
            distributions=space,
            value=trial.score or 0.0,  # a failure says to look elsewhere
        )
        for trial in known
        if trial.status != "started"
    )
    for _ in range(_MOST_REPEATS):
        asked = search.ask(space).params
        params = {name: _decoded(axis, asked[name]) for name, axis in study.axes.items()}
        if not ledger.find(params):
            return params
        search.sampler = optuna.samplers.RandomSampler(seed=len(search.trials) + len(known))
    return None


def _distribution(axis: Choices | Range) -> Any:
    if not isinstance(axis, Range):
        return distributions.CategoricalDistribution(range(len(axis)))  # a value may be a list
    if isinstance(axis.low, int) and isinstance(axis.high, int):
        return distributions.IntDistribution(axis.low, axis.high, axis.log)
    return distributions.FloatDistribution(axis.low, axis.high, axis.log)


def _encoded(axis: Choices | Range, value: Any) -> Any:
    return value if isinstance(axis, Range) else list(axis).index(value)


def _decoded(axis: Choices | Range, value: Any) -> Any:
    return value if isinstance(axis, Range) else list(axis)[value]
