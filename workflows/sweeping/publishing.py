"""What a finished sweep shows in MLflow: its tables and plots, and its best model."""

from collections.abc import Sequence
from typing import Any

from components.io.locations import Location
from components.io.markup import as_entities, markdown
from components.io.transfer import written_folder
from components.model_folder.folder import copy_model, is_model_folder
from infra.home import home
from infra.tracking.runs import Run
from tuning.ledger import Trial
from tuning.plots import write_plots
from tuning.ranking import Row, best_trial
from tuning.study import describe
from tuning.tables import for_dashboard, for_people, write_tables
from workflows.config.models import model_folder
from workflows.sweeping.plan import SweepPlan

_RANKING = "Rows are ranked by validation CIDEr. Test scores play no part in that."


def publish(plan: SweepPlan, rows: Sequence[Row], parent: Run, report: Location) -> dict[str, Any]:
    """Returns the best trial's `model`, `model_uri` and `advice`, if any trial finished."""
    columns, links, winner = plan.study.columns, "", {}
    with written_folder(report) as folder:
        write_tables(rows, columns, folder)
        write_plots(plan.study, rows, folder)
        parent.log_files(folder)
    parent.log_table("table.json", *for_dashboard(rows, columns))
    if best := best_trial(rows):
        assert best.run_id
        # The row's mean, as in the table. Its best trial is only the luckiest seed or fold.
        means = {split: rows[0].spread(split, "CIDEr") for split in ("val", "test")}
        parent.log_metrics((f"best_{s}_CIDEr", mean.mean, 0) for s, mean in means.items() if mean)
        winner = _registered(best, rows[0], plan, parent)
        page = f"#/models/{winner['model_uri'].removeprefix('models:/').replace('/', '/versions/')}"
        links = (
            f"Best: [{as_entities(describe(best.params))}]({parent.page_of(best.run_id)}), "
            f"registered as [{as_entities(winner['model_uri'])}]({page}). "
        )
    # The links come first, since the dashboard fades out all but the first lines.
    table = markdown(for_people(rows, columns), entities=True)
    parent.set_description("\n\n".join([links + _RANKING, *plan.caveats(), table]))
    return winner


def _registered(best: Trial, row: Row, plan: SweepPlan, parent: Run) -> dict[str, Any]:
    assert best.run_id
    folder = home() / "models" / best.run_id
    if not is_model_folder(folder):
        with model_folder(best.run_id) as logged:
            copy_model(logged, folder)
    facts = {"dataset": str(plan.dataset.source.absolute()), "settings": describe(best.params)}
    scores = {"val_CIDEr": best.val_scores or {}, "test_CIDEr": best.scores or {}}
    facts |= {n: f"{s['CIDEr']:.1f}" for n, s in scores.items() if s.get("CIDEr") is not None}
    if row.finished[1:] and (spread := row.spread("val", "CIDEr")):
        facts["mean_val_CIDEr"] = f"{spread.mean:.1f} over {len(row.finished)} seeds or folds"
    uri = parent.register_model(best.run_id, plan.study.name, facts)
    return {"model": str(folder), "model_uri": uri, "advice": best.advice}
