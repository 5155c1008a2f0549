import numpy as np
import pytest
from PIL import Image
from scipy import stats

from components.io.markup import PaperTable, Table, latex, markdown
from tests.helpers import compiled_latex
from tuning import plots
from tuning.columns import Columns, Published
from tuning.ledger import Trial
from tuning.plots import write_plots
from tuning.ranking import best_trial, ranked
from tuning.study import Range, Study
from tuning.tables import for_paper, for_people, for_programs

METRICS = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr")


def trial(val, test=1.0, by_clip=(0, 0, 0), status="finished", **params):
    cider = {str(clip): val + offset for clip, offset in enumerate(by_clip)}
    scores = dict.fromkeys(METRICS, test) if status == "finished" else None
    return Trial(params, 0, status, None, None, {"CIDEr": val}, scores, cider, [(25, val)])


def seeds(values, by_clip=(0, 0, 0), **params):
    return [trial(v, v + 10, by_clip, seed=n, **params) for n, v in enumerate(values)]


def test_validation_ranks_and_neither_test_nor_one_lucky_seed_does():
    trials = [*seeds([40, 41], x="steady"), *seeds([30, 45], x="lucky")]
    trials += [
        trial(39, test=99, x="good on test", seed=0),
        trial(50, status="stopped", x="cut", seed=0),
    ]
    rows = ranked(trials)
    assert [row.params["x"] for row in rows] == ["steady", "good on test", "lucky", "cut"]
    assert best_trial(rows).params == {"x": "steady", "seed": 1}
    table = for_people(rows).rows
    assert table[0] == ["steady", "40.5 ± 0.7", *["50.5 ± 0.7"] * 4, "best"]
    assert table[-1] == ["cut", "50.0", "", "", "", "", "seed 0 stopped early, at 25%"]


def test_where_all_clips_agree_the_test_is_welchs():
    first, second = [40.0, 41.5, 43.0], [37.0, 37.5, 38.5, 36.0]
    rows = ranked([*seeds(first, x=1), *seeds(second, x=2)])
    assert rows[1].gap.p_value == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False).pvalue
    )
    interval = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    size, margin, _ = rows[1].gap
    assert (size - margin, size + margin) == pytest.approx(tuple(interval))
    assert for_people(rows).rows[1][-1].startswith(f"-4.2 ± {margin:.1f}, worse beyond noise")


def test_with_one_seed_the_test_is_the_paired_one_over_clips():
    first, second = np.random.default_rng(0).normal(40, 15, (2, 60)) + np.array([[9], [0]])
    rows = ranked([trial(v.mean(), 1, v - v.mean(), x=x) for x, v in enumerate((first, second))])
    assert rows[1].gap.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_a_study_chooses_its_columns_and_a_published_score_stands_beside_ours(tmp_path):
    trials = [trial(40, 41, x="ours"), trial(30, 31, x="theirs")]
    for each in trials:
        each.scores["BLEU-1"], each.costs = 70, {"parameters": 2.5e7, "training_seconds": 9.0}
    published = Published("MSVD", 670, [{"x": "theirs", "CIDEr": 90.4, "METEOR": 36.7}])
    columns = Columns(("BLEU-1", "CIDEr", "parameters", "training_seconds"), published)
    table = for_people(rows := ranked(trials), columns)
    assert table.columns[1:5] == ["val CIDEr", "test BLEU-1", "test CIDEr", "published CIDEr"]
    assert [row[:7] for row in table.rows] == [
        ["ours", "40.0", "70.0", "41.0", "", "25M", "9.0"],
        ["theirs", "30.0", "70.0", "31.0", "90.4", "25M", "9.0"],
    ]
    assert [row["published CIDEr"] for row in for_programs(rows, columns).records()] == [None, 90.4]
    write_plots(Study("mine", {}, {"x": ["ours", "theirs"]}, columns=columns), rows, tmp_path)
    assert (tmp_path / "plot_costs.png").exists()


def test_a_gap_that_a_few_clips_make_is_within_noise_however_steady_the_seeds():
    rows = ranked([*seeds([43.0, 43.1], (-30, 0, 30), x=1), *seeds([40.0, 40.1], x=2)])
    assert "within noise" in for_people(rows).rows[1][-1]


def test_equal_settings_are_seldom_called_different():
    random, called = np.random.default_rng(0), 0
    for _ in range(300):
        trials = []
        for x in (1, 2):
            by_clip = random.normal(0, 15, 60)
            for seed in range(3):
                own = by_clip + random.normal(0, 15, 60) + random.normal(0, 1)
                trials.append(trial(40 + own.mean(), 1, own - own.mean(), x=x, seed=seed))
        called += ranked(trials)[1].gap.p_value < 0.05
    assert called <= 15


def test_text_stays_text_in_markdown_and_latex():
    table = Table(
        ["a_b", *"12345", "note"], [["[x] | <b>\n$y$ 5% \\", "1.0 ± 0.1", *"2345", "_z_"]]
    )
    assert markdown(table).splitlines()[::2] == [
        "| a_b | 1 | 2 | 3 | 4 | 5 | note |",
        r"| \[x\] \| \<b\> \$y\$ 5% \\ | 1.0 ± 0.1 | 2 | 3 | 4 | 5 | \_z\_ |",
    ]
    assert markdown(Table([":smile: $x$"], []), entities=True).startswith(
        "| &#58;smile&#58; &#36;x&#36; |"
    )
    assert latex(PaperTable(table, 1, (), (), "")).splitlines()[5] == (
        r"{[}x{]} \textbar{} \textless{}b\textgreater{} \$y\$ 5\% \textbackslash{}"
        r" & 1.0 $\pm$ 0.1 & 2 & 3 & 4 & 5 & \_z\_ \\"
    )


def test_a_papers_table_has_the_best_in_bold_and_no_notes_and_compiles(tmp_path):
    trials = [*seeds([40, 41], x="λ_1 & 5% ≥ $x$"), *seeds([20, 20.5], x="*[b]")]
    trials += [trial(39, test=99, x="é", seed=0), trial(50, status="stopped", x="cut", seed=0)]
    text = latex(for_paper(ranked(trials)))
    best, on_test, worse, stopped = (line.split(" & ") for line in text.splitlines()[5:9])
    assert best[-5] == r"\textbf{40.5 $\pm$ 0.7}" and "textbf" not in best[-1]
    assert on_test[1:3] == ["39.0", r"\textbf{99.0}"] and "dagger" in worse[1]
    assert stopped[1:3] == ["--", "--"] and "note" not in text and "noise" not in text
    assert compiled_latex(text, tmp_path).startswith(b"%PDF")


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("word", ["猫が走る", "\U000e0100\U00016fe0"], ids=["japanese", "no font"])
def test_plots_have_no_empty_panel_and_no_missing_letters(tmp_path, monkeypatch, word):
    drawn, draw = [], plots._map
    monkeypatch.setattr(plots, "_map", lambda *given: drawn.append(given[-1]) or draw(*given))
    trials = [trial(n, x=x, y=n, fold="1/2") for x in (word, "b") for n in (1, 2)]
    for each in trials:
        each.scores = None
    write_plots(Study(word, {}, {"x": [word, "b"], "y": [1, 2]}), ranked(trials), tmp_path)
    assert drawn == ["val"]


@pytest.mark.parametrize("first", [[0.001, 0.1], Range(0.0001, 1.0, True)], ids=["grid", "search"])
def test_each_swept_value_gets_a_plot_and_two_get_a_heat_map(tmp_path, first):
    axes = {"train.rate": first, "a/b": ["$\\bad$", ["x", "y"]]}
    mixes = [{"train.rate": rate, "a/b": b} for rate in (0.001, 0.1) for b in axes["a/b"]]
    write_plots(
        Study("mine", {}, axes), ranked([trial(n, **m) for n, m in enumerate(mixes)]), tmp_path
    )
    plots = {path.name: np.array(Image.open(path)) for path in tmp_path.iterdir()}
    assert set(plots) == {"plot_train.rate.png", "plot_a_b.png", "heat_map.png"}
    assert all(np.ptp(plot[..., :3], axis=2).max() > 100 for plot in plots.values())  # in colour
