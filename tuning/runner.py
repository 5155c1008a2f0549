"""Running jobs as Ray Tune trials, on actors that are reused, with ASHA if wanted."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, redirect_stdout
from types import SimpleNamespace
from typing import Any

from components.base.lazy import lazy_imports
from infra.ray.budget import Pool
from infra.ray.runtime import is_verbose, quieten, start_ray, worker_settings
from infra.ray.sharing import ray_storage
from tuning.jobs import MESSAGE, PROPOSAL, Listener, Message, Proposal, Work

with lazy_imports():
    import torch
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler

    from tuning.relays import Events, Proposals


_MOST_RESTARTS = 2
_FIRST_RUNG_PERCENT, _KEPT_ONE_IN = 25, 2

Curve = Sequence[tuple[int, float]]


def run_trials[Job, Content](
    proposals: Iterator[Proposal[Job]],
    work: Work[Job, Content],
    listener: Listener[Job, Content],
    pool: Pool,
    curves: Sequence[Curve] | None,
) -> None:
    """Calls `work(job, send)` for each proposal. Given earlier trials' curves, ASHA stops some."""
    start_ray()
    os.environ |= {
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_SIGINT_HANDLER": "1",
        "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # most messages carry no score
        "TUNE_GLOBAL_CHECKPOINT_S": "86400",  # the ledger is what a sweep resumes from
        "TUNE_MAX_PENDING_TRIALS_PG": str(pool.workers),
    }
    quieten("ray.tune")
    # A trial needs some resource, and one that starts Ray Train's workers may take no CPU.
    resources: dict[str, float] = (
        {"CPU": pool.cpus, "GPU": pool.gpus} if pool.cpus else {"memory": 2**20}
    )
    trainable = tune.with_parameters(
        _trial, work=work, threads=pool.threads, variables=worker_settings()
    )
    # Tune prints a banner even when told to be silent.
    quiet = nullcontext() if is_verbose() else redirect_stdout(io.StringIO())
    with quiet, ray_storage() as storage:
        tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([resources])),
            tune_config=tune.TuneConfig(
                search_alg=Proposals(proposals),
                scheduler=None if curves is None else _scheduler(curves),
                num_samples=-1,
                max_concurrent_trials=None if pool.cpus else pool.workers,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                verbose=0,
                callbacks=[Events(listener)],
                # A trial whose node vanished continues from its checkpoint on another.
                failure_config=tune.FailureConfig(max_failures=_MOST_RESTARTS),
                **storage,
            ),
        ).fit()


def _trial[Content](
    config: dict[str, Any], work: Work[Any, Content], threads: int, variables: dict[str, str]
) -> None:
    def send(message: Message[Content]) -> None:
        tune.report({MESSAGE: message} | _judged(message.percent, message.score))

    os.environ.update(variables)
    torch.set_num_threads(threads)
    work(config[PROPOSAL].job, send)


def _judged(percent: int, score: float | None) -> dict[str, Any]:
    """A trial that has finished training has nothing left to save by stopping."""
    return {} if score is None or percent >= 100 else {"percent": percent, "score": score}


def _scheduler(curves: Sequence[Curve]) -> Any:
    scheduler: Any = ASHAScheduler(
        "percent", "score", "max", 100, _FIRST_RUNG_PERCENT, _KEPT_ONE_IN
    )
    for number, curve in enumerate(curves):  # so that a resumed search is as strict as before
        earlier = SimpleNamespace(trial_id=f"earlier-{number}")
        scheduler.on_trial_add(None, earlier)
        for point in curve:
            scheduler.on_trial_result(None, earlier, _judged(*point))
    return scheduler
