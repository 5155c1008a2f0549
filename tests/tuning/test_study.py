import pytest

from components.base.errors import InputError
from components.settings.reading import parse_overrides
from tuning.ledger import Ledger, Trial
from tuning.proposals import proposals
from tuning.ranking import ranked
from tuning.study import Range, describe, read_study
from tuning.tables import for_people
from workflows.config.recipes import read_recipe
from workflows.config.resolving import resolve_recipe
from workflows.config.shipped import shipped

GRID = "recipe: stacked-lstm\ngrid:\n  decode.beam: [1, 5]\n  model: {layers: [2, 3]}\n"
SEARCH = "recipe: stacked-lstm\nsearch:\n  train.learning_rate: {low: 1e-5, high: 1.0, log: true}\n"
PUBLISHED = "published: {dataset: MSVD, test_clips: 670, rows: [{model.layers: 3, CIDEr: 70.7}]}\n"


@pytest.fixture
def study(tmp_path):
    def read(text, *overrides, size="paper"):
        (tmp_path / "mine.yaml").write_text(text)
        return read_study(tmp_path / "mine.yaml", size, parse_overrides(overrides))

    return read


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("name", shipped("studies"))
def test_every_point_of_every_shipped_study_is_another_valid_setting(name, size):
    study, settled = read_study(shipped("studies")[name], size, {}), set()
    for params in study.points():
        changes = dict(study.changes(params))
        fold = changes.pop("fold", None)
        settled.add(
            (
                fold,
                repr(resolve_recipe(read_recipe(changes.pop("recipe"), size), None, changes, None)),
            )
        )
    assert len(settled) == study.size > 1


def test_overrides_fix_replace_and_add_to_what_is_swept(study):
    found = study(GRID, "decode.beam=3", "model.layers=[1, 4]", "seed=[7, 8]", "train.epochs=2")
    assert found.axes == {"model.layers": [1, 4], "seed": [7, 8]}
    assert found.changes({"model.layers": 4, "seed": 8}) == {
        "recipe": "stacked-lstm",
        "decode": {"beam": 3},
        "train": {"epochs": 2},
        "model": {"layers": 4},
        "seed": 8,
    }


@pytest.mark.parametrize(("layers", "score"), [(3, 70.7), (2, None)])
def test_a_published_score_follows_its_setting_when_an_override_fixes_that(study, layers, score):
    published = study(GRID + PUBLISHED, f"model.layers={layers}").columns.published
    assert published.score({"decode.beam": 1}, "CIDEr") == score


def test_the_small_section_applies_at_that_size(study):
    text = GRID + "small:\n  grid:\n    decode.beam: [2, 3]\n"
    assert [study(text, size=s).axes["decode.beam"] for s in ("paper", "small")] == [[1, 5], [2, 3]]


def test_a_range_is_of_whole_numbers_only_if_both_ends_are(study, tmp_path):
    found = study(SEARCH + "  model.layers: {low: 1, high: 3}\n")
    assert found.axes["train.learning_rate"] == Range(1e-5, 1.0, True)
    params = next(proposals(found, Ledger(tmp_path / "ledger")))
    assert [type(value) for value in params.values()] == [float, int]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recipe: stacked-lstm\n", "either `grid` or `search`"),
        ("grid: {seed: [1, 2]}\n", "recipe is missing"),
        (GRID + "seed: [1]\n", "Did you mean 'seeds'"),
        (GRID + "  model.dropout: 0.1\n", "Give a list of values"),
        (GRID + "  model.dropout: []\n", "Give each value once"),
        (GRID + "  model.dropout: [0.1, 0.1]\n", "Give each value once"),
        (GRID + "  model.dropout: {low: 0, high: 1}\n", "use `search`"),
        (GRID + "  model.layers: [1]\n", "model.layers is given twice"),
        (GRID + "  model.word_vectors: [2020-01-01]\n", "Put quotes"),
        (GRID + "trials: 3\n", "Leave out `trials`"),
        (GRID + "".join(f"  x{n}: [1, 2, 3, 4]\n" for n in range(40)), "over 10,000 trials"),
        (GRID + "metrics: [BLUE-1]\n", "should be 'BLEU-1'"),
        (GRID + PUBLISHED.replace("layers: 3", "layers: 4"), "model.layers: 4, which is neither"),
        (GRID + PUBLISHED.replace("CIDEr", "CIDER"), "CIDER: 70.7, which is neither"),
        (GRID + PUBLISHED.replace("70.7", "high"), "Give a number"),
        (SEARCH + "seeds: [0, 1]\n", "luckiest seed"),
        (SEARCH.replace("1e-5", "0"), "above 0 with log"),
    ],
)
def test_a_wrong_study_names_the_file_and_the_remedy(study, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        study(text)


def test_a_grid_trains_every_model_before_it_tries_other_decoding(study, tmp_path):
    order = [describe(params) for params in proposals(study(GRID), Ledger(tmp_path / "ledger"))]
    assert order == [f"beam={beam}, layers={layers}" for beam in (1, 5) for layers in (2, 3)]


def run(study, ledger, score):
    for params in proposals(study, ledger):
        trial = ledger.start(params)
        trial.status, trial.val_scores = "finished", {"CIDEr": score(params)}
        ledger.save(trial)
    return ledger.trials()


def test_a_search_closes_in_on_the_best_value(study, tmp_path):
    def score(params):
        return 100 * min(params["train.learning_rate"] / 1e-3, 1e-3 / params["train.learning_rate"])

    trials = run(study(SEARCH, "trials=40"), Ledger(tmp_path), score)
    # By chance, one in eight lands within a factor of two.
    assert len(trials) == 40 and sum(trial.score > 50 for trial in trials[20:]) >= 6


def test_a_search_never_repeats_a_point_and_ends_when_none_is_left(study, tmp_path):
    trials = run(study(GRID.replace("grid", "search")), Ledger(tmp_path), lambda _: 1.0)
    assert len({trial.key for trial in trials}) == len(trials) == 4


def test_folds_share_a_row_and_are_compared_clip_by_clip():
    def trial(beam, fold, gain):
        cider = (
            {f"{fold}-{n}": n % 7 + gain + n % 2 for n in range(30)}
            if gain
            else {f"{fold}-{n}": n % 7 for n in range(30)}
        )
        scores = {"CIDEr": sum(cider.values()) / 30}
        return Trial(
            {"decode.beam": beam, "fold": fold}, 0, "finished", val_scores=scores, val_cider=cider
        )

    rows = ranked([trial(b, f, gain) for b, gain in ((1, 0), (5, 1)) for f in ("1/2", "2/2")])
    assert [row.params for row in rows] == [{"decode.beam": 5}, {"decode.beam": 1}]
    assert rows[1].gap.p_value < 0.001
    assert not any("test" in column for column in for_people(rows).columns)
