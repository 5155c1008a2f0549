"""One sweep, from its plan to its MLflow runs and its tables."""

from dataclasses import asdict
from typing import Any

from components.base.errors import InputError
from components.base.progress import note, progress
from components.io.locations import Location
from components.io.transfer import remove_folder
from infra.home import home
from infra.locks import exclusively
from infra.ray import budget, cluster
from infra.ray.runtime import start_ray
from infra.ray.sharing import require_shared_state
from infra.tracking.runs import KeyedRuns, Run, require_tracking
from tuning.ledger import Trial
from tuning.ranking import best_trial, ranked
from tuning.runner import run_trials
from tuning.tables import for_people, for_programs
from workflows.config.datasets import annotation_files
from workflows.config.user_code import share_user_code
from workflows.sweeping.plan import SweepPlan
from workflows.sweeping.progress import SweepProgress
from workflows.sweeping.publishing import publish
from workflows.sweeping.report_folder import ReportFolder
from workflows.sweeping.tracking import TrialRuns
from workflows.sweeping.trial import TrialWork


def run_sweep(plan: SweepPlan, out: ReportFolder | None) -> dict[str, Any]:
    require_shared_state()
    require_tracking()
    plan.prepare()
    study, size = plan.study, plan.size
    busy = InputError("The same sweep is already running. Wait for it to end.")
    with exclusively(home() / "sweeps" / f"{plan.key}.lock", busy):
        # The run names the folder, so that deleting it in the dashboard starts the study afresh.
        with KeyedRuns().get(plan.key, study.name).active() as parent:
            folder = home() / "sweeps" / parent.id
            parent.log_params(
                {"study": study.name, "size": size, "dataset": plan.dataset.source.absolute()}
            )
            parent.log_dataset(plan.dataset.source)
            parent.log_document("study.json", asdict(study))
            trials = _run(plan, parent, folder)
            rows = ranked(trials)
            best, winner = best_trial(rows), publish(plan, rows, parent, folder / "report")
            result = {
                "run_id": parent.id,
                "trials": [_summary(trial) for trial in trials],
                "best": best and _summary(best) | winner,
                "table": for_people(rows, study.columns)._asdict(),
                "rows": for_programs(rows, study.columns).records(),
                "notes": plan.caveats(),
                "failed_trials": sum(trial.status == "failed" for trial in trials),
            }
        remove_folder(folder / "trainings")
    report = out.folder if out and out.replace(folder / "report", trials) else folder / "report"
    errors = {
        row["video"]: row
        for data in plan.datasets.values()
        for row in data.report.as_json()["errors"]
    }
    videos = {"failed": len(errors), "errors": list(errors.values())}
    return result | videos | annotation_files(plan.dataset) | {"folder": str(report.absolute())}


def _run(plan: SweepPlan, parent: Run, folder: Location) -> list[Trial]:
    study = plan.study
    with TrialRuns(parent, plan) as runs:
        sweeping = SweepProgress(plan, runs, folder)
        sweeping.catch_up()
        earlier = [trial for trial in sweeping.ledger.trials() if trial.is_settled]
        if earlier:
            note(f"{len(earlier)} trials are done already.")
        try:
            if len(earlier) < max(study.size, len(sweeping.ledger.trials())):
                pool = _pool(plan, study.size - len(earlier))
                stops_early = study.early_stopping and plan.workers == 1
                curves = [trial.curve for trial in earlier] if stops_early else None
                work = TrialWork(plan.datasets, plan.methods, study.columns.scorers)
                for method in plan.methods:
                    share_user_code(method)
                with progress("Sweeping", study.size, "trials", len(earlier)) as sweeping.bar:
                    run_trials(sweeping.proposals(), work, sweeping, pool, curves)
        finally:
            sweeping.close_open_runs()
        runs.wait()
        for trial in sweeping.ledger.trials():
            trial.run_id = runs.of(trial).id
    return sweeping.ledger.trials()


def _pool(plan: SweepPlan, trials_left: int) -> budget.Pool:
    start_ray()
    resources = cluster.possible()  # waiting trials are what makes an autoscaler add nodes
    with cluster.asking_for(1, 0):
        cluster.wait_for(lambda memory: memory.cpus > 0, "a CPU")
    require_shared_state()  # again, since that may be the first worker
    if plan.workers == 1:
        return budget.trial_pool(
            resources, min(plan.trainings, trials_left), plan.study.trials_per_gpu
        )
    if plan.study.early_stopping:
        note("Trials of several workers run to their end: stopping one would strand its workers.")
    return budget.launcher_pool(resources, plan.workers)


def _summary(trial: Trial) -> dict[str, Any]:
    names = ("params", "status", "error", "run_id", "val_scores", "scores", "seconds")
    return {name: getattr(trial, name) for name in names}
