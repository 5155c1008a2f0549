"""The gallery, in a real browser."""

import json
from dataclasses import replace

import pytest
import torch

import reelcap
from components.data.clips import Clip
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.datasets.loading import load_dataset
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from reelcap.testing import CLIPS
from tests.helpers import compiled_latex
from tests.variants import make_variant
from workflows.review import gallery
from workflows.review.page import Card, clips_page

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script> </div> & {{ 7*7 }}'


@pytest.fixture
def show(browser, shapes):
    def opened(variant, model=None):
        model = (model or make_variant(variant)).eval()
        features = FeatureSet("set", {"image": Stream()}, FrameRule("uniform", 3), imported=True)
        recipe = Recipe(variant.partition("/")[0], decode=type(model.greedy())(max_words=4))
        videos = [shapes / "videos/clip000.mp4"] * 4 + [shapes / "captions.csv", None]
        table = [Clip(id_, video, "test", ()) for id_, video in zip(CLIPS.ids, videos, strict=True)]
        captions = ["a dog runs", HTML, HTML, "rain", "rain", "rain"]
        rows = [
            {
                "caption": text,
                "CIDEr": cider,
                "references": [HTML] * 5,
            }
            for text, cider in zip(captions, [90, 80, 50, 40, 0, 10], strict=True)
        ]
        report = {"captions": rows, "scores": {"CIDEr": 45.0}, "clips": 6, "split": "test"}
        table[1] = replace(table[1], id=HTML)
        training = [Clip(f"seen {n}", None, "train", (f"said {n}",)) for n in range(6)]
        saved, page = SavedModel(model, recipe, features), browser.new_page()
        page.set_content(gallery.gallery_page(saved, table, CLIPS, report, training))
        page.select_option("#order", "Best first")
        return page

    return opened


def test_every_clip_has_its_frames_and_they_can_be_sorted_and_filtered(show):
    page = show("semantic-guidance/paper")
    scores = page.locator(".score")
    assert scores.all_inner_texts() == [f"CIDEr {n}.0" for n in (90, 80, 50, 40, 10, 0)]
    widths = page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert widths == [300] * 12
    missing, unreadable = page.locator(".problem").all_inner_texts()
    assert "captions.csv can't be read" in unreadable and "no video" in missing
    assert page.locator(".attention, .retrieved").count() == 0
    page.select_option("#order", "Worst first")
    page.fill("#words", "RAIN")
    assert scores.all_inner_texts() == [f"CIDEr {n}.0" for n in (0, 10, 40)]
    assert page.inner_text("#count") == "3 of 6 clips"


def test_html_in_a_caption_a_reference_or_a_name_is_shown_as_text(show):
    page = show("multi-attention/paper")
    card = page.locator("article").nth(1)
    card.locator("summary").click()
    texts = card.locator(".caption, .clip, .references li")
    assert texts.all_inner_texts() == [HTML] * 7
    assert texts.evaluate_all("all => all.map(one => one.dir)") == ["auto"] * 7
    assert page.title() == "multi-attention on set"
    assert page.locator("main script, img[src=x]").count() == 0


def test_flagship_shows_its_neighbours(show):
    card = show("flagship/small").locator("article").first
    assert card.locator(".neighbours li").first.inner_text() == "said 0 seen 0, cosine 1.00"


def test_three_thousand_clips_make_a_light_page(browser, shapes):
    videos = sorted(shapes.glob("videos/*"))
    clips = [Clip(str(n), videos[n % 12], "test", ()) for n in range(3000)]
    cards = [Card(c, [{"caption": "a", "score": -n}], ["b"]) for n, c in enumerate(clips)]
    (page := browser.new_page()).set_content(clips_page("all", "", "CIDEr", cards))
    assert page.locator("article").count() == 30 and page.inner_text(".clip") == "2999"
    page.locator("#more").scroll_into_view_if_needed()
    page.locator("article").nth(59).wait_for()


def test_compare_shows_two_models_side_by_side_and_writes_latex(browser, shapes, tmp_path):
    right = {clip.id: clip.captions[0] for clip in load_dataset(shapes).split("test")}
    first, second = right
    (tmp_path / "a_1.json").write_text(json.dumps(right))
    (tmp_path / "b.json").write_text(json.dumps(right | {second: "zebras graze"}))
    names = [tmp_path / "a_1.json", tmp_path / "b.json"]
    assert len(reelcap.compare(names, shapes, out=tmp_path / "out").files) == 4
    (page := browser.new_page()).set_content((tmp_path / "out/gallery.html").read_text())
    assert page.locator(".clip").all_inner_texts() == [second, first]
    card = page.locator("article").first
    assert card.locator(".caption").all_inner_texts() == [right[second], "zebras graze"]
    assert card.locator("h2").all_inner_texts()[:2] == ["A: a_1", "B: b"]
    table = (tmp_path / "out/table.tex").read_text()
    assert "a\\_1 & \\textbf{100.0}" in table and compiled_latex(table, tmp_path)
    (tmp_path / "mine.tex").write_text("mine")
    for name, reason in (("mine.tex", "not as reelcap wrote it"), ("a.pdf", "ends in")):
        with pytest.raises(reelcap.InputError, match=reason):
            reelcap.compare(names, shapes, out=tmp_path / name)


def test_evaluate_logs_a_run_that_compare_takes_and_writes_files(tiny_model, shapes, tmp_path):
    result = reelcap.evaluate(tiny_model, shapes, out=tmp_path / "out")
    assert json.loads((tmp_path / "out/scores.json").read_text())["scores"] == result.scores
    assert reelcap.score(tmp_path / "out/captions.csv", shapes).scores == result.scores
    assert reelcap.compare([result.run_id] * 2, shapes).rows[0]["scores"] == result.scores
    assert '"strip"' in (tmp_path / "out/gallery.html").read_text()


@pytest.mark.parametrize(
    ("variant", "streams"),
    [
        ("stacked-lstm/paper", ["frames"]),
        ("bottleneck-fusion/paper", ["image", "audio", "bottleneck"]),
    ],
)
def test_attention_has_a_row_for_each_word_that_sums_to_one(show, variant, streams):
    table = show(variant).locator(".attention").first
    assert table.locator("th[colspan]").all_inner_texts() == streams
    assert table.locator("th[scope=row]").all_inner_texts() == ["a", "dog", "runs"]
    weights = table.locator("tr:last-child td").evaluate_all("all => all.map(one => +one.title)")
    assert sum(weights) == pytest.approx(1, abs=0.05)


def test_the_attention_shown_is_what_the_decoder_used():
    model, clip, used = make_variant("multi-attention/paper").eval(), CLIPS.batch([2]), []
    tokens = model.tokenizer.encode("two people dance")
    shown = model.explain(clip, tokens, None).attention["frames"].weights
    model.decoder[-1].attention.register_forward_hook(lambda *call: used.append(call[2]))
    state = model.encode(clip)
    model.read(torch.tensor([model.tokenizer.start, *tokens[:-1]]), [1, 1, 1], state)
    torch.testing.assert_close(shown @ state.layers[-1].memory.values[0], torch.cat(used))


def test_retrieved_sentences_are_listed(show):
    model = make_variant("retrieval-guided/paper")
    model.assets = replace(model.assets, sentences=[HTML] * 6)
    found = show("retrieval-guided/paper", model).locator(".retrieved").first.locator("li")
    assert [text.startswith(HTML) for text in found.all_inner_texts()] == [True] * 3
